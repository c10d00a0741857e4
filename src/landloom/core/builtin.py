"""The legends that come with landloom."""

import csv
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files

from landloom.core.errors import InputError, listing
from landloom.core.legend import LandClass, Legend
from landloom.core.names import fold, key

_CORINE = {
    "corine-level3": "111 to 523",
    "corine-index": "1 to 44",
    "corine-level2": "11 to 52",
    "corine-level1": "1 to 5",
}
_ALIASES = {
    "corine": ("clc",),
    "corine-level3": ("corine3", "clc3"),
    "corine-index": ("corine-raster", "corine-raster-values", "corine44"),
    "corine-level2": ("corine2", "clc2"),
    "corine-level1": ("corine1", "clc1"),
    "worldcover": ("esa-worldcover",),
    "dynamic-world": (),
    "nlcd": (),
    "modis-igbp": ("modis", "igbp"),
    "esa-cci": ("cci",),
    "cgls-lc100": ("cgls",),
    "cgls-lc100-level2": ("cgls-lc100-paper12",),
    "oso": ("oso23",),
    "ocsge-cover": (),
    "ocsge-use": (),
    "mos": ("mos11",),
    "arealstatistik": ("arealstatistik17",),
}
NAMES = tuple(_ALIASES)
UPPER_LEVELS = ("corine-level2", "corine-level1")
_BY_KEY = {key(alias): name for name, aliases in _ALIASES.items() for alias in (name, *aliases)}


def is_builtin(name: object) -> bool:
    return isinstance(name, str) and key(name) in _BY_KEY


def builtin(name: str, codes: Collection[int] = (), where: str = "") -> Legend:
    """`corine` is whichever of its codings alone holds the `codes`."""
    name = _BY_KEY[key(name)]
    if name != "corine":
        return _load(name)
    lacking = {coding: set(codes) - _load(coding).by_code.keys() for coding in _CORINE}
    fitting = [coding for coding in _CORINE if not lacking[coding]]
    if codes and len(fitting) > 1:
        raise InputError(
            f"The codes of {where} ({listing(sorted(codes))}) fit more than one coding of CORINE. Say which"
            f" it is: {' or '.join(f'{coding} ({_CORINE[coding]})' for coding in fitting)}."
        )
    return _load(min(_CORINE, key=lambda coding: len(lacking[coding])))


@cache
def _load(name: str) -> Legend:
    if name == "corine-index":
        return Legend(tuple(replace(entry, code=n) for n, entry in enumerate(_load("corine-level3"), 1)))
    text = (files("landloom.core") / "legends" / f"{name}.csv").read_text(encoding="utf-8")
    return Legend(
        tuple(LandClass(int(code), *rest) for code, *rest in list(csv.reader(text.splitlines()))[1:])
    )


def holding(names: Collection[str], among: Sequence[str] = NAMES[1:]) -> list[Legend]:
    """The built-in legends that have classes of all these names."""
    legends = (_load(name) for name in among)
    return [legend for legend in legends if all(fold(name) in legend.by_name for name in names)]
