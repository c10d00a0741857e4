"""The table between two legends: the user's own, the hierarchy's, or a derived one."""

from typing import Any

import numpy as np

from landloom.core.crosswalk import Crosswalk, derive
from landloom.core.errors import InputError, listing
from landloom.core.hierarchy import parents
from landloom.core.legend import NO_CLASS, LandClass, Legend
from landloom.core.names import fold, key, tidy
from landloom.core.progress import note
from landloom.sources.classes.legends import parse_color, read_legend
from landloom.sources.files import describe

_FROM, _TO = ("from", "source", "old", "input", "src"), ("to", "target", "new", "output", "dst")
_NOWHERE = ("", "nodata", "no data", "none")
_Side = tuple[int | None, str]
"""A class as a row gives it: by code, by name, or by both."""


def is_parent(to: Any) -> bool:
    return isinstance(to, str) and key(to) in ("parent", "parents")


def find_crosswalk(source: Legend, where: str, to: Any, table: Any, whole: Legend | None = None) -> Crosswalk:
    """For each class of `source`, which is a part of `whole`."""
    if to is None and table is None:
        raise InputError("Say which legend to translate into with --to, or give a table with --crosswalk.")
    if is_parent(to) and table is None:
        upper, positions = parents(whole or source, where)
        own = [(whole or source).by_code[entry.code] for entry in source]
        return Crosswalk(source, upper, np.array(positions, np.int32)[own])
    target = None if to is None else read_legend(to)
    if table is not None:
        return read_crosswalk(table, source, where, target)
    assert target is not None
    if not source.named:
        raise InputError(
            f"{where} does not say what its codes mean ({listing(source.codes)}). Name its legend with"
            " --from."
        )
    found = derive(source, target)
    if lost := [entry.label for entry, position in zip(source, found.positions, strict=True) if position < 0]:
        raise InputError(
            f"Nothing is known that links {listing(lost)} of {where} to a class of {describe(to)}. Give a"
            " table with --crosswalk (columns from and to), or add a column of attributes to your legend."
        )
    assert found.similarities is not None
    if (found.similarities < 1).any():
        note(
            "The class table is derived from model-labelled attributes, and is no official one. Check it:"
            " `landloom translate --table` writes it, and --crosswalk takes it back."
        )
    return found


def crosswalk_target(table: Any) -> Legend:
    return _implied_legend(_rows(table), describe(table))


def read_crosswalk(table: Any, source: Legend, where: str, target: Legend | None) -> Crosswalk:
    """From a table or a `{from: to}` dict of codes or names. An empty `to` means nodata."""
    name, rows = describe(table), _rows(table)
    target = target or _implied_legend(rows, name)
    found: dict[int, int] = {}
    for line, old, new, _ in rows:
        # Rows for classes that the map does not hold do no harm.
        own = _position(old, source, f"{name}, line {line}")
        position = NO_CLASS if new == (None, "") else _position(new, target, f"{name}, line {line}")
        if position is None:
            raise InputError(
                f"{name}, line {line}: '{new[1] or new[0]}' is no class of the target legend, which has"
                f" {listing((f'{entry.code} {entry.name}' for entry in target), 20)}."
            )
        if own is not None and found.setdefault(own, position) != position:
            raise InputError(
                f"{name}, line {line}: {source[own].label} is sent to a second class. Keep one row."
            )
    if missing := [f"{c.code} {c.name}".strip() for own, c in enumerate(source) if own not in found]:
        raise InputError(
            f"{name} has no row for {listing(missing)} of {where}. Add one, with an empty `to` for nodata"
            f"{'' if source.named else '; or, if the table goes by names, give the legend with --from'}."
        )
    return Crosswalk(source, target, np.array([found[own] for own in range(len(source))], np.int32))


def _position(side: _Side, legend: Legend, where: str) -> int | None:
    code, name = side
    by_code, by_name = None if code is None else legend.by_code.get(code), legend.find(name)
    if code is not None and by_name is not None and by_code != by_name and legend.own_codes:
        raise InputError(
            f"{where} pairs the code {code} with '{name}', whose code is {legend[by_name].code}. Make them"
            " agree, or empty one of the two cells."
        )
    return by_code if by_name is None else by_name


def _side(*cells: Any) -> _Side:
    texts = [tidy(cell) for cell in cells if fold(cell) not in _NOWHERE]
    numbers = [
        text for text in texts if text.removeprefix("-").removesuffix(".0").removesuffix(",0").isdecimal()
    ]
    code = int(numbers[0].replace(",", ".").partition(".")[0]) if numbers else None
    return code, next((text for text in texts if text not in numbers), "")


def _rows(source: Any) -> list[tuple[int, _Side, _Side, str]]:
    """The line, the two classes and the new one's colour."""
    if isinstance(source, dict):
        return [(line, _side(old), _side(new), "") for line, (old, new) in enumerate(source.items(), 1)]
    from landloom.sources.tables import find_column, read_table

    table = read_table(source).astype(object).fillna("")

    def columns(words: tuple[str, ...]) -> list[str]:
        kinds = ("code", "value", "id", "", "name", "class", "label")
        names = (name for kind in kinds for word in words for name in (word + kind, kind + word))
        return list(dict.fromkeys(filter(None, (find_column(table, [name]) for name in names))))

    old, new = columns(_FROM), columns(_TO)
    if not (old or new) and len(table.columns) == 2:
        old, new = ([column] for column in table.columns)
        if _side(old[0])[0] is not None:
            raise InputError(f"{describe(source)} has no header. Add the line: from,to")
    if not (old and new):
        raise InputError(
            f"{describe(source)} needs the columns from and to, or from_code and to_code. It has"
            f" {listing(table.columns, 30)}."
        )
    color = find_column(table, ("to_color", "to_colour", "color", "colour"))
    return [
        (
            line,
            _side(*row[old]),
            _side(*row[new]),
            parse_color(tidy(row[color]), describe(source)) if color else "",
        )
        for line, row in table.iterrows()
    ]


def _implied_legend(rows: list[tuple[int, _Side, _Side, str]], where: str) -> Legend:
    """The classes that the table sends to."""
    classes: dict[int, LandClass] = {}
    for line, _, (code, name), color in rows:
        if code is None:
            continue
        known = classes.setdefault(code, LandClass(code, name, color))
        if name and known.name and fold(name) != fold(known.name):
            raise InputError(
                f"{where}, line {line}: the code {code} is '{name}' here and '{known.name}' above. Make them"
                " agree, or empty the name."
            )
        classes[code] = LandClass(
            code, known.name or name, known.color if known.name else color or known.color
        )
    own_codes, named = bool(classes), {fold(entry.name) for entry in classes.values()}
    uncoded = {fold(name): (name, color) for _, _, (_, name), color in reversed(rows) if name}
    for folded in sorted(uncoded.keys() - named):
        if own_codes:
            raise InputError(
                f"{where} sends a class to '{uncoded[folded][0]}' without a code. Give the code or, for"
                " nodata, empty the name too."
            )
        code = max(classes, default=0) + 1
        classes[code] = LandClass(code, *uncoded[folded])
    if not classes:
        raise InputError(f"{where} sends every class to nodata.")
    return Legend.of(classes.values(), own_codes)
