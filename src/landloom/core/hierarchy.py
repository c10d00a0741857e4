"""What a legend's classes mean, and what lies above them."""

from dataclasses import replace

from landloom.core import builtin
from landloom.core.errors import InputError
from landloom.core.legend import LandClass, Legend
from landloom.core.names import fold


def defined(legend: Legend) -> Legend:
    """Classes without attributes take those of a built-in class of the same name."""
    whole = builtin.holding([entry.name for entry in legend])

    def define(entry: LandClass) -> LandClass:
        if entry.attributes or not (homes := whole or builtin.holding([entry.name])):
            return entry
        # Of namesakes, the one that claims least.
        twins = (home[home.by_name[fold(entry.name)]] for home in homes)
        twin = min(twins, key=lambda twin: len(twin.attributes.split()))
        # Parents that are bare codes gain their names.
        parent = twin.parent if whole and entry.parent.isdecimal() and twin.parent else entry.parent
        return replace(entry, attributes=twin.attributes, parent=parent)

    return replace(legend, classes=tuple(map(define, legend)))


def parents(legend: Legend, where: str) -> tuple[Legend, list[int]]:
    """The legend one level up, and each class's position in it. A class with no parent stays itself."""
    legend = defined(legend)
    names = list({fold(entry.parent): entry.parent for entry in legend if entry.parent}.values())
    if not names:
        raise InputError(f"The legend of {where} has no level above it. Give it a column called parent.")
    roots = [entry for entry in legend if not entry.parent]
    inside = [legend.by_code.get(int(name)) if name.isdecimal() else legend.find(name) for name in names]
    homes = [
        home
        for home in builtin.holding(names, builtin.UPPER_LEVELS)
        if not any(home.find(c.name) is None for c in roots)
    ]
    if None not in inside:
        above = [legend[position] for position in inside if position is not None]
    elif homes and builtin.holding([entry.name for entry in legend]):
        above = [homes[0][homes[0].by_name[fold(name)]] for name in names]
    else:
        above = _groups(legend, names, {entry.code for entry in roots})
    by_parent = dict(zip(map(fold, names), above, strict=True))
    upper = Legend.of(dict.fromkeys([*above, *roots]), legend.own_codes)
    return upper, [upper.by_code[by_parent.get(fold(entry.parent), entry).code] for entry in legend]


def _groups(legend: Legend, names: list[str], taken: set[int]) -> list[LandClass]:
    """A group takes the colour of its first class, and the first free code unless its name is one."""
    taken = taken | (stated := {int(name) for name in names if name.isdecimal()} - taken)
    free = (code for code in range(1, len(legend) + len(names) + 1) if code not in taken)
    return [
        LandClass(
            int(name) if name.isdecimal() and int(name) in stated else next(free),
            "" if name.isdecimal() else name,
            next(entry.color for entry in legend if fold(entry.parent) == fold(name)),
        )
        for name in names
    ]


def lineage(entry: LandClass) -> list[str]:
    """The names of a class and of those above it."""
    homes = builtin.holding([entry.parent], builtin.UPPER_LEVELS) if entry.parent else []
    above = next(filter(None, (home[home.by_name[fold(entry.parent)]].parent for home in homes)), "")
    return [name for name in (entry.name, entry.parent, above) if name]
