"""A map of polygons, read like a class raster."""

import math

import numpy as np
import shapely

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window, grid_over, metric_crs, reproject
from landloom.core.legend import recode
from landloom.core.progress import note
from landloom.sources.classes.labels import Labels
from landloom.sources.classes.vector_labels import classify_rows, whole_legend
from landloom.sources.raster import Raster, crs_of
from landloom.sources.shapes import Shapes
from landloom.sources.vectors import read_vectors

_CELLS_ACROSS = 5
"""Of a small polygon: CORINE's 25 ha give its own 100 m."""
_MOST_SIDE = 20_000


class PolygonMap:
    """A cell has the class of the smallest polygon that covers its centre."""

    rasters: tuple[Raster, ...] = ()

    def __init__(self, labels: Labels, resolution: float | None = None) -> None:
        vectors = read_vectors(labels.path, labels.crs)
        self.where = vectors.where
        if (shapely.get_dimensions(vectors.geometries) < 2).any():
            raise InputError(f"{self.where} holds points or lines. A map is made of polygons.")
        self.legend, classes = classify_rows(vectors.attributes, labels, self.where)
        self.whole_legend = whole_legend(labels, self.legend)
        self._vectors, self._classes = vectors.take(classes >= 0), classes[classes >= 0]
        self._shapes: dict[Grid, Shapes] = {}
        own = crs_of(vectors.crs, None, self.where)
        crs = metric_crs(own, *shapely.total_bounds(vectors.geometries).reshape(2, 2).T)
        placed = shapely.transform(
            self._vectors.geometries, lambda x, y: reproject(x, y, own, crs), interleaved=False
        )
        x, y = shapely.total_bounds(placed).reshape(2, 2).T
        if resolution is None:
            small = math.sqrt(np.quantile(shapely.area(placed), 0.1)) / _CELLS_ACROSS
            resolution = _round_down(max(small, np.ptp(x) / _MOST_SIDE, np.ptp(y) / _MOST_SIDE))
            note(f"The polygons of {self.where} count as a map of {resolution:g} m cells.")
        self.grid = grid_over(x, y, crs, resolution)

    def _placed(self, grid: Grid) -> Shapes:
        if grid not in self._shapes:
            self._shapes[grid] = Shapes(self._vectors, grid)
        return self._shapes[grid]

    def footprints(self, grid: Grid) -> list[Window]:
        return self._placed(grid).footprints()

    def read(self, grid: Grid, window: Window) -> Array:
        shapes = self._placed(grid)
        return recode(shapes.burn(shapes.near(window), window), self._classes[shapes.owners])


def _round_down(metres: float) -> float:
    power = 10.0 ** math.floor(math.log10(metres))
    return max(step * power for step in (1, 2, 5) if step * power <= metres * 1.001)
