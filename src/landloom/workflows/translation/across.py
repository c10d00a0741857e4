"""Bringing maps in different legends to one, so that they can be compared."""

from collections.abc import Sequence
from typing import Any

from landloom.core.errors import InputError
from landloom.core.legend import Legend
from landloom.core.progress import note
from landloom.sources.classes.classmap import Classes
from landloom.sources.classes.crosswalks import crosswalk_target, find_crosswalk
from landloom.sources.classes.labels import Labels, PlacedLabels, RasterLabels
from landloom.sources.classes.legends import read_legend
from landloom.sources.classes.maps import Translated


def own_legends(given: Any, shared: Any, count: int) -> list[Any]:
    """One for each map. A single one is the first map's."""
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if len(listed) not in (1, count):
        raise InputError(
            f"There are {count} maps and {len(listed)} --from. Give one for the first, or one for each."
        )
    return [shared if own is None else own for own in listed + [None] * (count - len(listed))]


def in_one_legend(maps: Sequence[Classes], to: Any, table: Any) -> list[Classes]:
    """Without `to` or a table, it is the last map's. A map that is in that legend already stays as it is."""
    if table is None:
        to = maps[-1].whole_legend if to is None else to
        stay = [not _is_parent(to) and _is_in(one.legend, read_legend(to), True) for one in maps]
        target = to
    else:
        target = crosswalk_target(table) if to is None else read_legend(to)
        stay = _staying(maps, target, table)
    found = [
        (
            one
            if stays
            else Translated(one, find_crosswalk(one.legend, one.where, target, table, one.whole_legend))
        )
        for one, stays in zip(maps, stay, strict=True)
    ]
    if any(stay) and not all(stay):
        note("The maps are in different legends, so some of their differences are of definition only.")
    return found


def _is_parent(to: Any) -> bool:
    return isinstance(to, str) and to.lower() == "parent"


def _is_in(own: Legend, target: Legend, strictly: bool) -> bool:
    if own.named and target.named:
        return all(target.find(entry.name) is not None for entry in own)
    return not (strictly and own.named) and own.by_code.keys() <= target.by_code.keys()


def _staying(maps: Sequence[Classes], target: Legend, table: Any) -> list[bool]:
    """The table applies to each map whose classes it all lists.

    Codes that fit both of its sides are refused.
    """
    problems: list[InputError | None] = []
    for one in maps:
        try:
            found = find_crosswalk(one.legend, one.where, target, table)
        except InputError as problem:
            problems.append(problem)
            continue
        problems.append(None)
        moves = any(row["from_code"] != row["to_code"] for row in found.rows())
        if moves and _is_in(one.legend, target, False) and not (one.legend.named and target.named):
            raise InputError(
                f"The codes of {one.where} fit both sides of the crosswalk, so it is not clear whether to"
                " apply it. Apply it with `landloom translate` first, to the maps that need it."
            )
    for one, failure in zip(maps, problems, strict=True):
        named = one.legend.named and target.named
        shares = (
            target.by_name.keys() & one.legend.by_name
            if named
            else target.by_code.keys() & one.legend.by_code
        )
        if failure and (all(problems) or 2 * len(shares) < min(len(one.legend), len(target))):
            raise failure
    return [problem is not None for problem in problems]


def across(
    classes: Classes, placed: PlacedLabels, labels: Labels, to: Any, table: Any, by_map_strata: bool
) -> tuple[Classes, PlacedLabels]:
    """A map and its reference in one legend: `to`, the table's, or else the reference's."""
    if by_map_strata:
        raise InputError(
            "The strata are the map's own classes, which translation merges. Give it as --strata too."
        )
    if isinstance(placed, RasterLabels) and table is None:
        classes, reference = in_one_legend([classes, placed.map], to, None)
        return classes, RasterLabels(reference, classes.grid)
    if to is None and table is None:
        to = (
            placed.legend
            if labels.legend is None
            else read_legend(labels.legend, placed.legend, placed.where)
        )
    if table is not None and to is None and labels.legend is not None:
        to = read_legend(labels.legend, placed.legend, placed.where)
    found = find_crosswalk(classes.legend, classes.where, to, table, classes.whole_legend)
    return Translated(classes, found), placed
