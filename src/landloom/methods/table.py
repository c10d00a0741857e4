"""The methods by name. A new method is one file and one line here."""

from landloom.core.errors import unknown
from landloom.core.interfaces import Method
from landloom.methods.auto import Auto
from landloom.methods.kernel import Kernel
from landloom.methods.muse.method import Muse
from landloom.methods.stack import Stacking
from landloom.methods.trees.boosting import Boosting
from landloom.methods.trees.forests import ExtraTrees, Forest

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "xgboost": Boosting,
    "forest": Forest,
    "extratrees": ExtraTrees,
    "kernel": Kernel,
    "muse": Muse,
    "stack": Stacking,
}


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def name_of(method: Method) -> str:
    return next(name for name, kind in METHODS.items() if type(method) is kind)
