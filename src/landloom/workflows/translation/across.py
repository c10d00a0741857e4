"""Bringing maps in different legends to one, so that they can be compared."""

from collections.abc import Sequence
from typing import Any, Protocol

from landloom.core.crosswalk import Crosswalk
from landloom.core.errors import InputError, listing
from landloom.core.hierarchy import parents
from landloom.core.legend import Legend
from landloom.core.progress import note
from landloom.sources.classes.classmap import Classes
from landloom.sources.classes.crosswalks import crosswalk_target, find_crosswalk, is_parent
from landloom.sources.classes.labels import PlacedLabels
from landloom.sources.classes.legends import read_legend
from landloom.sources.classes.maps import Translated


class _Side(Protocol):
    where: str
    legend: Legend
    whole_legend: Legend


def own_legends(given: Any, shared: Any, count: int) -> list[Any]:
    """One for each map. A single one is the first map's."""
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if len(listed) not in (1, count):
        raise InputError(
            f"There are {count} maps and {len(listed)} --from. Give one for the first, or one for each."
        )
    return [shared if own is None else own for own in listed + [None] * (count - len(listed))]


def in_one_legend(maps: Sequence[Classes], to: Any, table: Any) -> list[Classes]:
    return [
        Translated(one, found) if found else one
        for one, found in zip(maps, _crosswalks(maps, to, table), strict=True)
    ]


def with_reference(
    classes: Classes, placed: PlacedLabels, to: Any, table: Any
) -> tuple[Classes, PlacedLabels]:
    own, theirs = _crosswalks([classes, placed], to, table)
    return Translated(classes, own) if own else classes, placed.through(theirs) if theirs else placed


def _crosswalks(sides: Sequence[_Side], to: Any, table: Any) -> list[Crosswalk | None]:
    """None for a side that is in the common legend already: `to`, else the table's, else the last side's."""
    if table is not None:
        found = _by_table(sides, crosswalk_target(table) if to is None else read_legend(to), table)
    else:
        first = sides[0].whole_legend
        target = (
            parents(first, sides[0].where)[0]
            if is_parent(to)
            else read_legend(sides[-1].whole_legend if to is None else to)
        )
        for side in (side for side in sides if not side.legend.named):
            # Bare codes are taken for the target's only where they can be nothing else.
            if not (target.named and _is_in(side.legend, target)) or (
                side is not sides[0] and _is_in(side.legend, first)
            ):
                raise InputError(
                    f"{side.where} does not say what its codes mean ({listing(side.legend.codes, 6)}). Name"
                    " its legend too: with a --from of its own, or with --legend."
                )
        found = [
            (
                None
                if _is_in(side.legend, target)
                else find_crosswalk(
                    side.legend,
                    side.where,
                    to if is_parent(to) and _is_in(side.legend, first) else target,
                    None,
                    side.whole_legend,
                )
            )
            for side in sides
        ]
    if any(found) and not all(found):
        note("The two sides are in different legends, so some of their differences are of definition only.")
    return found


def _shared(own: Legend, target: Legend) -> int:
    if own.named and target.named:
        return sum(target.find(entry.name) is not None for entry in own)
    return len(own.by_code.keys() & target.by_code.keys()) * own.own_codes


def _is_in(own: Legend, target: Legend) -> bool:
    return _shared(own, target) == len(own)


def are_alike(own: Legend, target: Legend) -> bool:
    return 2 * _shared(own, target) >= min(len(own), len(target))


def _by_table(sides: Sequence[_Side], target: Legend, table: Any) -> list[Crosswalk | None]:
    """It applies to each side whose classes it all lists. Codes that fit both of its columns are refused."""
    found: list[Crosswalk | None] = []
    for side in sides:
        try:
            own = find_crosswalk(side.legend, side.where, target, table)
        except InputError:
            if not are_alike(side.legend, target) or (side is sides[-1] and not any(found)):
                raise
            found.append(None)
            continue
        moves = any(row["from_code"] != row["to_code"] for row in own.rows())
        if moves and _is_in(side.legend, target) and not (side.legend.named and target.named):
            raise InputError(
                f"The codes of {side.where} fit both sides of the crosswalk, so it is not clear whether to"
                " apply it. Apply it with `landloom translate` first, to the maps that need it."
            )
        found.append(own)
    return found
