"""Reading one grid's values on another.

GDAL's warper approximates its transform anew for each request, so its result depends on the window.
Here a cell's value follows from its position alone, and so a map is the same at any tile size.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from landloom.core import lattice
from landloom.core.arrays import Array, compiled
from landloom.core.grid import Grid, Window

Resampling = Literal["smooth", "classes", "any"]
"""Bilinear or the mean; nearest or the mode; nearest or the maximum. The second is for going coarser."""
_MOST_POINTS = 2**20
_TIE = 1e-6


def points_per_side(source: Grid, grid: Grid, reach: Window) -> int:
    """How finely to sample a cell of `grid` so as to meet every cell of `source` in it."""
    rows = reach.row + reach.height / 2 + np.array([0, 1, 0])
    cols = reach.col + reach.width / 2 + np.array([0, 0, 1])
    corners = np.array(source.to_cells(*grid.to_world(rows, cols), grid.crs))
    ratio = np.nan_to_num(np.linalg.norm(corners[:, 1:] - corners[:, :1], axis=0).max(), posinf=1)
    return 1 if ratio < 1.5 else min(math.ceil(ratio - 0.02), math.isqrt(_MOST_POINTS))


def resample(
    read: Callable[[Window], Array],
    source: Grid,
    grid: Grid,
    window: Window,
    how: Resampling,
    side: int,
    out: Array,
) -> None:
    """Fill (band, row, column) `out`, which starts as NaN, from `read` on windows of `source`."""
    if window.cells * side**2 > _MOST_POINTS:
        for half in _halves(window):
            resample(read, source, grid, half, how, side, out[half.within(window)])
        return
    rows, cols = ((np.arange(start * side, stop * side) + 0.5) / side for start, stop in window.ranges)
    positions = lattice.interpolate(
        grid, rows, cols, lambda r, c: np.array(source.to_cells(*grid.to_world(r, c), grid.crs)) + _TIE
    )
    top, bottom, left, right = _bounds(positions, source.height, source.width)
    if bottom < top:
        return
    needed = Window(top, left, bottom - top + 1, right - left + 1).padded(1).overlap(source.window)
    assert needed is not None
    values = read(needed)
    if how == "smooth" and side == 1:
        _bilinear(values, positions, needed.row, needed.col, out)
    else:
        _gather(values, positions, needed.row, needed.col, side, ("smooth", "classes", "any").index(how), out)


def _halves(window: Window) -> tuple[Window, Window]:
    row, col, height, width = window
    if height > width:
        return Window(row, col, height // 2, width), Window(
            row + height // 2, col, height - height // 2, width
        )
    return Window(row, col, height, width // 2), Window(row, col + width // 2, height, width - width // 2)


@compiled
def _bounds(positions: Array, height: int, width: int) -> tuple[int, int, int, int]:
    top, bottom, left, right = height, -1, width, -1
    for i in range(positions.shape[1]):
        for j in range(positions.shape[2]):
            y, x = positions[0, i, j], positions[1, i, j]
            if 0 <= y < height and 0 <= x < width:
                top, bottom, left, right = (
                    min(top, int(y)),
                    max(bottom, int(y)),
                    min(left, int(x)),
                    max(right, int(x)),
                )
    return top, bottom, left, right


@compiled
def _bilinear(values: Array, positions: Array, top: int, left: int, out: Array) -> None:
    """A cell is valid where the nearest source cell is. That one stands in for invalid neighbours."""
    bands, height, width = values.shape
    for i in range(out.shape[1]):
        for j in range(out.shape[2]):
            y, x = positions[0, i, j] - top, positions[1, i, j] - left
            if not (0 <= y < height and 0 <= x < width):
                continue
            row, col = int(y), int(x)
            dy, dx = y - row - 0.5, x - col - 0.5
            next_row = min(row + 1, height - 1) if dy > 0 else max(row - 1, 0)
            next_col = min(col + 1, width - 1) if dx > 0 else max(col - 1, 0)
            dy, dx = abs(dy), abs(dx)
            for b in range(bands):
                near = values[b, np.uint64(row), np.uint64(col)]
                beside = values[b, np.uint64(row), np.uint64(next_col)] - near
                below = values[b, np.uint64(next_row), np.uint64(col)] - near
                across = values[b, np.uint64(next_row), np.uint64(next_col)] - near
                shift = (beside if beside == beside else 0) * dx * (1 - dy)
                shift += (below if below == below else 0) * dy * (1 - dx)
                out[b, i, j] = near + shift + (across if across == across else 0) * dx * dy


@compiled
def _gather(values: Array, positions: Array, top: int, left: int, side: int, how: int, out: Array) -> None:
    """The mean (0), mode (1) or maximum (2) of each cell's points, if at least half of them are valid."""
    bands, height, width = values.shape
    found, counts = np.empty(side * side, values.dtype), np.empty(side * side, np.int64)
    for b in range(bands):
        for i in range(out.shape[1]):
            for j in range(out.shape[2]):
                valid, total, largest = 0, 0.0, -np.inf
                for p in range(i * side, (i + 1) * side):
                    for q in range(j * side, (j + 1) * side):
                        y, x = positions[0, p, q] - top, positions[1, p, q] - left
                        if 0 <= y < height and 0 <= x < width and not np.isnan(values[b, int(y), int(x)]):
                            found[valid] = values[b, int(y), int(x)]
                            total, largest = total + found[valid], max(largest, found[valid])
                            valid += 1
                if 2 * valid >= side * side:
                    out[b, i, j] = (
                        _mode(found, valid, counts) if how == 1 else largest if how else total / valid
                    )


@compiled
def _mode(found: Array, valid: int, counts: Array) -> float:
    """Ties go to the value that first reaches the count, which favours no class."""
    distinct = best = 0
    for n in range(valid):
        k = 0
        while k < distinct and found[k] != found[n]:
            k += 1
        if k == distinct:
            found[k], counts[k] = found[n], 0
            distinct += 1
        counts[k] += 1
        best = k if counts[k] > counts[best] else best
    return found[best]
