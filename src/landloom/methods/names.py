"""Every method by name: the single ones, and the two that are made of them."""

from landloom.core.errors import unknown
from landloom.core.interfaces import Method
from landloom.methods.auto import Auto
from landloom.methods.stack import Stacking
from landloom.methods.table import SINGLE_METHODS

METHODS: dict[str, type[Method]] = {"auto": Auto, **SINGLE_METHODS, "stack": Stacking}


def method_named(name: str) -> type[Method]:
    if name not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name]


def name_of(method: Method) -> str:
    return next(name for name, kind in METHODS.items() if type(method) is kind)
