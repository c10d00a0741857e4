"""Smooth quantities over a grid, computed exactly at a few nodes and interpolated between them.

The nodes are fixed to the grid, not to the window, so a cell gets the same value in every window.
"""

from collections.abc import Callable

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import WGS84, Grid, Window

_MOST_SPACING_M = 4_000
"""Over this distance, map projections depart from a straight line by less than a metre."""
_MOST_STEP = 64


def interpolate(grid: Grid, rows: Array, cols: Array, exact: Callable[[Array, Array], Array]) -> Array:
    """`exact(rows, cols)`, with any leading axes, at every crossing of the given rows and columns."""
    step = int(np.clip(_MOST_SPACING_M / grid.cell_m, 1, _MOST_STEP))
    (row_nodes, above, down), (col_nodes, before, across) = (_bracket(axis, step) for axis in (rows, cols))
    nodes = exact(*np.meshgrid(row_nodes, col_nodes, indexing="ij"))
    with np.errstate(invalid="ignore"):
        lines = nodes[..., before] + np.diff(nodes)[..., before] * across
        values = np.diff(lines, axis=-2).take(above, axis=-2)
        values *= down[:, None]
        values += lines.take(above, axis=-2)
    return values


def _bracket(positions: Array, step: int) -> tuple[Array, Array, Array]:
    """The nodes that span the positions, and each position's node before it and way on to the next."""
    steps = (positions - 0.5) / step
    whole = np.floor(steps).astype(np.int64)
    return np.arange(whole.min(), whole.max() + 2) * step + 0.5, whole - whole.min(), steps - whole


def cell_hectares(grid: Grid, window: Window) -> Array:
    """The true area of each cell on the WGS 84 ellipsoid, in any CRS."""

    def exact(rows: Array, cols: Array) -> Array:
        falling = grid.to_space(rows + 0.5, cols + 0.5) - grid.to_space(rows - 0.5, cols - 0.5)
        rising = grid.to_space(rows - 0.5, cols + 0.5) - grid.to_space(rows + 0.5, cols - 0.5)
        return np.nan_to_num(np.linalg.norm(np.cross(falling, rising), axis=-1) / 2e4)

    rows, cols = (np.arange(*span) + 0.5 for span in window.ranges)
    return interpolate(grid, rows, cols, exact)


def cell_degrees(grid: Grid, window: Window) -> Array:
    """(2, row, column): the longitude and latitude of each cell's centre."""
    rows, cols = (np.arange(*span) + 0.5 for span in window.ranges)
    return interpolate(grid, rows, cols, lambda r, c: np.array(grid.to_world(r, c, WGS84)))
