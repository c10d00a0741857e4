"""A scene through a classifier's windows. They are fixed to the grid, so tiles leave no trace."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Window
from landloom.core.interfaces import PatchClassifier

_PACK_PX = 256
_KEPT_BYTES = 96 * 2**20
_VALUES_AT_ONCE = 2**22
_LEAST_WEIGHT = 0.03


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    sums: Array | None = None


class Scanner:
    """`read` gives a window's (feature, row, column) values, with NaN at the cells that are not valid."""

    def __init__(self, classifier: PatchClassifier, read: Callable[[Window], Array]) -> None:
        self._classifier, self._read = classifier, read
        self._size, self._step, self._dense, tapered, self._weighed = classifier.scan
        self._overlap = self._size - self._step
        self._pack = max(1, _PACK_PX // self._step) * self._step
        """Dense windows are run in square packs of this side, which neighbouring tiles share."""
        each = 4 * classifier.classes * (self._pack + self._overlap) ** 2
        self._slot = lru_cache(max(_KEPT_BYTES // each, 9))(lambda row, col: _Slot())
        from_edge = np.minimum(np.arange(self._size), np.arange(self._size)[::-1]) + 0.5
        ramp = (from_edge / np.clip(self._overlap, 1, self._size / 2)).clip(max=1) ** (2 * tapered)
        self._weights = np.outer(*[ramp.clip(min=_LEAST_WEIGHT).astype(np.float32)] * 2)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scanner, (self._classifier, self._read)

    @property
    def tile_size(self) -> int:
        """Small enough that even a small scene keeps all the workers busy."""
        return 2 * self._pack if self._dense else min(32 * self._step, _PACK_PX)

    def __call__(self, window: Window, wanted: Array) -> Array:
        """(class, row, column) probabilities of the wanted cells, which must be valid. The rest are NaN."""
        sums = (self._blended if self._dense else self._interpolated)(window, wanted)
        return sums / np.where(wanted, sums[-1] if self._weighed else sum(sums), np.float32(np.nan))

    def _blended(self, window: Window, wanted: Array) -> Array:
        sums, side = np.zeros((self._classifier.classes, *window.shape), np.float32), self._pack
        spans = (
            range(start // side, (stop - 1 + self._overlap) // side + 1) for start, stop in window.ranges
        )
        for row, col in product(*spans):
            reach = Window(
                row * side - self._overlap, col * side - self._overlap, *[side + self._overlap] * 2
            )
            part = reach.overlap(window)
            if not (part and wanted[part.within(window)].any()):
                continue
            slot = _Slot() if part == reach else self._slot(row, col)
            with slot.lock:
                if slot.sums is None:
                    slot.sums = self._run_pack(reach)
            if slot.sums.size:
                sums[part.within(window)] += slot.sums[part.within(reach)]
        return sums

    def _run_pack(self, reach: Window) -> Array:
        """A window's last `step` rows and columns are its own. It is run only if they hold a valid cell."""
        values, size, overlap = self._read(reach), self._size, self._overlap
        valid = ~np.isnan(values[0])
        corners = [
            (row, col)
            for row, col in product(range(0, self._pack, self._step), repeat=2)
            if valid[row + overlap : row + size, col + overlap : col + size].any()
        ]
        if not corners:
            return np.empty(0)
        sums = np.zeros((self._classifier.classes, *reach.shape), np.float32)
        count = max(1, _VALUES_AT_ONCE // (size**2 * max(len(values), len(sums))))
        for start in range(0, len(corners), count):
            parts = [
                np.s_[:, row : row + size, col : col + size] for row, col in corners[start : start + count]
            ]
            found = self._classifier.probabilities(np.stack([values[part] for part in parts]))
            for number, part in enumerate(parts):
                sums[part] += found[:, number] * self._weights
        return sums

    def _interpolated(self, window: Window, wanted: Array) -> Array:
        """Windows are centred on every `step`th cell, and the cells between take a weighted mean."""
        size, step = self._size, self._step
        rows, cols = (np.arange(start, stop) for start, stop in window.ranges)
        top, left = rows[0] // step, cols[0] // step
        needed = np.zeros((rows[-1] // step - top + 2, cols[-1] // step - left + 2), bool)
        down, across = np.nonzero(wanted)
        down, across = rows[down], cols[across]
        for below, beside in product((0, step - 1), repeat=2):
            needed[(down + below) // step - top, (across + beside) // step - left] = True
        nodes, (down, across) = (
            np.zeros((self._classifier.classes, *needed.shape), np.float32),
            np.nonzero(needed),
        )
        if len(down):
            centres = Window.around((down + top) * step, (across + left) * step)
            reach = Window(
                centres.row - size // 2, centres.col - size // 2, *(n + size - 1 for n in centres.shape)
            )
            views = np.lib.stride_tricks.sliding_window_view(self._read(reach), (size, size), (1, 2))
            patches = np.moveaxis(views[:, ::step, ::step], 0, 2)
            first, count = (
                (down.min(), across.min()),
                max(16, _VALUES_AT_ONCE // patches[0, 0].size // 64 * 64),
            )
            for start in range(0, len(down), count):
                row, col = down[start : start + count], across[start : start + count]
                nodes[:, row, col] = self._classifier.probabilities(patches[row - first[0], col - first[1]])
        near, share = rows // step - top, (rows % step / step).astype(np.float32)[:, None]
        nodes = nodes[:, near] * (1 - share) + nodes[:, near + 1] * share
        near, share = cols // step - left, (cols % step / step).astype(np.float32)
        return nodes[..., near] * (1 - share) + nodes[..., near + 1] * share
