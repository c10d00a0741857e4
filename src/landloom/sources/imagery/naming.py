"""Naming an image's bands, from the user's word and from what the files suggest."""

import re
from pathlib import Path

import numpy as np

from landloom.core.errors import InputError, listing
from landloom.core.interfaces import Band
from landloom.core.names import key
from landloom.core.progress import note
from landloom.sources.imagery import bands, masks
from landloom.sources.imagery.layout import StoredLayer


def name_bands(layers: list[StoredLayer], given: list[str], where: str) -> list[Band]:
    file_name = Path(layers[0].parts[0][0].path).name
    own = bands.identify(
        [layer.name or _guess_name(layer, n, layers, bool(given), where) for n, layer in enumerate(layers)],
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


def _guess_name(
    layer: StoredLayer, position: int, layers: list[StoredLayer], overruled: bool, where: str
) -> str:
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
            note(f"Band {position + 1} of {where} holds only Fmask's codes, so it is used as the cloud mask.")
        return "fmask"
    return bands.unnamed(position)
