"""Sums over moving windows, from tables of running totals.

The values are whole numbers and the totals stay below 2^53, so float64 holds every sum exactly, and
a window's sum does not depend on where the tile began.
"""

import numpy as np

from landloom.core.arrays import Array, compiled


@compiled
def running_totals(values: Array, power: int, totals: Array) -> None:
    """`totals[i, j]` becomes the sum of `values[:i, :j]`, or of their squares."""
    totals[0] = 0
    for i in range(values.shape[0]):
        row, above, here = values[i], totals[i, 1:], totals[i + 1, 1:]
        totals[i + 1, 0] = along = np.int64(0)
        for j in range(len(row)):
            value = np.int64(row[j])
            along += value * value if power == 2 else value
            here[j] = above[j] + along


@compiled
def window_sums(totals: Array, top: int, left: int, height: int, width: int, sums: Array) -> None:
    """The sums of a row of windows, of which the first starts at (top, left)."""
    upper, lower = totals[top, left:], totals[top + height, left:]
    upper_right, lower_right = upper[width:], lower[width:]
    for j in range(len(sums)):
        sums[j] = (lower_right[j] - upper_right[j]) - (lower[j] - upper[j])
