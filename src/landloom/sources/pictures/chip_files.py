"""Small pictures in a folder or a zip: listing and decoding them."""

import io
import math
import os
import warnings
import zipfile
import zlib
from collections import Counter
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import rasterio
from PIL import Image
from rasterio.errors import NotGeoreferencedWarning, RasterioError

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84, Grid
from landloom.sources.files import PHOTOGRAPH_SUFFIXES, natural_order

_SUFFIXES = (*PHOTOGRAPH_SUFFIXES, ".tif", ".tiff")
_PNG_DEPTH = 24
"""The byte of a PNG's header that gives its bits per sample."""
_DAMAGE = (OSError, ValueError, SyntaxError, RuntimeError, zipfile.BadZipFile, zlib.error, RasterioError)


class Chip(NamedTuple):
    stored: Array
    """(band, row, column)."""
    names: tuple[str, ...]
    nodata: float | None = None
    scaling: tuple[tuple[float, float], ...] = ()
    grid: Grid | None = None

    @property
    def place(self) -> tuple[float, float]:
        """The longitude and latitude of its middle."""
        if self.grid is None:
            return math.nan, math.nan
        x, y = self.grid.to_world(np.array(self.grid.height / 2), np.array(self.grid.width / 2), WGS84)
        return float(x), float(y)


class ChipFiles:
    def __init__(self, source: Any) -> None:
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"Chips are a folder or a zip, not {type(source).__name__}.")
        self.where, self._root, self._zip = os.fspath(source), Path(source).expanduser(), None
        if self._root.is_dir():
            found = [
                (Path(folder) / name).relative_to(self._root).as_posix()
                for folder, _, names in os.walk(self._root, followlinks=True)
                for name in names
            ]
        elif self._root.is_file() and self._root.suffix.lower() in _SUFFIXES:
            self._root, found = self._root.parent, [self._root.name]
        elif zipfile.is_zipfile(self._root):
            self._zip = zipfile.ZipFile(self._root)
            found = self._zip.namelist()
        else:
            problem = "is not a folder or a whole zip" if self._root.exists() else "does not exist"
            raise InputError(f"{source} {problem}.")
        shown = (name for name in found if "/." not in f"/{name}" and "__MACOSX" not in name)
        self.names = sorted((name for name in shown if name.lower().endswith(_SUFFIXES)), key=natural_order)
        if not self.names:
            raise InputError(f"{source} holds no pictures ({listing(_SUFFIXES)}).")
        limits.check(f"Chips in {source}", len(self.names), limits.CHIPS, "Split them into several sets.")

    @cached_property
    def folders(self) -> list[str]:
        """Each chip's class: the folder that it is in. Empty for those at the top."""
        parents = [name.replace("\\", "/").rpartition("/")[0] for name in self.names]
        top = min(parents, key=len)
        is_wrapper = all(parent == top or parent.startswith(f"{top}/") for parent in parents)
        is_only_class = top and len(set(parents)) == 1 and not self._zip
        return [
            "" if parent == top and is_wrapper and not is_only_class else parent.rpartition("/")[2]
            for parent in parents
        ]

    @cached_property
    def parts(self) -> list[str]:
        """The folders, such as `train` and `test`, that the classes' folders are in."""
        return sorted(
            {
                str(PurePosixPath(name).parent.parent)
                for name, own in zip(self.names, self.folders, strict=True)
                if own
            }
        )

    def usual(self, keep_alpha: bool) -> Chip:
        """A chip of the commonest shape among a few."""
        some = [
            self.decode(number, keep_alpha) for number in range(0, len(self.names), len(self.names) // 15 + 1)
        ]
        shape = Counter(chip.stored.shape for chip in some).most_common(1)[0][0]
        return next(chip for chip in some if chip.stored.shape == shape)

    def describe(self, number: int) -> str:
        return f"{self.names[number]} in {self.where}"

    def decode(self, number: int, keep_alpha: bool) -> Chip:
        name, where = self.names[number], self.describe(number)
        try:
            size = self._zip.getinfo(name).file_size if self._zip else (self._root / name).stat().st_size
            limits.check(f"Bytes in {where}", size, limits.CHIP_BYTES, "Is it a chip?")
            content = self._zip.read(name) if self._zip else (self._root / name).read_bytes()
            # Pillow would cut a 16-bit colour PNG down to 8 bits.
            is_deep = content.startswith(b"\x89PNG") and content[_PNG_DEPTH : _PNG_DEPTH + 1] == b"\x10"
            if name.lower().endswith(PHOTOGRAPH_SUFFIXES) and not is_deep:
                return _photograph(content, keep_alpha, where)
            return _raster(content, "PNG" if is_deep else "GTiff", where)
        except InputError:
            raise
        except (*_DAMAGE, Image.DecompressionBombError) as error:
            raise InputError(f"{where} cannot be read as a picture; it may be damaged. Remove it.") from error


def _check_size(height: int, width: int, bands: int, where: str) -> None:
    limits.check(f"Pixels across {where}", max(height, width), limits.WINDOW_PX, "A scene goes with --image.")
    limits.check(f"Values in {where}", height * width * bands, limits.CHIP_BYTES, "Is it a chip?")


def _photograph(content: bytes, keep_alpha: bool, where: str) -> Chip:
    with Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as picture:
        _check_size(picture.height, picture.width, 4, where)
        mode = "L" if picture.mode in ("1", "L", "LA") else "RGBA" if keep_alpha else "RGB"
        stored = np.atleast_3d(np.asarray(picture if picture.mode == mode else picture.convert(mode)))
    return Chip(
        stored.transpose(2, 0, 1), ("",) if mode == "L" else ("red", "green", "blue", "")[: len(mode)]
    )


def _raster(content: bytes, driver: str, where: str) -> Chip:
    warnings.filterwarnings("ignore", category=NotGeoreferencedWarning)
    with rasterio.MemoryFile(content) as memory, memory.open(driver=driver) as file:
        _check_size(file.height, file.width, file.count, where)
        colors = [color.name if color.name in ("red", "green", "blue") else "" for color in file.colorinterp]
        is_placed = file.crs and not file.transform.is_identity
        return Chip(
            file.read(),
            tuple(name or color for name, color in zip(file.descriptions, colors, strict=True)),
            file.nodata,
            tuple(zip(file.scales, file.offsets, strict=True)),
            Grid(file.crs.to_wkt(), file.transform, file.height, file.width) if is_placed else None,
        )
