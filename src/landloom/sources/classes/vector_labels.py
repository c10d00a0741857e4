"""Polygons, lines and points as labelled cells."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import shapely

from landloom.core.arrays import Array
from landloom.core.crosswalk import Crosswalk
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.legend import Legend, recode
from landloom.core.settings import as_list
from landloom.sources.classes.cells import Cells
from landloom.sources.classes.fields import holds_codes, read_classes
from landloom.sources.classes.legends import read_legend
from landloom.sources.shapes import Shapes
from landloom.sources.vectors import read_vectors

if TYPE_CHECKING:
    from landloom.sources.classes.labels import Labels


def classify_rows(table: pd.DataFrame, labels: "Labels", where: str) -> tuple[Legend, Array]:
    """The legend of a table's labels, in the user's own legend if there is one, and each row's class."""
    legend, classes = read_classes(table, labels.field, as_list(labels.ignore), where)
    if labels.legend is not None:
        given = read_legend(labels.legend, legend, where)
        used, positions = np.unique(
            given.look_up(legend, where, renames=holds_codes(table, labels.field)), return_inverse=True
        )
        legend, classes = given.subset(used), recode(classes, positions)
    if not (classes >= 0).any():
        raise InputError(f"{where} has no labelled rows left. Check --field and --ignore.")
    return legend, classes


def whole_legend(labels: "Labels", held: Legend) -> Legend:
    return held if labels.legend is None else read_legend(labels.legend, held)


def count_classes(legend: Legend, classes: Array) -> list[dict[str, Any]]:
    return [
        {"code": c.code, "name": c.label, "color": c.color, "rows": int((classes == k).sum())}
        for k, c in enumerate(legend)
    ]


class VectorLabels:
    """A polygon labels the cells whose centres it covers, or the cell that it lies in if it covers none."""

    def __init__(self, labels: "Labels", grid: Grid, crosswalk: Crosswalk | None = None) -> None:
        self._given = labels, grid
        vectors = read_vectors(labels.path, labels.crs)
        self.where, self.table = vectors.where, vectors.attributes
        """The table has every row, labelled or not."""
        self.legend, classes = classify_rows(vectors.attributes, labels, self.where)
        self.whole_legend = whole_legend(labels, self.legend)
        if crosswalk:
            self.legend, positions = crosswalk.narrowed()
            classes = recode(classes, positions)
        self.vectors, self.classes = vectors.take(classes >= 0), classes[classes >= 0]
        self._shapes = Shapes(self.vectors, grid)
        self.footprints = self._shapes.footprints()
        parts = self._shapes.parts
        self._part_classes = self.classes[self._shapes.owners]
        self._part_rows = self.vectors.attributes.index.to_numpy(np.int64)[self._shapes.owners]
        self._is_point = (shapely.get_dimensions(parts) == 0) | _between_centres(parts)
        self._anchors = np.floor(shapely.get_coordinates(shapely.point_on_surface(parts))).astype(np.int64)

    def through(self, crosswalk: Crosswalk) -> "VectorLabels":
        return VectorLabels(*self._given, crosswalk)

    @property
    def extent(self) -> str:
        return self.vectors.extent

    def cells(self, window: Window) -> Cells:
        near = self._shapes.near(window)
        points = near[self._is_point[near]]
        cols, rows = self._anchors[points].T
        (top, bottom), (left, right) = window.ranges
        inside = (rows >= top) & (rows < bottom) & (cols >= left) & (cols < right)
        rows, cols, parts, contested = rows[inside], cols[inside], points[inside], 0
        if len(outlines := near[~self._is_point[near]]):
            burnt, contested = self._burn(outlines, window)
            covered = np.nonzero(burnt >= 0)
            rows, cols = np.append(rows, covered[0] + top), np.append(cols, covered[1] + left)
            parts = np.append(parts, burnt[covered])
        return Cells(rows, cols, self._part_classes[parts], self._part_rows[parts], contested)

    def _burn(self, outlines: Array, window: Window) -> tuple[Array, int]:
        """A shape inside a larger one wins, as a lake in a forest does. Other overlaps label nothing."""
        smallest = self._shapes.burn(outlines, window)
        if len(np.unique(self._part_classes[outlines])) == 1:
            return smallest, 0
        largest = self._shapes.burn(outlines[::-1], window)
        differ = self._part_classes[smallest] != self._part_classes[largest]
        pairs, which = np.unique([smallest[differ], largest[differ]], axis=1, return_inverse=True)
        inner, outer = self._shapes.parts[pairs]
        nested = shapely.covers(outer, inner) & ~shapely.covers(inner, outer)
        contested = ~nested[which.ravel()]
        smallest[differ] = np.where(contested, -1, smallest[differ])
        return smallest, int(contested.sum())


def _between_centres(parts: Array) -> Array:
    """Which polygons cover no cell's centre. Only small ones can."""
    left, top, right, bottom = shapely.bounds(parts).T
    missed = (shapely.get_dimensions(parts) == 2) & (right - left < 3) & (bottom - top < 3)
    for row, col in np.ndindex(3, 3):
        x, y = np.ceil(left[missed] - 0.5) + 0.5 + col, np.ceil(top[missed] - 0.5) + 0.5 + row
        missed[missed] = ~shapely.contains_xy(parts[missed], x, y)
    return missed
