"""Rasters side by side, in any CRS and resolution, read as one."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window

if TYPE_CHECKING:
    from landloom.sources.resample import Resampling


class Piece(NamedTuple):
    grid: Grid
    read: Callable[[Window], Array]
    """(band, row, column) floats, NaN where not valid, for a window inside `grid`."""


class _Placed(NamedTuple):
    piece: Piece
    reach: Window
    offset: tuple[int, int] | None
    """Set if the piece's cells coincide with the grid's."""


class Mosaic:
    """Where pieces overlap, the first with a valid value wins."""

    def __init__(
        self, pieces: Sequence[Piece], bands: int, how: "Resampling", dtype: str = "float32"
    ) -> None:
        self._pieces, self._bands, self._how, self._dtype = pieces, bands, how, dtype
        self._placements: dict[Grid, tuple[list[_Placed], Array]] = {}

    def footprints(self, grid: Grid) -> list[Window]:
        return [placed.reach for placed in self._place(grid)[0]]

    def read(self, grid: Grid, window: Window) -> Array:
        placed, boxes = self._place(grid)
        (top, bottom), (left, right) = window.ranges
        met = (boxes[0] < bottom) & (boxes[1] > top) & (boxes[2] < right) & (boxes[3] > left)
        values = None
        for piece, reach, offset in (placed[number] for number in np.flatnonzero(met)):
            part = reach.overlap(window)
            assert part is not None
            found = (
                piece.read(part.shifted(-offset[0], -offset[1]))
                if offset
                else self._resampled(piece, reach, grid, part)
            )
            if values is None and part == window:
                values = found
            else:
                values = self._blank(window) if values is None else values
                target = values[part.within(window)]
                np.copyto(target, found, where=np.isnan(target))
        return self._blank(window) if values is None else values

    def _blank(self, window: Window) -> Array:
        return np.full((self._bands, *window.shape), np.nan, self._dtype)

    def _resampled(self, piece: Piece, reach: Window, grid: Grid, window: Window) -> Array:
        from landloom.sources.resample import points_per_side, resample

        values = self._blank(window)
        resample(
            piece.read, piece.grid, grid, window, self._how, points_per_side(piece.grid, grid, reach), values
        )
        return values

    def _place(self, grid: Grid) -> tuple[list[_Placed], Array]:
        if grid not in self._placements:
            # Halos read beyond the grid, so pieces are placed on a wider one.
            margin = 1024
            wider = grid.cut(grid.window.padded(margin))
            placed = []
            for piece in self._pieces:
                offset = piece.grid.offset_in(grid)
                if offset:
                    placed.append(_Placed(piece, piece.grid.window.shifted(*offset), offset))
                elif reach := piece.grid.reach_in(wider):
                    placed.append(_Placed(piece, reach.shifted(-margin, -margin), None))
            boxes = np.array([np.ravel(entry.reach.ranges) for entry in placed]).reshape(-1, 4).T
            self._placements[grid] = placed, boxes
        return self._placements[grid]


def enclosing_grid(grids: Sequence[Grid]) -> Grid:
    """The finest of the grids (in the commonest CRS, if several are as fine), extended over all of them."""
    smallest = min(grid.cell_m for grid in grids)
    finest = [grid for grid in grids if grid.cell_m < 1.05 * smallest]
    crs = Counter(grid.crs for grid in finest).most_common(1)[0][0]
    base = next(grid for grid in finest if grid.crs == crs)
    return base.cut(Window.enclosing(filter(None, (grid.footprint_in(base) for grid in grids))))
