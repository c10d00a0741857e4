"""The tile engine: split a grid into windows and run a `window -> result` function over them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from landloom.core import limits
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.progress import track

TILE = 512
Job = TypeVar("Job")
Result = TypeVar("Result")


def tiles(grid: Grid, *coverages: Iterable[Window], size: int = TILE) -> list[Window]:
    """The tiles, row by row, that every coverage touches, each cut down to where all of them may be.

    Ground between scattered footprints costs nothing.
    """
    limits.check(
        "Cells in the grid",
        grid.window.cells,
        limits.GRID_CELLS,
        "Use a smaller area or a coarser --resolution.",
    )
    first, *others = (_by_tile(coverage, grid, size) for coverage in coverages or ([grid.window],))
    for other in others:
        shared = ((place, first[place].overlap(other[place])) for place in first.keys() & other.keys())
        first = {place: part for place, part in shared if part}
    return [first[place] for place in sorted(first)]


def _by_tile(footprints: Iterable[Window], grid: Grid, size: int) -> dict[tuple[int, int], Window]:
    parts: dict[tuple[int, int], list[Window]] = {}
    for footprint in filter(None, (footprint.overlap(grid.window) for footprint in footprints)):
        (top, bottom), (left, right) = footprint.ranges
        for row in range(top - top % size, bottom, size):
            for col in range(left - left % size, right, size):
                if part := footprint.overlap(Window(row, col, size, size)):
                    parts.setdefault((row, col), []).append(part)
    return {place: found[0] if len(found) == 1 else Window.enclosing(found) for place, found in parts.items()}


@dataclass(frozen=True)
class Engine:
    """How work is run. Results never depend on it."""

    workers: int
    tile_size: int | None = None

    @classmethod
    def of(cls, workers: int | None = None, tile_size: int | None = None) -> "Engine":
        if workers is not None and workers < 1:
            raise InputError(f"--workers is {workers}; it must be at least 1.")
        if tile_size is not None and not 1 <= tile_size <= limits.TILE_PX:
            raise InputError(f"--tile-size is {tile_size}; it must be between 1 and {limits.TILE_PX}.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return cls(workers or cores, tile_size)

    def tiles(self, grid: Grid, *coverages: Iterable[Window], layers: int = 1) -> list[Window]:
        """Tiles of the user's size, else of one that keeps a tile of that many layers near 100 MB."""
        size = self.tile_size or next((size for size in (TILE, 256, 128) if size**2 * layers <= 2**25), 64)
        return tiles(grid, *coverages, size=size)

    def run(self, work: Callable[[Job], Result], jobs: Sequence[Job], label: str = "") -> Iterator[Result]:
        """Yield the results in order. Only a few are held at once, however many jobs there are."""
        return track(self._results(work, jobs), len(jobs), label)

    def _results(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        pending: deque[Future[Result]] = deque()
        executor = ThreadPoolExecutor(self.workers)
        try:
            for job in jobs:
                pending.append(executor.submit(work, job))
                if len(pending) > 2 * self.workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            executor.shutdown(cancel_futures=True)
