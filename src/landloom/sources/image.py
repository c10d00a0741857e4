"""One date of imagery, elevation or embeddings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.names import key
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources import bands, masks
from landloom.sources.files import describe, open_rasters
from landloom.sources.layout import StoredLayer, arrange
from landloom.sources.mosaic import Mosaic, Piece, enclosing_grid
from landloom.sources.raster import Raster


@dataclass(frozen=True)
class Image:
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

    path: Any
    name: str | None = None
    bands: str | Sequence[str] | None = None
    use: str | Sequence[str] | None = None
    scale: float | str | Sequence[float] | None = None
    offset: float | str | Sequence[float] | None = None
    crs: Any = None
    nodata: float | str | None = None

    def open(self) -> "ImageSource":
        rasters = open_rasters(self.path, self.crs)
        layers = arrange(rasters, chosen=isinstance(self.path, list | tuple))
        where = describe(self.path)
        named = _name_bands(layers, as_list(self.bands), where)
        data = [position for position, band in enumerate(named) if not bands.is_mask(band)]
        scales, offsets = (
            _numbers(given, option, data, len(named))
            for given, option in ((self.scale, "scale"), (self.offset, "offset"))
        )
        channels = [Channel(*facts) for facts in zip(named, layers, scales, offsets, strict=True)]
        for channel in (channels[position] for position in data):
            _check_scaling(channel, where)
        if not data:
            raise InputError(
                f"{where} holds only a mask ({named[0].name}). Put it in one --image with the bands that it"
                " masks."
            )
        nodata = _numbers(self.nodata, "nodata", [0], 1)[0]
        source = ImageSource(where, tuple(channels), tuple(data), nodata)
        return (
            source.using(source.find_all(bands.identify(as_list(self.use)), "--use asks for"))
            if self.use
            else source
        )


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

    def find_all(self, wanted: Sequence[Band], asker: str) -> list[int]:
        found = [bands.find(band, self.bands) for band in wanted]
        if missing := [band.name for band, position in zip(wanted, found, strict=True) if position is None]:
            raise InputError(
                f"{asker} the bands {listing(missing)}, but {self.where} has"
                f" {listing((b.name for b in self.bands), 20)}. If they are there under other names, name the"
                " file's bands in order with --bands."
            )
        if len(set(found)) < len(found):
            raise InputError(
                f"{asker} the bands {listing(b.name for b in wanted)}, of which two are the same band of"
                f" {self.where}."
            )
        return [position for position in found if position is not None]

    def footprints(self, grid: Grid) -> list[Window]:
        return list(
            dict.fromkeys(window for mosaic, _ in self._mosaics for window in mosaic.footprints(grid))
        )

    def read(self, grid: Grid, window: Window) -> Array:
        values = np.empty((len(self.used), *window.shape), np.float32)
        for mosaic, positions in self._mosaics:
            values[positions] = mosaic.read(grid, window)
        if self._blank is not None:
            np.copyto(values, np.nan, where=(values == self._blank).all(axis=0))
        for mask in self._mask_mosaics:
            np.copyto(values, np.nan, where=mask.read(grid, window) > 0)
        _rescale(values, self.adjustment)
        return values

    @cached_property
    def _blank(self) -> Array | None:
        """What a stored 0 in every band reads as, if that marks fill, as in Landsat and Sentinel-2."""
        channels = [self.channels[position] for position in self.used]
        stored = [raster.bands[index] for raster, index in (channel.stored.parts[0] for channel in channels)]
        is_photograph = len(self.channels) <= 4 and stored[0].dtype == "uint8"
        if (
            len(stored) < 3
            or is_photograph
            or self.nodata is not None
            or any(s.nodata is not None for s in stored)
        ):
            return None
        return np.array([channel.scaling(0)[1] for channel in channels], np.float32)[:, None, None]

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
                Piece(r.grid, partial(_physical, channels, tile, self.nodata))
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


def _physical(channels: Sequence[Channel], tile: int, nodata: float | None, window: Window) -> Array:
    raster = channels[0].stored.parts[tile][0]
    indexes = [channel.stored.parts[tile][1] for channel in channels]
    values = raster.values(indexes, window, nodata)
    _rescale(values, [channel.scaling(tile) for channel in channels])
    return values


def _rescale(values: Array, lines: Sequence[tuple[float, float]]) -> None:
    for band, (gain, bias) in zip(values, lines, strict=False):
        if (gain, bias) != (1, 0):
            band *= np.float32(gain)
            band += np.float32(bias)


def _hidden(kind: str, raster: Raster, index: int, window: Window) -> Array:
    return masks.hidden(kind, raster.stored([index], window), raster.bands[index].nodata, raster.path).astype(
        np.float32
    )


def _name_bands(layers: list[StoredLayer], given: list[str], where: str) -> list[Band]:
    file_name = Path(layers[0].parts[0][0].path).name
    own = bands.identify(
        [layer.name or _guess_name(layer, n, layers, bool(given)) for n, layer in enumerate(layers)],
        file_name,
    )
    if not given:
        return own
    if len(given) == len(own) - 1 and bands.is_mask(own[-1]):
        given = [*given, own[-1].name]
    if len(given) != len(own):
        raise InputError(
            f"--bands gives {len(given)} names ({listing(given)}), but {where} has {len(own)} bands "
            f"({listing(band.name for band in own)}). Name all of them in order; --use then picks some."
        )
    if len({key(name) for name in given}) < len(given):
        raise InputError(f"--bands gives a name twice: {listing(given, 40)}.")
    named = bands.identify(given, file_name)
    places = [bands.find(band, own) for band in named]
    if all(layer.name for layer in layers) and any(place not in (None, n) for n, place in enumerate(places)):
        if None not in places and len(layers[0].parts[0][0].bands) == 1:
            # Band files have no order of their own, so the list can only be their names in another order.
            return own
        note(
            f"--bands ({listing(given)}) overrides the names in {where}"
            f" ({listing(band.name for band in own)})."
        )
    return named


def _guess_name(layer: StoredLayer, position: int, layers: list[StoredLayer], overruled: bool) -> str:
    raster, index = layer.parts[0]
    color = raster.bands[index].color
    if color in ("red", "green", "blue"):
        return color
    # GDAL tags the fourth band of any 8-bit file as alpha, also when it is near-infrared.
    if color == "alpha":
        values = np.concatenate(
            [part.glimpse(band) for part, band in layer.parts[:: len(layer.parts) // 8 + 1]]
        )
        if np.isin(values, (0, 255, 65535)).all():
            return "alpha"
    is_last_of_landsat_stack = position == len(layers) - 1 >= 6 and re.match(
        r"(?i)L[COET]0?\d", Path(raster.path).name
    )
    if is_last_of_landsat_stack and np.isin(raster.glimpse(index), masks.FMASK_VALUES).all():
        if not overruled:
            note(
                f"Band {position + 1} of {raster.path} holds only Fmask's codes, so it is used as the cloud"
                " mask."
            )
        return "fmask"
    return bands.unnamed(position)


def _numbers(given: Any, option: str, data: list[int], count: int) -> list[float | None]:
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
