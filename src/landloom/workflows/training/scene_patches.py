"""The ground round a scene's samples, kept on disk in small blocks, from which networks cut their patches."""

import math
import tempfile
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Window
from landloom.core.interfaces import PatchClassifier
from landloom.core.legend import NO_CLASS, recode
from landloom.mapping.scanning import Scanner
from landloom.mapping.tiles import TILE, Engine
from landloom.sources.area import Area
from landloom.sources.classes.labels import PlacedLabels, cells_within
from landloom.workflows.models.stack import Stack
from landloom.workflows.training.samples import Samples

_BLOCK = 32
_TILE_BLOCKS = 8


def on_disk(shape: tuple[int, ...], dtype: np.dtype | type) -> Array:
    """The system keeps as much of it in memory as there is room for, and removes it with the process."""
    with tempfile.TemporaryFile(prefix="landloom-") as file:
        return np.memmap(file, dtype, "w+", shape=shape).view(np.ndarray)


class _Blocks:
    def __init__(self, samples: Samples, reach: int) -> None:
        own, most = (
            np.unique(np.stack([samples.rows, samples.cols], axis=1) // _BLOCK, axis=0),
            math.ceil(reach / _BLOCK),
        )
        for axis in np.eye(2, dtype=int):
            own = np.unique(
                (own[:, None] + np.arange(-most, most + 1)[:, None] * axis).reshape(-1, 2), axis=0
            )
        self.numbers: dict[tuple[int, ...], int] = {
            (row, col): number for number, (row, col) in enumerate(own.tolist())
        }

    def tiles(self) -> list[Window]:
        """One round each knot of blocks."""
        knots: dict[tuple[int, int], list[Window]] = {}
        for row, col in self.numbers:
            block = Window(row * _BLOCK, col * _BLOCK, _BLOCK, _BLOCK)
            knots.setdefault((row // _TILE_BLOCKS, col // _TILE_BLOCKS), []).append(block)
        return [Window.enclosing(knot) for knot in knots.values()]

    def parts(self, window: Window) -> list[tuple[int, Window, Window]]:
        """The number and window of each block that it meets, and what they share."""
        spans = (range(start // _BLOCK, (stop - 1) // _BLOCK + 1) for start, stop in window.ranges)
        blocks = (
            (self.numbers.get(place), Window(place[0] * _BLOCK, place[1] * _BLOCK, _BLOCK, _BLOCK))
            for place in product(*spans)
        )
        return [
            (number, block, block.overlap(window) or block) for number, block in blocks if number is not None
        ]

    def write(self, store: Array, window: Window, values: Array) -> None:
        for number, block, part in self.parts(window):
            store[number][part.within(block)] = values[part.within(window)]

    def read(self, store: Array, windows: list[Window], fill: float) -> Array:
        found = np.full((len(windows), store.shape[1], *windows[0].shape), fill, store.dtype)
        for window, target in zip(windows, found, strict=True):
            for number, block, part in self.parts(window):
                target[part.within(window)] = store[number][part.within(block)]
        return found


@dataclass(frozen=True)
class ScenePatches:
    stack: Stack
    blocks: _Blocks
    features: Array
    labelling: Array
    """For each block: its cells' classes, and the sample that each goes with when samples are held out."""
    rows: Array
    cols: Array
    numbers: Array
    """Which of all the samples these are."""

    size = None

    @classmethod
    def gather(
        cls,
        stack: Stack,
        samples: Samples,
        labels: PlacedLabels,
        area: Area,
        reach: int,
        dense: bool,
        engine: Engine,
    ) -> "ScenePatches":
        blocks = _Blocks(samples, reach)
        features = on_disk((len(blocks.numbers), len(stack.names), _BLOCK, _BLOCK), np.float32)
        labelling = on_disk((len(blocks.numbers) if dense else 1, 2, _BLOCK, _BLOCK), np.int32)
        labeller = _Labeller(samples, labels, area) if dense else None

        def keep(window: Window) -> None:
            values = stack.picture(window)
            blocks.write(features, window, values)
            if labeller:
                blocks.write(labelling, window, labeller(window, ~np.isnan(values[0])))

        list(engine.run(keep, blocks.tiles(), "Cutting patches"))
        return cls(
            stack, blocks, features, labelling, samples.rows, samples.cols, np.arange(len(samples.rows))
        )

    def take(self, chosen: Array) -> "ScenePatches":
        return replace(self, numbers=self.numbers[chosen])

    @cached_property
    def _is_own(self) -> Array:
        """The last entry is for cells with no label."""
        return np.isin(np.arange(len(self.rows) + 1), self.numbers)

    def _windows(self, chosen: Array, size: int, shifts: Array) -> list[Window]:
        corners = np.stack([self.rows, self.cols], axis=1)[self.numbers[chosen]] + shifts - size // 2
        return [Window(row, col, size, size) for row, col in corners.tolist()]

    def values(self, chosen: Array, size: int, shifts: Array) -> Array:
        return self.blocks.read(self.features, self._windows(chosen, size, shifts), np.nan)

    def labels(self, chosen: Array, size: int, shifts: Array) -> Array:
        found = self.blocks.read(self.labelling, self._windows(chosen, size, shifts), NO_CLASS)
        return np.where(self._is_own[found[:, 1]], found[:, 0], NO_CLASS)

    def _squares(self, size: int) -> Array:
        return self.rows[self.numbers] // size << 32 | self.cols[self.numbers] // size

    def places(self, size: int) -> int:
        return len(np.unique(self._squares(size)))

    def classify(self, classifier: PatchClassifier, workers: int) -> Array:
        scanner, rows, cols = (
            Scanner(classifier, self.stack.picture),
            self.rows[self.numbers],
            self.cols[self.numbers],
        )
        squares = self._squares(TILE // 2)
        order = np.argsort(squares, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(squares[order])) + 1)

        def run(group: Array) -> Array:
            window = Window.around(rows[group], cols[group])
            cells, wanted = (rows[group] - window.row, cols[group] - window.col), np.zeros(window.shape, bool)
            wanted[cells] = True
            return scanner(window, wanted)[:, cells[0], cells[1]]

        found = np.empty((classifier.classes, len(rows)), np.float32)
        found[:, order] = np.concatenate(list(Engine(workers).run(run, groups, "Validating")), axis=1)
        return found


class _Labeller:
    """A labelled cell goes with a sample of its own polygon or, if there is none, with the nearest."""

    def __init__(self, samples: Samples, labels: PlacedLabels, area: Area) -> None:
        from scipy.spatial import KDTree

        self._labels, self._area = labels, area
        self._positions = np.array(
            [samples.legend.by_code.get(entry.code, NO_CLASS) for entry in labels.legend]
        )
        self._tree = KDTree(np.stack([samples.rows, samples.cols], axis=1))
        groups = samples.batch.groups
        self._groups, self._members = np.unique([-2] if groups is None else groups, return_index=True)

    def __call__(self, window: Window, valid: Array) -> Array:
        found = np.full((2, *window.shape), NO_CLASS, np.int32)
        if not (inside := window.overlap(self._area.grid.window)):
            return found
        cells = cells_within(self._labels, self._area, inside)
        cells = cells.take(cells.pick(valid, window))
        if not len(cells.rows):
            return found
        place = np.searchsorted(self._groups, cells.groups).clip(max=len(self._groups) - 1)
        owners, alone = self._members[place], self._groups[place] != cells.groups
        if alone.any():
            owners[alone] = self._tree.query(np.stack([cells.rows[alone], cells.cols[alone]], axis=1))[1]
        found[:, cells.rows - window.row, cells.cols - window.col] = (
            recode(cells.classes, self._positions),
            owners,
        )
        return found
