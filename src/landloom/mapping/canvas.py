"""A raster that is painted window by window, and finished as a Cloud-Optimized GeoTIFF."""

import math
import threading
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import rasterio
import rasterio.shutil
from affine import Affine
from rasterio._err import CPLE_BaseError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.mapping.tiles import TILE, Engine, tiles

_BLOCK_VALUES = 2**22


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except (RasterioError, CPLE_BaseError) as error:
        raise _full_disk(error.__cause__ or error) from error


def _full_disk(cause: object) -> OSError:
    return OSError(
        f"The output could not be written; its disk may be full ({cause}). Make room, and run this again."
    )


def _checksum(values: Array) -> int:
    """NaNs differ in their bits."""
    return zlib.crc32(
        np.ascontiguousarray(
            np.where(values == values, values, np.nan) if values.dtype.kind == "f" else values
        ).data
    )


class Canvas:
    """A sparse working file: what is never painted is nodata, and takes neither space nor time."""

    def __init__(self, path: Path, grid: Grid, dtype: str, nodata: float, bands: int = 1) -> None:
        self.path, self.grid, self.nodata = path, grid, nodata
        self.painted: list[Window] = []
        self._checksums: dict[Window, int] = {}
        self._block = next((side for side in (TILE, 256, 128) if bands * side**2 <= _BLOCK_VALUES), 64)
        """A COG's block holds all its bands."""
        self._lock = threading.Lock()
        self.dataset = rasterio.open(
            path,
            "w+",
            driver="GTiff",
            height=grid.height,
            width=grid.width,
            count=bands,
            dtype=dtype,
            nodata=nodata,
            crs=grid.crs,
            transform=grid.transform,
            tiled=True,
            blockxsize=self._block,
            blockysize=self._block,
            interleave="band",
            sparse_ok=True,
            bigtiff="yes",
        )

    def paint(self, window: Window, values: Array) -> None:
        with self._lock, _writing():
            self.dataset.write(values.reshape(-1, *window.shape), window=window.ranges)
        self.painted.append(window)
        self._checksums[window] = _checksum(values)

    def read(self, window: Window) -> Array:
        """The first band."""
        with self._lock, _writing():
            return self.dataset.read(1, window=window.ranges)

    @_writing()
    def finish(
        self,
        output: Path,
        engine: Engine,
        resampling: Resampling,
        names: Sequence[str],
        tags: Mapping[str, str],
    ) -> None:
        self.dataset.descriptions = tuple(names)
        self.dataset.update_tags(**tags)
        levels = [self]
        while max(levels[-1].grid.window.shape) > TILE:
            levels.append(levels[-1]._halved(resampling))
        is_float = self.dataset.dtypes[0].startswith("float")
        for level in levels:
            level.dataset.close()
        # GDAL reports no failure to write its last blocks, which would then be taken for nodata.
        with rasterio.open(self.path) as closed:
            if any(
                _checksum(closed.read(window=window.ranges)) != own for window, own in self._checksums.items()
            ):
                raise _full_disk("a block was lost")
        rasterio.shutil.copy(
            _with_overviews(self.path, [level.path for level in levels[1:]]),
            output,
            driver="COG",
            blocksize=self._block,
            compress="deflate",
            level=1 if is_float else 4,
            predictor="yes" if is_float else "no",
            overviews="force_use_existing",
            sparse_ok=True,
            bigtiff="if_safer",
            num_threads=engine.workers,
        )

    def _halved(self, resampling: Resampling) -> "Canvas":
        """The next overview. GDAL's own builder would go through the unpainted ground too."""
        height, width = (math.ceil(side / 2) for side in self.grid.window.shape)
        grid = Grid(self.grid.crs, self.grid.transform @ Affine.scale(2), height, width)
        path = self.path.with_stem(self.path.stem + "_")
        half = Canvas(path, grid, self.dataset.dtypes[0], self.nodata, self.dataset.count)
        reached = [Window(w.row // 2, w.col // 2, w.height // 2 + 1, w.width // 2 + 1) for w in self.painted]
        for tile in tiles(grid, [_whole_blocks(window) for window in reached], size=self._block):
            source = Window(*(2 * number for number in tile)).overlap(self.grid.window)
            assert source is not None
            values = self.dataset.read(
                window=source.ranges, out_shape=(self.dataset.count, *tile.shape), resampling=resampling
            )
            half.dataset.write(values, window=tile.ranges)
            half.painted.append(tile)
        return half


def _whole_blocks(window: Window, block: int = 64) -> Window:
    (top, bottom), (left, right) = window.ranges
    top, left = top - top % block, left - left % block
    return Window(top, left, bottom + -bottom % block - top, right + -right % block - left)


def _with_overviews(base: Path, overviews: Sequence[Path]) -> Path:
    virtual = base.with_suffix(".vrt")
    rasterio.shutil.copy(base, virtual, driver="VRT")
    document = ElementTree.parse(virtual)
    for band in document.iter("VRTRasterBand"):
        for path in overviews:
            overview = ElementTree.SubElement(band, "Overview")
            ElementTree.SubElement(overview, "SourceFilename", relativeToVRT="1").text = path.name
            ElementTree.SubElement(overview, "SourceBand").text = band.get("band")
    document.write(virtual)
    return virtual
