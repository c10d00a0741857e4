"""Small views of rasters of any size, for reports."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.mapping.tiles import TILE, Engine, tiles

_MOST_PX = 1000
_DETAIL_PX = 480


class View(NamedTuple):
    window: Window
    step: int
    caption: str

    @property
    def shape(self) -> tuple[int, int]:
        return math.ceil(self.window.height / self.step), math.ceil(self.window.width / self.step)


class Previews:
    """Every so-manyth cell of the covered ground and, if that loses much, a detail at full resolution."""

    def __init__(self, grid: Grid, covered: Sequence[Window]) -> None:
        self.grid = grid
        self.views: list[View] = []
        self._windows = tiles(grid, covered)
        if self._windows:
            self._choose_views()

    def _choose_views(self) -> None:
        whole, caption = Window.enclosing(self._windows), "The whole area."
        if sum(window.cells for window in self._windows) < whole.cells / 10:
            self._windows = _largest_cluster(self._windows)
            whole, caption = Window.enclosing(self._windows), "The largest of several separate areas."
        step = math.ceil(max(whole.shape) / _MOST_PX)
        self.views.append(View(whole, step, caption))
        if step > 2:
            middle = min(self._windows, key=lambda window: math.dist(_centre(window), _centre(whole)))
            detail = Window(*_centre(middle), 0, 0).padded(_DETAIL_PX // 2).overlap(whole)
            self.views.append(View(detail or middle, 1, "A detail near the middle, cell for cell."))

    def blank(self, fill: float, *bands: int) -> list[Array]:
        return [np.full((*bands, *view.shape), fill, type(fill)) for view in self.views]

    def add(self, pictures: list[Array], window: Window, values: Array) -> None:
        for (shown, step, _), picture in zip(self.views, pictures, strict=True):
            if part := window.overlap(shown):
                row, col = (
                    math.ceil(offset / step) for offset in (part.row - shown.row, part.col - shown.col)
                )
                first_row, first_col = shown.row + row * step - part.row, shown.col + col * step - part.col
                thinned = values[part.within(window)][..., first_row::step, first_col::step]
                picture[..., row : row + thinned.shape[-2], col : col + thinned.shape[-1]] = thinned

    def of(self, read: Callable[[Window], Array], engine: Engine, fill: float, *bands: int) -> list[Array]:
        pictures = self.blank(fill, *bands)
        for window, values in zip(self._windows, engine.run(read, self._windows, "Drawing"), strict=True):
            self.add(pictures, window, values)
        return pictures


def _centre(window: Window) -> tuple[int, int]:
    return window.row + window.height // 2, window.col + window.width // 2


def _largest_cluster(windows: Iterable[Window]) -> list[Window]:
    left = {(window.row // TILE, window.col // TILE): window for window in windows}
    clusters = []
    while left:
        cluster = [left.popitem()]
        for (row, col), _ in cluster:
            beside = ((row + down, col + across) for down in (-1, 0, 1) for across in (-1, 0, 1))
            cluster += [(place, left.pop(place)) for place in beside if place in left]
        clusters.append([window for _, window in cluster])
    return max(clusters, key=lambda cluster: sum(window.cells for window in cluster))
