"""Maps of several dates in one legend, on one grid, read as transitions."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Window
from landloom.core.legend import NO_CLASS, Legend, recode, unite
from landloom.core.progress import note
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area, disjoint
from landloom.sources.classes.classmap import Classes
from landloom.sources.mosaic import Mosaic

Item = TypeVar("Item")
TRANSLATE = (
    "Give each map's legend with --from, or a --crosswalk; or use `landloom translate` first. If they do"
    " share one, say so with --legend."
)
_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)(?:-?(0[1-9]|1[0-2])-?([0-3]\d))?(?!\d)")


def name_dates(files: Sequence[str]) -> tuple[list[str], list[float] | None]:
    """Short names for the maps and, if each file's name gives its own date, the years."""
    stems = [Path(file).stem for file in files]
    found = [list(_DATE.finditer(stem)) for stem in stems]
    for position in range(min(map(len, found))):
        dates = [matches[position] for matches in found]
        if len({date[0] for date in dates}) == len(files):
            years = [
                int(date[1]) + (int(date[2] or 1) - 1) / 12 + (int(date[3] or 1) - 1) / 365.25
                for date in dates
            ]
            if years == sorted(years):
                return [date[0] for date in dates], years
            note(
                f"The file names give the dates {listing(date[0] for date in dates)}. They are taken in that"
                " order, the first as the earliest."
            )
            break
    return (
        stems if len(set(stems)) == len(stems) else [f"map {number}" for number in range(1, len(files) + 1)]
    ), None


def common_legend(maps: Sequence[Classes], vouched: bool) -> tuple[Legend, list[Array]]:
    united, positions = unite([one.legend for one in maps], [one.where for one in maps], vouched)
    for other, own in zip(maps[1:], positions[1:], strict=True):
        shared = np.intersect1d(positions[0], own)
        if (
            not vouched
            and maps[0].legend.named
            and other.legend.named
            and 2 * len(shared) < min(len(own), len(positions[0]))
        ):
            raise InputError(
                f"{maps[0].where} and {other.where} are in different legends: they share only"
                f" {listing(united[k].label for k in shared)}. {TRANSLATE}"
            )
    order = np.argsort(united.codes)
    return united.subset(order), [np.argsort(order)[own] for own in positions]


class Dates:
    """The maps, and the rules by which change between two of them is doubted."""

    def __init__(
        self,
        maps: Sequence[Classes],
        vouched: bool,
        study: Area,
        confidences: Sequence[Mosaic],
        least_confidence: float,
        min_area: Any,
        scratch: Path,
        engine: Engine,
    ) -> None:
        self.maps, self.study, self.engine = maps, study, engine
        self.legend, self._positions = common_legend(maps, vouched)
        self._confidences, self._least_confidence, self._min_area, self._scratch = (
            confidences,
            least_confidence,
            min_area,
            scratch,
        )

    def windows(self, first: int, last: int) -> list[Window]:
        grid, before, after = self.study.grid, self.maps[first], self.maps[last]
        if not (
            found := self.engine.tiles(
                grid, self.study.footprints, before.footprints(grid), after.footprints(grid)
            )
        ):
            raise disjoint(after.where, after.grid.extent, f"{before.where}, within the area,", before.grid)
        return found

    def read(self, date: int, window: Window) -> Array:
        return recode(self.maps[date].read(self.study.grid, window), self._positions[date])

    def each(
        self, first: int, last: int, work: Callable[[Window, Array, Array, Array], Item]
    ) -> Iterator[Item]:
        """`work(window, before, after, doubted)` over the ground of both dates. Doubted change is undone."""

        def compare(window: Window, kept: Array | None = None) -> tuple[Array, Array, Array]:
            before, after = self.read(first, window), self.read(last, window)
            outside = (before < 0) | (after < 0) | ~self.study.inside(window)
            before[outside] = after[outside] = NO_CLASS
            doubted = np.zeros(window.shape, bool) if kept is None else kept < 0
            for confidence in (self._confidences[date] for date in (first, last) if self._confidences):
                doubted |= confidence.read(self.study.grid, window)[0] < self._least_confidence
            doubted &= before != after
            np.copyto(after, before, where=doubted)
            return before, after, doubted

        windows = self.windows(first, last)
        if self._min_area is None:
            yield from self.engine.spread(lambda window: work(window, *compare(window)), windows, "Comparing")
            return
        from landloom.mapping.sieve import sieve

        def changes(window: Window) -> tuple[Window, Array]:
            before, after, _ = compare(window)
            return window, np.where(before != after, before * len(self.legend) + after, NO_CLASS)

        for window, kept in sieve(
            self.engine.spread(changes, windows, "Comparing"),
            self.study.grid,
            self._min_area,
            self._scratch,
            self.engine,
            erase=True,
        ):
            yield work(window, *compare(window, kept))
