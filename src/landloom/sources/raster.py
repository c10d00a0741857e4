"""One raster, in a file or in an xarray object, read by window."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import rasterio
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window, parse_crs

_OPEN_FILES = min(os.sysconf("SC_OPEN_MAX") * 3 // 4, 2048) if hasattr(os, "sysconf") else 384
TRIES, PAUSE_S = 4, 0.5
_OF_SERVERS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",
    "GDAL_HTTP_TIMEOUT": "120",
    # Or GDAL would remember a failure, and not ask again.
    "CPL_VSIL_CURL_NON_CACHED": "/vsicurl/:/vsis3/:/vsigs/",
    "GDAL_HTTP_MERGE_CONSECUTIVE_RANGES": "YES",
}
_Found = TypeVar("_Found")
USUAL_FILL = (-9999, -32768)


@dataclass(frozen=True)
class StoredBand:
    """What a raster says about one of its bands."""

    description: str
    dtype: str
    nodata: float | None
    scale: float = 1.0
    offset: float = 0.0
    color: str = ""


@dataclass(frozen=True, eq=False)
class Raster:
    path: str
    grid: Grid
    bands: tuple[StoredBand, ...]
    has_mask: bool = False
    striped: bool = False
    """Stored in whole rows, so that any window costs the raster's full width."""
    array: Any = None
    """For each band, a (row, column) xarray variable that stands in for the file."""
    files: tuple[str, ...] = ()
    """All that GDAL reads for it: sidecars, and the members of a VRT."""
    origin: str = ""
    """The product or catalogue that it is a part of."""

    def __getstate__(self) -> dict[str, Any]:
        """A cluster's workers have working folders of their own."""
        is_file = self.array is None and Path(self.path).exists()
        return {**vars(self), "path": str(Path(self.path).absolute()) if is_file else self.path}

    def stored(self, indexes: Sequence[int], window: Window) -> Array:
        """Values as stored. Bands count from 0, and the window must lie inside the raster."""
        if self.array is not None:
            part = window.within(self.grid.window)[1:]
            return np.stack([self.array[index][part].to_numpy() for index in indexes])
        if len({self.bands[index].dtype for index in indexes}) > 1:
            return np.stack([self.stored([index], window)[0] for index in indexes])
        return self.ask(lambda dataset: dataset.read([index + 1 for index in indexes], window=window.ranges))

    def values(
        self, indexes: Sequence[int], window: Window, nodata: float | None = None, dtype: str = "float32"
    ) -> Array:
        """Stored values as floats, with NaN for each band's own nodata."""
        stored = self.stored(indexes, window)
        with np.errstate(over="ignore"):
            values = stored.astype(dtype)
        for index, raw, band in zip(indexes, stored, values, strict=True):
            stated = [fill for fill in (self.bands[index].nodata, nodata) if fill is not None]
            for fill in stated or (USUAL_FILL if raw.dtype.kind != "u" else ()):
                np.copyto(band, np.nan, where=raw == fill)
        if stored.dtype.kind == "f":
            np.copyto(values, np.nan, where=np.abs(values) > 1e30)
        if self.has_mask:
            np.copyto(
                values,
                np.nan,
                where=self.ask(lambda dataset: dataset.read_masks(1, window=window.ranges)) == 0,
            )
        return values

    def glimpse(self, index: int) -> Array:
        """A band's stored values in a few blocks along the diagonal."""
        height, width = self.grid.window.shape
        blocks = (
            Window(height * n // 5, width * n // 5, 256, 256).overlap(self.grid.window) for n in range(5)
        )
        return np.concatenate([self.stored([index], block).ravel() for block in blocks if block])

    def ask(self, question: Callable[[Any], _Found]) -> _Found:
        """Of the open file. Threads take turns on one handle, so that each block is decoded once."""
        handle = _handle(self)

        def attempt() -> _Found:
            with handle.lock:
                dataset, handle.dataset = handle.dataset or rasterio.open(self.path), None
                answer, handle.dataset = question(dataset), dataset
                return answer

        return _patiently(attempt, self.path, "cannot be read; it may be damaged or cut short")


@dataclass
class _Handle:
    lock: threading.Lock
    dataset: Any = None
    """It is dropped after a failure, with whatever it had cached."""


@lru_cache(maxsize=_OPEN_FILES)
def _handle(raster: Raster) -> _Handle:
    return _Handle(threading.Lock())


def is_remote(path: str) -> bool:
    return path.lower().startswith(("http://", "https://", "s3://", "gs://"))


def _patiently(work: Callable[[], _Found], path: str, problem: str) -> _Found:
    """A server gets several tries. A failure is never taken for nodata."""
    for tried in range(1, TRIES + 1):
        try:
            if not is_remote(path):
                return work()
            with rasterio.Env(**{key: value for key, value in _OF_SERVERS.items() if key not in os.environ}):
                return work()
        except RasterioError as error:
            if not is_remote(path) or tried == TRIES:
                problem = f"could not be read in {TRIES} tries" if is_remote(path) else problem
                raise InputError(f"{path} {problem}. GDAL says: {error.__cause__ or error}") from error
            time.sleep(PAUSE_S * 2 ** (tried - 1))
    raise AssertionError


@contextmanager
def raster_session() -> Iterator[None]:
    """Bound GDAL's cache, which by default grows to a twentieth of the memory, and close files afterwards."""
    cache = {} if "GDAL_CACHEMAX" in os.environ else {"GDAL_CACHEMAX": limits.RASTER_CACHE_BYTES}
    try:
        with rasterio.Env(**cache):
            yield
    finally:
        _handle.cache_clear()


def is_xarray(value: object) -> bool:
    return type(value).__module__.startswith("xarray.")


def crs_of(stated: Any, given: Any, path: str) -> str:
    if stated:
        return parse_crs(stated)
    if given is None:
        raise InputError(f"{path} states no CRS. Give it with --crs, such as --crs EPSG:32633.")
    return parse_crs(given)


def from_file(path: str, crs: Any, plain_formats: bool = False) -> Raster:
    """What metadata or a server points at must be of `plain_formats`: a VRT could point at any file."""
    is_jp2 = path.partition("?")[0].lower().endswith(".jp2")
    driver = ("JP2OpenJPEG" if is_jp2 else "GTiff") if plain_formats or is_remote(path) else None
    return _patiently(lambda: _described(path, crs, driver), path, "cannot be opened as a raster")


def _described(path: str, crs: Any, driver: str | None) -> Raster:
    with rasterio.open(path, driver=driver) as file:
        if not file.count:
            raise InputError(
                f"{path} is a container of {len(file.subdatasets)} rasters. Export the one you need as a"
                " GeoTIFF."
            )
        if file.transform.is_identity or file.transform.is_degenerate:
            raise InputError(f"{path} is not georeferenced. Georeference it first, for example in QGIS.")
        if any(dtype.startswith("complex") for dtype in file.dtypes):
            raise InputError(f"{path} holds complex numbers. Convert them to amplitude first.")
        grid = Grid(crs_of(file.crs, crs, path), file.transform, file.height, file.width)
        colors = [color.name for color in file.colorinterp]
        descriptions = [description or "" for description in file.descriptions]
        bands = map(StoredBand, descriptions, file.dtypes, file.nodatavals, file.scales, file.offsets, colors)
        has_mask, striped = (
            file.mask_flag_enums[0] == [MaskFlags.per_dataset],
            file.block_shapes[0][1] == file.width,
        )
        return Raster(path, grid, tuple(bands), has_mask, striped, None, tuple(file.files))
