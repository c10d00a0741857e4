"""One date of imagery, elevation or embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources import bands, masks
from landloom.sources.files import describe, open_rasters
from landloom.sources.layout import StoredLayer, arrange
from landloom.sources.mosaic import Mosaic, Piece, enclosing_grid
from landloom.sources.naming import name_bands
from landloom.sources.raster import Raster


@dataclass(frozen=True)
class Imagery:
    """Where imagery is, and what its files leave unsaid."""

    path: Any
    name: str | None = None
    bands: str | Sequence[str] | None = None
    use: str | Sequence[str] | None = None
    scale: float | str | Sequence[float] | None = None
    offset: float | str | Sequence[float] | None = None
    crs: Any = None
    nodata: float | str | None = None

    def searched_within(self, area: Any) -> Self:
        return self

    def assemble(self, layers: list[StoredLayer], where: str) -> "ImageSource":
        """One date's layers, named, scaled and masked."""
        named = name_bands(layers, as_list(self.bands), where)
        data = [position for position, band in enumerate(named) if not bands.is_mask(band)]
        if not data:
            raise InputError(
                f"{where} holds only a mask ({named[0].name}). Give it together with the bands that it masks."
            )
        scales = per_band(self.scale, "scale", data, len(named))
        offsets = per_band(self.offset, "offset", data, len(named))
        channels = [Channel(*facts) for facts in zip(named, layers, scales, offsets, strict=True)]
        for position in data:
            _check_scaling(channels[position], where)
        source = ImageSource(where, tuple(channels), tuple(data), per_band(self.nodata, "nodata", [0], 1)[0])
        if not self.use:
            return source
        wanted = bands.identify(as_list(self.use))
        return source.using(bands.find_all(wanted, source.bands, "--use asks for", where))


@dataclass(frozen=True)
class Image(Imagery):
    """Imagery of one date, as it is on disk or in memory.

    Args:
        path: A raster; a folder, glob or list of band files or tiles; or an xarray object.
        name: Tells this source from others in the same model.
        bands: The bands' names in order, where the files do not say. `fmask`, `scl`, `qa_pixel` and
            `cloud` name a mask band.
        use: Train on these bands only.
        scale, offset: The physical value is `stored * scale + offset`. One number, or one for each band.
        crs: For files that state none.
        nodata: A stored value that means "no data", beside any that the files state.
    """

    def open(self) -> "ImageSource":
        layers = arrange(open_rasters(self.path, self.crs), chosen=isinstance(self.path, list | tuple))
        return self.assemble(layers, describe(self.path))


@dataclass(frozen=True)
class Channel:
    band: Band
    stored: StoredLayer
    scale: float | None
    """As the user gave it. Otherwise each file's own applies."""
    offset: float | None

    def scaling(self, tile: int) -> tuple[float, float]:
        raster, index = self.stored.parts[tile]
        stated = raster.bands[index]
        return (
            stated.scale if self.scale is None else self.scale,
            stated.offset if self.offset is None else self.offset,
        )


@dataclass(frozen=True)
class ImageSource:
    where: str
    channels: tuple[Channel, ...]
    """All that the files hold, masks included."""
    used: tuple[int, ...]
    nodata: float | None
    adjustment: tuple[tuple[float, float], ...] = ()
    """A gain and a bias for each band, applied last."""

    steps = 1

    @property
    def depth(self) -> int:
        """The layers held while reading."""
        return len(self.used)

    @property
    def example(self) -> "ImageSource":
        """A single date that shows how the files are laid out."""
        return self

    def adjusted(self, lines: Sequence[tuple[float, float]]) -> "ImageSource":
        return replace(self, adjustment=tuple(lines))

    @property
    def scaling(self) -> tuple[float, float]:
        """The first band's scale and offset."""
        return self.channels[self.used[0]].scaling(0)

    @property
    def bands(self) -> list[Band]:
        return [self.channels[position].band for position in self.used]

    @property
    def masks(self) -> list[Channel]:
        return [channel for channel in self.channels if bands.is_mask(channel.band)]

    @property
    def rasters(self) -> list[Raster]:
        return list(dict.fromkeys(raster for channel in self.channels for raster, _ in channel.stored.parts))

    @cached_property
    def grid(self) -> Grid:
        return enclosing_grid(
            list(dict.fromkeys(r.grid for n in self.used for r, _ in self.channels[n].stored.parts))
        )

    def using(self, positions: Sequence[int]) -> "ImageSource":
        return replace(self, used=tuple(self.used[position] for position in positions))

    def footprints(self, grid: Grid) -> list[Window]:
        return list(
            dict.fromkeys(window for mosaic, _ in self._mosaics for window in mosaic.footprints(grid))
        )

    def read(self, grid: Grid, window: Window) -> Array:
        values = np.empty((len(self.used), *window.shape), np.float32)
        for mosaic, positions in self._mosaics:
            values[positions] = mosaic.read(grid, window)
        for mask in self._mask_mosaics:
            np.copyto(values, np.nan, where=mask.read(grid, window) > 0)
        rescale(values, self.adjustment)
        return values

    def _witnesses(self, raster: Raster) -> list[tuple[Raster, int]]:
        """The bands on a raster's grid, used or not, if 0 in all of them is fill, as in Sentinel-2."""
        data = [channel for channel in self.channels if not bands.is_mask(channel.band)]
        is_photograph = len(self.channels) <= 4 and raster.bands[0].dtype == "uint8"
        if len(data) < 3 or is_photograph or self.nodata is not None or raster.bands[0].nodata is not None:
            return []
        return self._parts_by_grid[raster.grid]

    @cached_property
    def _parts_by_grid(self) -> dict[Grid, list[tuple[Raster, int]]]:
        parts: dict[Grid, list[tuple[Raster, int]]] = {}
        for channel in (channel for channel in self.channels if not bands.is_mask(channel.band)):
            for raster, index in channel.stored.parts:
                parts.setdefault(raster.grid, []).append((raster, index))
        return parts

    @cached_property
    def _mosaics(self) -> list[tuple[Mosaic, list[int]]]:
        """Bands that share their files are read together."""
        together: dict[tuple[Raster, ...], list[int]] = {}
        for position, used in enumerate(self.used):
            together.setdefault(tuple(raster for raster, _ in self.channels[used].stored.parts), []).append(
                position
            )
        mosaics = []
        for rasters, positions in together.items():
            channels = [self.channels[self.used[position]] for position in positions]
            pieces = [
                Piece(r.grid, partial(_physical, channels, tile, self.nodata, self._witnesses(r)))
                for tile, r in enumerate(rasters)
            ]
            mosaics.append((Mosaic(pieces, len(channels), "smooth"), positions))
        return mosaics

    @cached_property
    def _mask_mosaics(self) -> list[Mosaic]:
        return [
            Mosaic(
                [Piece(r.grid, partial(_hidden, mask.band.role, r, index)) for r, index in mask.stored.parts],
                1,
                "any",
            )
            for mask in self.masks
        ]


def _physical(
    channels: Sequence[Channel],
    tile: int,
    nodata: float | None,
    witnesses: Sequence[tuple[Raster, int]],
    window: Window,
) -> Array:
    raster = channels[0].stored.parts[tile][0]
    indexes = [channel.stored.parts[tile][1] for channel in channels]
    values = raster.values(indexes, window, nodata)
    if witnesses and (blank := values[0] == 0).any():
        part = Window.around(*np.nonzero(blank))
        inside = blank[part.within(Window(0, 0, *window.shape))]
        for other, index in witnesses:
            if inside.any():
                inside &= other.stored([index], part.shifted(window.row, window.col))[0] == 0
        np.copyto(values, np.nan, where=blank)
    rescale(values, [channel.scaling(tile) for channel in channels])
    return values


def rescale(values: Array, lines: Sequence[tuple[float, float]]) -> None:
    for band, (gain, bias) in zip(values, lines, strict=False):
        if (gain, bias) != (1, 0):
            band *= np.float32(gain)
            band += np.float32(bias)


def _hidden(kind: str, raster: Raster, index: int, window: Window) -> Array:
    return masks.hidden(kind, raster.stored([index], window), raster.bands[index].nodata, raster.path).astype(
        np.float32
    )


def per_band(given: Any, option: str, data: list[int], count: int) -> list[float | None]:
    """One number for all bands, or one for each (with or without the masks), as a list over all bands."""
    try:
        numbers = [float(number) for number in as_list(given)]
    except ValueError as error:
        raise InputError(
            f"--{option} is '{given}'; it must be a number, with a point for decimals."
        ) from error
    if len(numbers) not in (0, 1, len(data), count):
        raise InputError(
            f"--{option} gives {len(numbers)} numbers ({given}) for {len(data)} bands. Give one, or one for"
            " each band."
        )
    if len(numbers) == count:
        return list(numbers)
    by_band = dict(zip(data, numbers * len(data), strict=False))
    return [by_band.get(position) for position in range(count)]


def _check_scaling(channel: Channel, where: str) -> None:
    raster, index = channel.stored.parts[0]
    stated = raster.bands[index]
    scale = channel.scaling(0)[0]
    if scale == 0 or not np.isfinite([scale, channel.offset or 0]).all():
        raise InputError(
            f"{where}: a scale of {scale} with an offset of {channel.offset or 0} leaves no values."
        )
    if channel.offset and abs(channel.offset / scale) > 1e6:
        raise InputError(
            f"{where}: the offset is added after scaling, so {channel.offset:g} would swamp values scaled by"
            f" {scale:g}. You probably mean --offset {channel.offset * scale:g}."
        )
    if (stated.scale, stated.offset) != (1, 0) and (channel.scale, channel.offset) != (None, None):
        note(
            f"{where} states a scale of {stated.scale:g} and an offset of {stated.offset:g}. What you gave"
            " replaces them; it is not applied on top."
        )
