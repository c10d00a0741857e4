"""Finding the dates of a cube, and each date's bands, in files and xarray objects."""

import datetime
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84
from landloom.sources import bands
from landloom.sources.dates import find_date
from landloom.sources.files import RASTER_SUFFIXES, describe, open_rasters, same_ground
from landloom.sources.layout import StoredLayer, arrange, names_that_differ
from landloom.sources.raster import Raster, is_xarray

_ARRAY_ENGINES = {".nc": "netcdf4", ".nc4": "netcdf4", ".zarr": "zarr"}
_NUMBERED = re.compile(r"(?:(.*?)[_ .-]+|(?!B\d)([^\W\d_]*))t?(\d+)")


class Acquisition(NamedTuple):
    date: datetime.date | None
    layers: list[StoredLayer]


def split_step(name: str) -> tuple[str, datetime.date | int] | None:
    """A layer's or column's band, and its date or the number of its step.

    >>> split_step("NDVI_07"), split_step("B04_t3"), split_step("evi12"), split_step("B04")
    (('NDVI', 7), ('B04', 3), ('evi', 12), None)
    """
    if dated := find_date(name):
        return dated.rest, dated.date
    return (found[1] or found[2] or "", int(found[3])) if (found := _NUMBERED.fullmatch(name)) else None


def find_acquisitions(source: Any, crs: Any) -> list[Acquisition]:
    """In order of time."""
    if isinstance(source, str | Path) and Path(source).suffix.lower() in _ARRAY_ENGINES:
        return _from_xarray(_open_array(Path(source).expanduser()), crs, str(source))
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
    if len({dated.text for dated in dates if dated}) < 2 and all(len(raster.bands) > 1 for raster in rasters):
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
    stacked = len(rasters) > 1 and all(
        len(raster.bands) == 1 and same_ground(rasters[0], raster) for raster in rasters
    )
    if stacked and not all(map(bands.split_file_name, stems)):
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
    if len({type(when) for when in parts}) > 1:
        raise InputError(f"Some layers of {rasters[0].path} and its fellows have dates, and some have none.")
    return [
        Acquisition(
            None if isinstance(when, int) else when,
            [StoredLayer(name, tuple(found)) for name, found in parts[when].items()],
        )
        for when in sorted(parts)
    ]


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
    dates = (
        times.astype("datetime64[D]").tolist()
        if times.dtype.kind == "M"
        else [(dated := find_date(str(t))) and dated.date for t in times]
    )
    order = np.argsort(times, kind="stable")
    return [
        Acquisition(dates[n], arrange([from_xarray(data.isel({time: n}), crs, where)], chosen=False))
        for n in order
    ]


def holds_several_dates(source: Any) -> bool:
    """Whether names or dimensions say that rasters are a series."""
    if is_xarray(source):
        return any(source[dim].dtype.kind == "M" and source.sizes[dim] > 1 for dim in source.dims)
    if isinstance(source, str | Path) and Path(source).suffix.lower() in _ARRAY_ENGINES:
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
