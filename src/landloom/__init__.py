"""Land-cover and land-use maps from whatever you have, with an accuracy figure you can defend."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, Any

from landloom.core.version import __version__

if TYPE_CHECKING:
    from landloom.core.errors import InputError as InputError
    from landloom.methods.encoder import ObjectEncoder as ObjectEncoder
    from landloom.methods.estimator import MuseClassifier as MuseClassifier
    from landloom.methods.estimator import SpatialFolds as SpatialFolds
    from landloom.methods.estimator import TreeClassifier as TreeClassifier
    from landloom.sources.classes.labels import Labels as Labels
    from landloom.sources.classes.maps import Map as Map
    from landloom.sources.imagery.image import Image as Image
    from landloom.sources.osm.source import Osm as Osm
    from landloom.sources.pictures.chips import Chips as Chips
    from landloom.sources.time.series import Series as Series
    from landloom.sources.zones import Zones as Zones
    from landloom.workflows.accuracy.assess import assess as assess
    from landloom.workflows.accuracy.sample import sample as sample
    from landloom.workflows.changes.change import change as change
    from landloom.workflows.describing.info import info as info
    from landloom.workflows.examples.demo import demo as demo
    from landloom.workflows.examples.download import download as download
    from landloom.workflows.features import features as features
    from landloom.workflows.inputs import FromModel as FromModel
    from landloom.workflows.models.model import Model as Model
    from landloom.workflows.prediction.predict import predict as predict
    from landloom.workflows.training.compare import compare as compare
    from landloom.workflows.training.train import train as train
    from landloom.workflows.translation.translate import translate as translate
    from landloom.workflows.translation.translator import Translator as Translator

# Each name is imported on first use, so that a command loads only the libraries that it needs.
_HOMES = {
    "Image": "sources.imagery.image",
    "Series": "sources.time.series",
    "Chips": "sources.pictures.chips",
    "Map": "sources.classes.maps",
    "FromModel": "workflows.inputs",
    "Osm": "sources.osm.source",
    "ObjectEncoder": "methods.encoder",
    "translate": "workflows.translation.translate",
    "Translator": "workflows.translation.translator",
    "Labels": "sources.classes.labels",
    "Zones": "sources.zones",
    "Model": "workflows.models.model",
    "InputError": "core.errors",
    "TreeClassifier": "methods.estimator",
    "MuseClassifier": "methods.estimator",
    "SpatialFolds": "methods.estimator",
    "train": "workflows.training.train",
    "compare": "workflows.training.compare",
    "predict": "workflows.prediction.predict",
    "assess": "workflows.accuracy.assess",
    "sample": "workflows.accuracy.sample",
    "change": "workflows.changes.change",
    "info": "workflows.describing.info",
    "demo": "workflows.examples.demo",
    "download": "workflows.examples.download",
}
__all__ = ["__version__", "features", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'landloom' has no attribute '{name}'")
    return getattr(importlib.import_module(f"landloom.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _FloorAndVerb(ModuleType):
    """`landloom.features` names both a subpackage and a verb, so calling the one runs the other."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return importlib.import_module("landloom.workflows.features").features(*args, **kwargs)


importlib.import_module("landloom.features").__class__ = _FloorAndVerb
