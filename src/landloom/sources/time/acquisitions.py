"""Finding the dates of a cube, and each date's bands, in files and xarray objects."""

import datetime
import glob
from pathlib import Path
from typing import Any, NamedTuple

from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84
from landloom.sources.files import RASTER_SUFFIXES, describe, open_rasters, refuse_stacked, same_ground
from landloom.sources.imagery import bands
from landloom.sources.imagery.layout import StoredLayer, arrange, names_that_differ
from landloom.sources.raster import Raster, is_xarray
from landloom.sources.time.dates import find_date, parse_dates
from landloom.sources.time.steps import in_order, split_step

_ARRAY_ENGINES = {".nc": "netcdf4", ".nc4": "netcdf4", ".zarr": "zarr"}


class Acquisition(NamedTuple):
    date: datetime.date | None
    layers: list[StoredLayer]


def find_acquisitions(source: Any, crs: Any) -> list[Acquisition]:
    """In order of time."""
    if arrays := _array_paths(source):
        found = [one for path in arrays for one in _from_xarray(_open_array(path), crs, str(path))]
        return sorted(found, key=lambda one: one.date or datetime.date.min)
    if is_xarray(source):
        return _from_xarray(source, crs, describe(source))
    if (
        isinstance(source, str | Path)
        and Path(source).is_dir()
        and not any(p.suffix.lower() in RASTER_SUFFIXES for p in Path(source).iterdir())
    ):
        source = (
            sorted(
                folder
                for folder in Path(source).iterdir()
                if folder.is_dir() and not folder.name.startswith(".")
            )
            or source
        )
    rasters = open_rasters(source, crs)
    dates = [
        find_date(Path(raster.path).stem) or find_date(Path(raster.path).parent.name) for raster in rasters
    ]
    layer_dates = {dated.date for band in rasters[0].bands if (dated := find_date(band.description))}
    are_undated = len({dated.text for dated in dates if dated}) < 2 and all(
        len(raster.bands) > 1 for raster in rasters
    )
    if are_undated or len(layer_dates) > 1:
        return _from_stacks(rasters)
    if undated := [Path(raster.path).name for raster, dated in zip(rasters, dates, strict=True) if not dated]:
        raise InputError(
            f"{describe(source)} has files with no date such as 2024-01-31 or 20240131 in their names:"
            f" {listing(undated, 6)}. Choose the dated ones with a quoted glob, and give a layer such as"
            " elevation its own --image."
        )
    groups: dict[tuple[datetime.date, str], list[Raster]] = {}
    for raster, dated in zip(rasters, filter(None, dates), strict=True):
        groups.setdefault((dated.date, dated.text), []).append(raster)
    return [Acquisition(date, _layers(groups[date, text])) for date, text in sorted(groups)]


def _layers(rasters: list[Raster]) -> list[StoredLayer]:
    """One date's files. That they recur from date to date vouches for band names that are not known ones."""
    stems = [Path(raster.path).stem for raster in rasters]
    if len(set(stems)) < len(stems):
        # A folder for each band.
        stems = [
            f"{Path(raster.path).parent.name}_{stem}" for raster, stem in zip(rasters, stems, strict=True)
        ]
    stacked = len(rasters) > 1 and all(
        len(raster.bands) == 1 and same_ground(rasters[0], raster) for raster in rasters
    )
    if stacked and not all(bands.split_file_name(Path(raster.path).stem) for raster in rasters):
        return [
            StoredLayer(name, ((raster, 0),))
            for name, raster in zip(names_that_differ(stems), rasters, strict=True)
        ]
    layers = arrange(rasters, chosen=False)
    # A band's description may repeat the file's date.
    return [
        layer._replace(name=dated.rest) if (dated := find_date(layer.name)) else layer for layer in layers
    ]


def _from_stacks(rasters: list[Raster]) -> list[Acquisition]:
    """Files with a layer for each date: one for all bands, one for each band, or tiles of either."""
    parts: dict[Any, dict[str, list[tuple[Raster, int]]]] = {}
    for raster in rasters:
        steps = [split_step(band.description) for band in raster.bands]
        if any(band.description for band in raster.bands) and (
            not all(steps) or len(set(steps)) < len(steps)
        ):
            raise InputError(
                f"{raster.path} has the layers {listing((band.description for band in raster.bands), 6)}. A"
                " stack's layers are named like NDVI_2024-01-31 or NDVI_01, or not at all. For a single"
                " date, use --image."
            )
        stem = Path(raster.path).stem
        own = (
            split[0]
            if (split := bands.split_file_name(stem))
            else stem
            if len(rasters) > 1 and same_ground(*rasters[:2])
            else ""
        )
        for index, step in enumerate(steps):
            name, when = step or ("", index + 1)
            name = own if name.lower() in ("", "band", "layer", "x", "t") else name
            parts.setdefault(when, {}).setdefault(name, []).append((raster, index))
    for tiles in (found for named in parts.values() for found in named.values()):
        refuse_stacked(
            [raster for raster, _ in tiles], "Name their layers with full dates, or choose one file."
        )
    if len({type(when) for when in parts}) > 1:
        raise InputError(f"Some layers of {rasters[0].path} and its fellows have dates, and some have none.")
    return [
        Acquisition(
            None if isinstance(when, int) else when,
            [StoredLayer(name, tuple(found)) for name, found in parts[when].items()],
        )
        for when in in_order(list(parts))
    ]


def _array_paths(source: Any) -> list[Path]:
    """The NetCDF files or Zarr stores that a path, folder, glob or list means, if it means nothing else."""
    parts = source if isinstance(source, list | tuple) else [source]
    paths = [Path(part).expanduser() for part in parts if isinstance(part, str | Path)]
    if len(paths) == 1 and paths[0].is_dir() and paths[0].suffix.lower() not in _ARRAY_ENGINES:
        paths = [
            path for path in paths[0].iterdir() if path.suffix.lower() in (*_ARRAY_ENGINES, *RASTER_SUFFIXES)
        ]
    elif len(paths) == 1 and not paths[0].exists():
        paths = [Path(match) for match in glob.glob(str(paths[0]))] or paths  # noqa: PTH207
    return sorted(paths) if all(path.suffix.lower() in _ARRAY_ENGINES for path in paths) else []


def _open_array(path: Path) -> Any:
    import xarray

    if not path.exists():
        raise InputError(f"{path} does not exist.")
    try:
        return xarray.open_dataset(path, engine=_ARRAY_ENGINES[path.suffix.lower()], cache=False)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} cannot be opened: {error}") from error


def _from_xarray(data: Any, crs: Any, where: str) -> list[Acquisition]:
    from landloom.sources.arrays import from_xarray

    if "time" in data.coords and not data["time"].ndim:
        return [
            Acquisition(
                data["time"].to_numpy().astype("datetime64[D]").item(),
                arrange([from_xarray(data, crs, where)], chosen=False),
            )
        ]
    time = next(
        (
            dim
            for dim in data.dims
            if data[dim].dtype.kind == "M" or str(dim).lower() in ("time", "t", "date")
        ),
        None,
    )
    if time is None:
        raise InputError(
            f"{where} has no time dimension, only {listing(data.dims)}. For a single date, use --image."
        )
    if hasattr(data, "data_vars"):
        data = data.drop_vars(
            [name for name, variable in data.data_vars.items() if variable.ndim and time not in variable.dims]
        )
    times = data[time].to_numpy()
    steps = [split_step(str(when)) for when in times]
    dates: list[Any] = [None] * len(times)
    if times.dtype.kind == "M":
        dates = times.astype("datetime64[D]").tolist()
    elif times.dtype.kind in "OUS" and not all(step and isinstance(step[1], int) for step in steps):
        dates = parse_dates([str(when) for when in times], where)
    if not len(times) or (times.dtype.kind == "M" and not all(dates)):
        raise InputError(f"{where} has a time that is not a date, or no times at all. Drop or mend it.")
    order = sorted(range(len(times)), key=lambda n: dates[n] or n)
    return [
        Acquisition(dates[n], arrange([from_xarray(data.isel({time: n}), crs, where)], chosen=False))
        for n in order
    ]


def holds_several_dates(source: Any) -> bool:
    """Whether names or dimensions say that rasters are a series."""
    if is_xarray(source):
        return any(source[dim].dtype.kind == "M" and source.sizes[dim] > 1 for dim in source.dims)
    if _array_paths(source):
        return True
    try:
        found = find_acquisitions(source, WGS84)
    except InputError:
        return False
    if not found[0].date:
        return len(found) > 4 and all(bands.identify([layer.name])[0].role for layer in found[0].layers)
    # Tiles of one image may have been taken on different days.
    return len(found) > 1 and any(
        same_ground(found[0].layers[0].parts[0][0], other.layers[0].parts[0][0]) for other in found[1:]
    )
