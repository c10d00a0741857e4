"""Small pictures with one label each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.interfaces import Band
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources.imagery import bands, masks
from landloom.sources.imagery.image import Imagery, per_band
from landloom.sources.imagery.image_source import rescale
from landloom.sources.pictures import eurosat

if TYPE_CHECKING:
    from landloom.sources.pictures.chip_files import Chip, ChipFiles

_SURVEYED_CHIPS = 1_024
_SURVEYED_VALUES = 1_000_000


@dataclass(frozen=True)
class Chips(Imagery):
    """JPEG, PNG or GeoTIFF pictures. It takes the arguments of `Image`.

    Args:
        path: A folder or zip with a folder for each class. To predict, any folder of pictures, or one.
    """

    def open(self, size: int | None = None) -> "ChipSet":
        """Every chip is brought to `size`, by default their usual one."""
        from landloom.sources.pictures.chip_files import ChipFiles

        files, given = ChipFiles(self.path), as_list(self.bands)
        example = files.usual(keep_alpha=len(given) == 4)
        count, height, width = example.stored.shape
        if given and len(given) != count:
            raise InputError(
                f"--bands gives {len(given)} names ({listing(given)}), but the chips in {files.where} have"
                f" {count} bands. Name all of them in order; --use then picks some."
            )
        stated = [name or bands.unnamed(position) for position, name in enumerate(example.names)]
        is_eurosat = eurosat.recognise(files.names, example.stored.shape)
        named = bands.identify(given or (eurosat.BANDS[count] if is_eurosat else stated))
        data = [position for position, band in enumerate(named) if not bands.is_mask(band)]
        own = example.scaling or [(1, 0)] * count
        scales, offsets = (
            per_band(self.scale, "scale", data, count),
            per_band(self.offset, "offset", data, count),
        )
        if not data or 0 in scales:
            raise InputError(f"{files.where}: these --bands and this --scale leave no values.")
        lines = [
            (stored[0] if scale is None else scale, stored[1] if offset is None else offset)
            for stored, scale, offset in zip(own, scales, offsets, strict=True)
        ]
        nodata = example.nodata if self.nodata is None else per_band(self.nodata, "nodata", [0], 1)[0]
        size = size or max(round(math.sqrt(height * width)), 8)
        chips = ChipSet(files, example, tuple(named), tuple(lines), tuple(data), nodata, size, is_eurosat)
        if not self.use:
            return chips
        return chips.using(
            bands.find_all(bands.identify(as_list(self.use)), chips.bands, "--use asks for", files.where)
        )

    def as_known(self) -> "Chips":
        """With the scale that a known data set's files leave unsaid."""
        chips = self.open()
        if not chips.is_eurosat or self.scale is not None:
            return self
        note(f"{chips.where} is EuroSAT: Sentinel-2's top-of-atmosphere reflectance, in cells of 10 m.")
        return replace(self, scale=eurosat.SCALES[len(chips.named)])


@dataclass(frozen=True)
class ChipSet:
    files: "ChipFiles"
    usual: "Chip"
    named: tuple[Band, ...]
    """All that the files hold, masks included."""
    lines: tuple[tuple[float, float], ...]
    """The scale and offset of each."""
    used: tuple[int, ...]
    nodata: float | None
    size: int
    is_eurosat: bool

    steps = 1

    def __len__(self) -> int:
        return len(self.files.names)

    @property
    def where(self) -> str:
        return self.files.where

    @property
    def bands(self) -> list[Band]:
        return [self.named[position] for position in self.used]

    @property
    def scaling(self) -> tuple[float, float]:
        return self.lines[self.used[0]]

    @cached_property
    def cell_m(self) -> float | None:
        if self.usual.grid:
            return math.sqrt(self.usual.grid.area_m2) / self.size
        return eurosat.CELL_M if self.is_eurosat else None

    def using(self, positions: Sequence[int]) -> "ChipSet":
        return replace(self, used=tuple(self.used[position] for position in positions))

    def adjusted(self, lines: Sequence[tuple[float, float]]) -> "ChipSet":
        joined = list(self.lines)
        for used, (gain, bias) in zip(self.used, lines, strict=True):
            joined[used] = joined[used][0] * gain, joined[used][1] * gain + bias
        return replace(self, lines=tuple(joined))

    def decode(self, numbers: Sequence[int]) -> tuple[Array, list["Chip"]]:
        """(chip, band, row, column) values as stored, all of one size; and the chips as they were."""
        count, dtype = len(self.named), self.usual.stored.dtype
        chips = [self.files.decode(number, count == 4) for number in numbers]
        stored = np.empty((len(chips), count, self.size, self.size), dtype)
        for number, chip, target in zip(numbers, chips, stored, strict=True):
            is_grey_photograph = (len(chip.stored), count, dtype.name) == (1, 3, "uint8")
            if chip.stored.dtype != dtype or not (len(chip.stored) == count or is_grey_photograph):
                raise InputError(
                    f"{self.files.describe(number)} has {len(chip.stored)} bands of {chip.stored.dtype}, and"
                    f" the other chips {count} of {dtype}. All must be alike."
                )
            is_other_order = all(chip.names) and all(self.usual.names) and chip.names != self.usual.names
            if is_other_order or (chip.scaling and self.usual.scaling and chip.scaling != self.usual.scaling):
                raise InputError(
                    f"{self.files.describe(number)} names or scales its bands otherwise than the other chips."
                    " All must be alike."
                )
            target[:] = (
                chip.stored if chip.stored.shape[1:] == target.shape[1:] else self._resized(chip.stored)
            )
        return stored, chips

    def _resized(self, stored: Array) -> Array:
        from PIL import Image

        # Codes, and values that stand for nodata, must not be averaged.
        has_codes = self.nodata is not None or any(map(bands.is_mask, self.named))
        how = Image.Resampling.NEAREST if has_codes else Image.Resampling.BILINEAR
        planes = [
            Image.fromarray(plane.astype(np.float32)).resize((self.size, self.size), how) for plane in stored
        ]
        return np.array(planes) if stored.dtype.kind == "f" else np.array(planes).round()

    def physical(self, stored: Array) -> Array:
        """(band, chip, row, column) values of the used bands, with NaN where not valid."""
        values = stored.transpose(1, 0, 2, 3)[list(self.used)].astype(np.float32, order="C")
        if self.nodata is not None:
            np.copyto(values, np.nan, where=values == self.nodata)
        for position, band in enumerate(self.named):
            if bands.is_mask(band):
                np.copyto(
                    values, np.nan, where=masks.hidden(band.role, stored[:, position], None, self.where)
                )
        rescale(values, [self.lines[used] for used in self.used])
        return values

    def survey(self) -> Array:
        """(band, sample) values from chips all through the set."""
        chosen = range(0, len(self), len(self) // _SURVEYED_CHIPS + 1)
        each = min(self.size**2, _SURVEYED_VALUES // (len(chosen) * len(self.used)) + 1)
        cells = np.random.default_rng(0).choice(self.size**2, each, replace=False)
        looks = (
            self.physical(self.decode([number])[0]).reshape(len(self.used), -1)[:, cells] for number in chosen
        )
        values = np.concatenate(list(looks), axis=1)
        if np.isnan(values).all():
            raise InputError(f"The chips in {self.where} have no data: all is nodata or masked.")
        return values
