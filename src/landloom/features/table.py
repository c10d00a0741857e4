"""The features by name, and the default choice among them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from landloom.core.errors import InputError, listing, unknown
from landloom.core.interfaces import Feature, View
from landloom.core.settings import Settings
from landloom.features import indices
from landloom.features.bands import Bands
from landloom.features.context import Context, ContextSettings
from landloom.features.fractions import Fractions, FractionSettings, Sides
from landloom.features.objects.cover import Cover, CoverSettings, LayerSettings
from landloom.features.objects.encodings import CubeSettings, Encoding, GscmSettings, RingSettings
from landloom.features.position import Position
from landloom.features.profile import Spectrum
from landloom.features.shape import Shape, ShapeSettings
from landloom.features.temporal import Differences, Dynamics, Seasons
from landloom.features.texture import Texture, TextureSettings

USUAL = ("bands", "indices", "context", "shape", "fractions", "cover", "layers", "cgscm")
"""Among them are all the default features that have settings."""
ENCODINGS = ("gscm", "lgscm", "cgscm", "cube")
_FOR_SERIES = ("bands", "ndvi", "ndwi", "brightness", "differences", "dynamics", "seasons")
_MOST_BANDS_FOR_CONTEXT = 16
"""Embeddings and hyperspectral images have more, and embeddings hold their context already."""
_COARSEST_FOR_SHAPE_M = 5
"""In coarser imagery, roofs, shadows and roads are smaller than a cell."""


class Kind(NamedTuple):
    build: Callable[[Spectrum, Any], Feature]
    settings: type[Settings] = Settings
    needs: str = ""
    """`image`, `series`, `map` or `osm`, if it is only for that."""
    per_step: bool = False
    """Of a series, it gives series of the same length."""


def _index(*names: str) -> Kind:
    return Kind(lambda spectrum, _: indices.Indices(spectrum, names), per_step=True)


FEATURES: dict[str, Kind] = {
    "bands": Kind(lambda spectrum, _: Bands(spectrum), per_step=True),
    "indices": _index(*indices.USUAL),
    "context": Kind(Context, ContextSettings),
    "shape": Kind(Shape, ShapeSettings, "image"),
    "glcm": Kind(Texture, TextureSettings, "image"),
    "differences": Kind(lambda spectrum, _: Differences(spectrum), needs="series"),
    "dynamics": Kind(lambda spectrum, _: Dynamics(spectrum), needs="series"),
    "seasons": Kind(lambda spectrum, _: Seasons(spectrum), needs="series"),
    "fractions": Kind(Fractions, FractionSettings, "map"),
    "sides": Kind(lambda spectrum, _: Sides(spectrum), needs="map"),
    "cover": Kind(Cover, CoverSettings, "osm"),
    "layers": Kind(Cover, LayerSettings, "osm"),
    "gscm": Kind(Encoding, GscmSettings, "osm"),
    "lgscm": Kind(Encoding, RingSettings, "osm"),
    "cgscm": Kind(Encoding, GscmSettings, "osm"),
    "cube": Kind(Encoding, CubeSettings, "osm"),
    "position": Kind(lambda *_: Position()),
    "neo": _index(*indices.NEO_CHANNELS),
    **{name: _index(name) for name in indices.FORMULAS},
}


def defaults(spectrum: Spectrum, cell_m: float | None, view: View) -> Sequence[str]:
    """A table has no cell size, and no context. A network that sees patches finds its own."""
    if spectrum.objects:
        return ("cgscm" if view == "objects" else "layers" if "patch" in view else "cover",)
    if "patch" in view:
        return ("bands",)
    if spectrum.of_classes:
        usual: Sequence[str] = ("bands", "fractions")
    elif cell_m is None or len(spectrum.bands) > _MOST_BANDS_FOR_CONTEXT:
        usual = _FOR_SERIES if spectrum.steps > 1 else USUAL[:2]
    elif spectrum.steps > 1:
        usual = (*_FOR_SERIES, "context")
    else:
        usual = USUAL[:4] if cell_m < _COARSEST_FOR_SHAPE_M else USUAL[:3]
    return [name for name in usual if FEATURES[name].per_step or view != "series"]


def for_source(chosen: Sequence[str], spectrum: Spectrum, cell_m: float | None, view: View) -> list[str]:
    """Where the choice says nothing of geo-objects, or of nothing else, the other side keeps its defaults."""
    own = [
        name
        for name in chosen
        if (FEATURES[name].needs == "osm") == bool(spectrum.objects) and name != "position"
    ]
    if not own and list(chosen) != ["position"]:
        own = list(defaults(spectrum, cell_m, view))
    if spectrum.of_classes and own:
        # A map always gives its classes, and its context is their fractions.
        own = list(dict.fromkeys(["bands", *("fractions" if name == "context" else name for name in own)]))
    return own + ["position"] * ("position" in chosen)


def unavailable(name: str, spectra: Sequence[Spectrum]) -> InputError:
    """Why no source gives this feature."""
    if (needs := FEATURES[name].needs) and not any(_suits(name, spectrum) for spectrum in spectra):
        return InputError(f"The feature {name} is for --{needs} sources, and there is none.")
    has = listing((band.name for spectrum in spectra for band in spectrum.bands), 20)
    wanted = f"the bands {listing(indices.NEEDS[name])}" if name in indices.NEEDS else "other bands"
    return InputError(
        f"The feature {name} needs {wanted}, but the imagery has {has}. Name its bands with --bands."
    )


def _suits(name: str, spectrum: Spectrum) -> bool:
    return FEATURES[name].needs in (
        "",
        (
            "osm"
            if spectrum.objects
            else "map"
            if spectrum.of_classes
            else "series"
            if spectrum.steps > 1
            else "image"
        ),
    )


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
        if _suits(name, spectrum)
    }
    return {name: feature for name, feature in built.items() if feature.names}
