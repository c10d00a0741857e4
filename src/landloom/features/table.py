"""The features by name, and the default choice among them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from landloom.core.errors import unknown
from landloom.core.interfaces import Feature
from landloom.core.settings import Settings
from landloom.features import indices
from landloom.features.bands import Bands
from landloom.features.context import Context, ContextSettings
from landloom.features.profile import Spectrum
from landloom.features.shape import Shape, ShapeSettings
from landloom.features.texture import Texture, TextureSettings

USUAL = ("bands", "indices", "context", "shape")
_MOST_BANDS_FOR_CONTEXT = 16
"""Embeddings and hyperspectral images have more, and embeddings hold their context already."""
_COARSEST_FOR_SHAPE_M = 5
"""In coarser imagery, roofs, shadows and roads are smaller than a cell."""


class Kind(NamedTuple):
    build: Callable[[Spectrum, Any], Feature]
    settings: type[Settings] = Settings


def _index(*names: str) -> Kind:
    return Kind(lambda spectrum, _: indices.Indices(spectrum, names))


FEATURES: dict[str, Kind] = {
    "bands": Kind(lambda spectrum, _: Bands(spectrum)),
    "indices": _index(*indices.USUAL),
    "context": Kind(Context, ContextSettings),
    "shape": Kind(Shape, ShapeSettings),
    "glcm": Kind(Texture, TextureSettings),
    "neo": _index(*indices.NEO_CHANNELS),
    **{name: _index(name) for name in indices.FORMULAS},
}


def defaults(spectrum: Spectrum, cell_m: float) -> Sequence[str]:
    if len(spectrum.bands) > _MOST_BANDS_FOR_CONTEXT:
        return USUAL[:2]
    return USUAL if cell_m < _COARSEST_FOR_SHAPE_M else USUAL[:3]


def check_names(names: Sequence[str]) -> None:
    for name in names:
        if name not in FEATURES:
            raise unknown("feature", name, FEATURES)


def setting_keys(names: Sequence[str]) -> list[str]:
    return [f"{name}.{field}" for name in names for field in FEATURES[name].settings.model_fields]


def settle(names: Sequence[str], given: Mapping[str, object]) -> dict[str, dict[str, Any]]:
    """Each feature's settings in full, as the model file keeps them."""
    return {name: FEATURES[name].settings.parse(given, f"{name}.").model_dump(mode="json") for name in names}


def build(chosen: Mapping[str, Mapping[str, Any]], spectrum: Spectrum) -> dict[str, Feature]:
    """Those of the chosen features that this source's bands allow."""
    check_names(list(chosen))
    built = {
        name: FEATURES[name].build(spectrum, FEATURES[name].settings(**settings))
        for name, settings in chosen.items()
    }
    return {name: feature for name, feature in built.items() if feature.names}
