"""Labels and references in any form, as labelled cells of a grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from landloom.core.crosswalk import Crosswalk
from landloom.core.grid import Grid, Window
from landloom.core.legend import Legend
from landloom.core.settings import as_list
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.classes.cells import Cells
from landloom.sources.classes.classmap import Classes, ClassRaster
from landloom.sources.files import is_raster


class PlacedLabels(Protocol):
    where: str
    legend: Legend
    whole_legend: Legend
    footprints: list[Window]

    @property
    def extent(self) -> str: ...

    def cells(self, window: Window) -> Cells: ...

    def through(self, crosswalk: Crosswalk) -> "PlacedLabels": ...


def cells_within(labels: PlacedLabels, area: Area, window: Window) -> Cells:
    cells, inside = labels.cells(window), area.inside(window)
    return cells if inside.all() else cells.take(cells.pick(inside, window))


@dataclass(frozen=True)
class Labels:
    """Training labels, or the reference for an assessment.

    Args:
        path: Polygons or points in any vector format; a CSV or xlsx with coordinates or WKT; a class
            raster or a folder of its tiles; a GeoDataFrame, DataFrame or DataArray.
        field: The column of classes. It is found unaided when only one fits.
        legend: A built-in name, a table (`code,name,color,parent`), a QGIS `.qml`, or a `{code: name}` dict.
        ignore: Codes or names that mean "no label". Without this, 0 is a class like any other.
        crs: For a file that states none.
    """

    path: Any = None
    field: str | None = None
    legend: Any = None
    ignore: str | int | Sequence[str | int] | None = None
    crs: Any = None

    @classmethod
    def of(cls, labels: Any) -> "Labels":
        return labels if isinstance(labels, cls) else cls(labels)

    def place(self, grid: Grid, engine: Engine) -> PlacedLabels:
        if is_raster(self.path):
            raster = ClassRaster(self.path, self.crs)
            return RasterLabels(raster.classified(engine, grid, self.legend, as_list(self.ignore)), grid)
        from landloom.sources.classes.vector_labels import VectorLabels

        return VectorLabels(self, grid)


class RasterLabels:
    def __init__(self, classes: Classes, grid: Grid) -> None:
        self.map, self.where, self.legend, self._grid = classes, classes.where, classes.legend, grid
        self.whole_legend, self.footprints = classes.whole_legend, classes.footprints(grid)

    def through(self, crosswalk: Crosswalk) -> "RasterLabels":
        from landloom.sources.classes.maps import Translated

        return RasterLabels(Translated(self.map, crosswalk), self._grid)

    @property
    def extent(self) -> str:
        return self.map.grid.extent

    def cells(self, window: Window) -> Cells:
        classes = self.map.read(self._grid, window)
        labelled = classes >= 0
        rows, cols = np.nonzero(labelled)
        return Cells(rows + window.row, cols + window.col, classes[labelled], np.full(len(rows), -1))
