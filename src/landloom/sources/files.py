"""From a path, folder or glob to the raster files that it means."""

import glob
import math
import os
import re
import warnings
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any

from rasterio.errors import NotGeoreferencedWarning

from landloom.core import limits
from landloom.core.errors import InputError, listing, without_secrets
from landloom.core.grid import Grid
from landloom.sources.mosaic import enclosing_grid
from landloom.sources.raster import Raster, from_file, is_remote, is_xarray

RASTER_SUFFIXES = (".tif", ".tiff", ".gtif", ".gtiff", ".jp2", ".img", ".vrt", ".asc", ".bil", ".bsq")
PHOTOGRAPH_SUFFIXES = (".jpg", ".jpeg", ".png")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", ".xlsm", ".parquet")


def natural_order(path: str) -> list[int | str]:
    """A sort key under which B2 comes before B10."""
    return [
        int(part) if part.isdecimal() else part.casefold()
        for part in re.split(r"(\d+)", str(Path(path).with_suffix("")))
    ]


def raster_paths(source: str | os.PathLike[str]) -> list[str]:
    if is_remote(os.fspath(source)):
        return [os.fspath(source)]
    path = Path(source).expanduser()
    if path.is_file():
        return [str(path)]
    if path.is_dir():
        found = list(path.iterdir())
    elif glob.has_magic(str(path)):
        found = [Path(match) for match in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        raise InputError(f"{source} does not exist.")
    rasters = [
        str(file)
        for file in found
        if file.suffix.lower() in RASTER_SUFFIXES and not file.name.startswith(".")
    ]
    if not rasters:
        seen = f" It has {listing(sorted(file.name for file in found), 6)}." if found else ""
        raise InputError(f"{source} holds no rasters ({listing(RASTER_SUFFIXES, 6)}).{seen}")
    return sorted(rasters, key=natural_order)


def _open(source: Any, crs: Any = None) -> Raster:
    if is_xarray(source):
        from landloom.sources.arrays import from_xarray

        raster = from_xarray(source, crs)
    else:
        with warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning):
            raster = from_file(source, crs)
    limits.check(
        f"Bands in {raster.path}", len(raster.bands), limits.BANDS, "Cut the file down to the bands you need."
    )
    if not math.isfinite(raster.grid.cell_m) or raster.grid.cell_m == 0:
        raise InputError(f"{raster.path} lies off the Earth: {raster.grid.extent}. Its CRS must be wrong.")
    return raster


def open_rasters(source: Any, crs: Any = None) -> list[Raster]:
    """Open an xarray object, a file, a folder, a glob or a list of files."""
    if is_xarray(source):
        return [_open(source, crs)]
    parts = source if isinstance(source, list | tuple) else [source]
    if not parts or not all(isinstance(part, str | os.PathLike) for part in parts):
        raise InputError(
            f"A raster is a path, a list of paths or an xarray object, not {type(source).__name__}"
            f" {source!r:.60}."
        )
    return [_open(path, crs) for part in parts for path in raster_paths(part)]


def same_ground(first: Raster, second: Raster) -> bool:
    """Whether two rasters mostly cover each other, as bands or dates do and tiles do not."""
    footprint = second.grid.footprint_in(first.grid)
    shared = footprint and footprint.overlap(first.grid.window)
    return bool(footprint and shared and shared.cells > 0.8 * max(footprint.cells, first.grid.window.cells))


def refuse_stacked(tiles: list[Raster], remedy: str) -> None:
    """Tiles must lie side by side: of two with the same outline, one would silently hide the other."""
    seen: dict[tuple[Any, ...], Raster] = {}
    for tile in tiles:
        twin = seen.setdefault((tile.grid.crs, tile.grid.transform, tile.grid.window), tile)
        if twin is not tile or (len(tiles) == 2 and tile is tiles[1] and same_ground(twin := tiles[0], tile)):
            raise InputError(
                f"{twin.path} and {tile.path} cover the same ground, so they are not tiles of one mosaic."
                f" {remedy}"
            )


def is_local(path: str) -> bool:
    """Looking for a network share's files would contact its host."""
    return not path.startswith(("//", "\\\\")) and os.path.exists(path.partition("|")[0])  # noqa: PTH110


def is_table(source: Any) -> bool:
    return _has_suffix(source, TABLE_SUFFIXES) or type(source).__name__ == "DataFrame"


def is_extract(source: Any) -> bool:
    return _has_suffix(source, (".pbf", ".osm", ".osm.gz", ".osm.bz2", ".osm.xml"))


def is_chips(source: Any) -> bool:
    """A zip of pictures, or a folder with photographs or with folders of pictures."""
    if not isinstance(source, str | os.PathLike) or _has_suffix(source, (".zarr",)):
        return False
    path, pictures = Path(source).expanduser(), (*PHOTOGRAPH_SUFFIXES, ".tif", ".tiff")
    if path.is_dir():
        # Rasters side by side are a mosaic, and folders named by date a series.
        if any(
            _has_suffix(one, RASTER_SUFFIXES) or (one.is_dir() and re.search(r"\d{4}", one.name))
            for one in path.iterdir()
        ):
            return False
        return any(_has_suffix(file, pictures) for file in islice(path.rglob("*.*"), 1000))
    if not (_has_suffix(path, (".zip",)) and zipfile.is_zipfile(path)):
        return False
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
    return 2 * sum(_has_suffix(name, pictures) for name in names) > sum("." in name for name in names)


def is_raster(source: Any) -> bool:
    """Whether a path or object is to be read as raster, rather than as a table or as vectors."""
    if not isinstance(source, str | os.PathLike):
        return is_xarray(source) or isinstance(source, list | tuple)
    path = Path(source).expanduser()
    if path.is_dir():
        return any(_has_suffix(file, RASTER_SUFFIXES) for file in path.iterdir())
    return _has_suffix(path, (*RASTER_SUFFIXES, ".png", ".nc")) or (
        glob.has_magic(str(path)) and not path.exists()
    )


def describe(source: Any) -> str:
    """How messages and records name an input."""
    if isinstance(source, list | tuple) and source:
        return describe(source[0]) + (f" and {len(source) - 1} more" if len(source) > 1 else "")
    return (
        without_secrets(os.fspath(source))
        if isinstance(source, str | os.PathLike)
        else f"the {type(source).__name__}"
    )


def _has_suffix(source: Any, suffixes: tuple[str, ...]) -> bool:
    return isinstance(source, str | os.PathLike) and describe(source).lower().endswith(suffixes)


def choose_grid(default: Grid, like: Any, resolution: float | None, crs: Any = None) -> Grid:
    check_resolution(resolution)
    grid = default if like is None else enclosing_grid([raster.grid for raster in open_rasters(like, crs)])
    return grid if resolution is None else grid.at_resolution(resolution)


def check_resolution(resolution: float | None) -> float | None:
    if resolution is not None and not 0 < resolution < 1e7:
        raise InputError(f"--resolution is {resolution:g}; it must be a cell size in metres.")
    return resolution
