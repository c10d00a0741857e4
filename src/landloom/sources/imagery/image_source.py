"""One date's opened bands, read as physical values on any grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from affine import Affine

from landloom.core.arrays import Array
from landloom.core.grid import WGS84, Grid, Window
from landloom.core.interfaces import Band
from landloom.sources.imagery import bands, masks
from landloom.sources.imagery.layout import StoredLayer
from landloom.sources.mosaic import Mosaic, Piece, enclosing_grid
from landloom.sources.products.catalogue import Box
from landloom.sources.raster import Raster

_MARGIN = 16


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
    box: Box | None = None
    """In degrees. The grid keeps to it."""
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
        whole = enclosing_grid(
            list(dict.fromkeys(r.grid for n in self.used for r, _ in self.channels[n].stored.parts))
        )
        if self.box is None or self.box[0] > self.box[2]:
            return whole
        west, south, east, north = self.box
        wanted = Grid(
            WGS84, Affine(east - west + 1e-7, 0, west, 0, south - north - 1e-7, north), 1, 1
        ).footprint_in(whole)
        return whole.cut((wanted and wanted.padded(_MARGIN).overlap(whole.window)) or Window(0, 0, 1, 1))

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
