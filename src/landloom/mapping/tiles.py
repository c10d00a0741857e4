"""The tile engine: split a grid into windows and run a `window -> result` function over them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from landloom.core import limits
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.progress import track
from landloom.mapping import cluster
from landloom.mapping.journal import Journal

TILE = 512
_TILE_VALUES = 2**25
Job = TypeVar("Job")
Result = TypeVar("Result")


def tiles(
    grid: Grid, *coverages: Iterable[Window], size: int = TILE, width: int | None = None
) -> list[Window]:
    """The tiles, row by row, that every coverage touches, each cut down to where all of them may be.

    Ground between scattered footprints costs nothing.
    """
    limits.check(
        "Cells in the grid",
        grid.window.cells,
        limits.GRID_CELLS,
        "Use a smaller area or a coarser --resolution.",
    )
    first, *others = (
        _by_tile(coverage, grid, size, width or size) for coverage in coverages or ([grid.window],)
    )
    for other in others:
        shared = ((place, first[place].overlap(other[place])) for place in first.keys() & other.keys())
        first = {place: part for place, part in shared if part}
    return [first[place] for place in sorted(first)]


def _by_tile(
    footprints: Iterable[Window], grid: Grid, height: int, width: int
) -> dict[tuple[int, int], Window]:
    parts: dict[tuple[int, int], list[Window]] = {}
    for footprint in filter(None, (footprint.overlap(grid.window) for footprint in footprints)):
        (top, bottom), (left, right) = footprint.ranges
        for row in range(top - top % height, bottom, height):
            for col in range(left - left % width, right, width):
                if part := footprint.overlap(Window(row, col, height, width)):
                    parts.setdefault((row, col), []).append(part)
    return {place: found[0] if len(found) == 1 else Window.enclosing(found) for place, found in parts.items()}


@dataclass(frozen=True)
class Engine:
    """How work is run. Results never depend on it."""

    workers: int
    tile_size: int | None = None
    scheduler: str | None = None
    journal: Journal | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls, workers: int | None = None, tile_size: int | None = None, scheduler: str | None = None
    ) -> "Engine":
        if workers is not None and workers < 1:
            raise InputError(f"--workers is {workers}; it must be at least 1.")
        if tile_size is not None and not 1 <= tile_size <= limits.TILE_PX:
            raise InputError(f"--tile-size is {tile_size}; it must be between 1 and {limits.TILE_PX}.")
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        if scheduler is not None:
            cluster.connect(scheduler).close()
        return cls(workers or cores, tile_size, scheduler)

    def __reduce__(self) -> tuple[type["Engine"], tuple[int]]:
        """A cluster's worker has one thread for each tile."""
        return Engine, (1,)

    def tiles(
        self, grid: Grid, *coverages: Iterable[Window], layers: int = 1, strip_halo: int | None = None
    ) -> list[Window]:
        """Tiles of the user's size, else of one that keeps a tile of that many layers near 100 MB.

        With `strip_halo`, whole rows instead, unless that halo would be most of the work.
        """
        if self.tile_size:
            return tiles(grid, *coverages, size=self.tile_size)
        size = next((size for size in (TILE, 256, 128) if size**2 * layers <= _TILE_VALUES), 64)
        rows = _TILE_VALUES // (layers * grid.width)
        if size < TILE and strip_halo is not None and rows > strip_halo:
            return tiles(grid, *coverages, size=rows, width=grid.width)
        return tiles(grid, *coverages, size=size)

    def run(self, work: Callable[[Job], Result], jobs: Sequence[Job], label: str = "") -> Iterator[Result]:
        """Yield the results in order. Only a few are held at once, however many jobs there are."""
        return track(self._threaded(work, jobs), len(jobs), label)

    def spread(self, work: Callable[[Job], Result], jobs: Sequence[Job], label: str) -> Iterator[Result]:
        """As `run`, for the bulk of a job: on the cluster and through the journal, if there are such.

        `work` must be picklable and change nothing; its results must be plain data.
        """
        run = self._clustered if self.scheduler else self._threaded
        return track(
            self.journal.results(run, work, jobs) if self.journal else run(work, jobs), len(jobs), label
        )

    def _threaded(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        executor = ThreadPoolExecutor(self.workers)
        try:
            yield from _in_order(lambda job: executor.submit(work, job), jobs, 2 * self.workers)
        finally:
            executor.shutdown(cancel_futures=True)

    def _clustered(self, work: Callable[[Job], Result], jobs: Sequence[Job]) -> Iterator[Result]:
        assert self.scheduler is not None
        with cluster.submitting(self.scheduler, work) as (submit, threads):
            yield from _in_order(submit, jobs, 4 * threads + 4)


def _in_order(submit: Callable[[Job], "Future[Result]"], jobs: Sequence[Job], ahead: int) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    for job in jobs:
        pending.append(submit(job))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
