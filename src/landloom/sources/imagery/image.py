"""One date of imagery, elevation or embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from landloom.core.errors import InputError
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources.files import describe, open_rasters
from landloom.sources.imagery import bands
from landloom.sources.imagery.image_source import Channel, ImageSource
from landloom.sources.imagery.layout import StoredLayer, arrange
from landloom.sources.imagery.naming import name_bands
from landloom.sources.products.catalogue import Box
from landloom.sources.products.finding import find_scenes, is_catalogue
from landloom.sources.time.dates import Period, parse_period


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
    dates: Any = None
    max_cloud: float | str | None = field(default=None, kw_only=True)
    within: Any = field(default=None, kw_only=True, repr=False)

    @property
    def period(self) -> Period | None:
        return None if self.dates is None else parse_period(self.dates)

    def searched_within(self, place: Any) -> Self:
        """An area or labels, for a catalogue."""
        return replace(self, within=place) if self.within is None and is_catalogue(self.path) else self

    def assemble(self, layers: list[StoredLayer], where: str, box: Box | None = None) -> ImageSource:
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
        source = ImageSource(
            where, tuple(channels), tuple(data), per_band(self.nodata, "nodata", [0], 1)[0], box
        )
        if not self.use:
            return source
        wanted = bands.identify(as_list(self.use))
        return source.using(bands.find_all(wanted, source.bands, "--use asks for", where))


@dataclass(frozen=True)
class Image(Imagery):
    """Imagery of one date, as it is on disk or in memory.

    Args:
        path: A raster; a folder, glob or list of band files or tiles; an xarray object; Sentinel-2 or Landsat
            products; or STAC. Several scenes give their cloud-free median.
        name: Tells this source from others in the same model.
        bands: The bands' names in order, where the files do not say. `fmask`, `scl`, `qa_pixel` and
            `cloud` name a mask band.
        use: Train on these bands only.
        scale, offset: The physical value is `stored * scale + offset`. One number, or one for each band.
        crs: For files that state none.
        nodata: A stored value that means "no data", beside any that the files state.
        dates: The period to use, such as "2024-01-01/2024-12-31" or "2024".
        max_cloud: Leave out a catalogue's scenes with more cloud than this, in percent.
        within: Where to search a catalogue. By default in the job's area, or else round its labels.
    """

    def open(self) -> ImageSource:
        scenes, box = find_scenes(self)
        if scenes:
            from landloom.sources.imagery.composite import composite

            return composite([self.assemble(layers, describe(self.path), box) for _, layers in scenes])
        if self.dates is not None:
            raise InputError(
                f"--dates is for a series, products or a catalogue, and {describe(self.path)} is one image."
            )
        layers = arrange(open_rasters(self.path, self.crs), chosen=isinstance(self.path, list | tuple))
        return self.assemble(layers, describe(self.path))


READERS: dict[str, type[Image]] = {"image": Image}
"""Other ways to get layers from files are subclasses.

A model remembers which of these it was trained with.
"""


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
