"""An existing map: as classes in its own legend or another, and as each class's share of every cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from affine import Affine

from landloom.core import builtin
from landloom.core.arrays import Array
from landloom.core.crosswalk import Crosswalk
from landloom.core.errors import listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.legend import NO_CLASS, Legend, recode, unite
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.classes.classmap import Classes, ClassRaster
from landloom.sources.classes.labels import Labels
from landloom.sources.files import is_raster
from landloom.sources.mosaic import Mosaic, Piece
from landloom.sources.raster import Raster

_MOST_POINTS = 2**20
_MOST_SIDE = 64


@dataclass(frozen=True)
class Map:
    """A land-cover map, to learn from, to translate or to compare.

    Args:
        path: A class raster, a folder of its tiles, or polygons.
        name: Tells this source from others in the same model. A built-in legend's name selects that legend.
        legend: What its codes mean, as for `Labels`.
        nodata: Codes that mean "no data", beside any that the file states.
        crs: For a file that states none.
        field: The polygons' column of classes, if several fit.
    """

    path: Any
    name: str | None = None
    legend: Any = None
    nodata: str | int | Sequence[str | int] | None = None
    crs: Any = None
    field: str | None = None

    @classmethod
    def of(cls, given: Any, **unless_given: Any) -> "Map":
        own = given if isinstance(given, cls) else cls(given)
        return replace(
            own, **{key: value for key, value in unless_given.items() if getattr(own, key) is None}
        )

    def with_named_legend(self) -> "Map":
        return (
            replace(self, legend=self.name) if self.legend is None and builtin.is_builtin(self.name) else self
        )

    def classes(self, engine: Engine, resolution: float | None = None) -> Classes:
        """`resolution` is for polygons."""
        legend = self.with_named_legend().legend
        if is_raster(self.path):
            return ClassRaster(self.path, self.crs).classified(engine, None, legend, as_list(self.nodata))
        from landloom.sources.classes.polygon_map import PolygonMap

        return PolygonMap(Labels(self.path, self.field, legend, self.nodata, self.crs), resolution)

    def open(self, engine: Engine, trained: Legend | None = None) -> "MapSource":
        """With a model's legend, the layers are that legend's classes."""
        source = MapSource.of(self.classes(engine), trained)
        if unseen := [entry.label for entry in source.unseen]:
            note(
                f"The model has never seen {listing(unseen)} of {source.where}, and learns nothing from them."
            )
        return source


@dataclass(frozen=True)
class MapSource:
    classes: Classes
    legend: Legend
    layer_of: Array
    """For each of the file's classes. It is past the last layer for those that have none."""

    steps = 1

    @classmethod
    def of(cls, classes: Classes, trained: Legend | None = None) -> "MapSource":
        if trained is None:
            return cls(classes, classes.legend, np.arange(len(classes.legend)))
        return cls(
            classes, trained, unite([trained, classes.legend], ["The model's map", classes.where])[1][1]
        )

    @property
    def unseen(self) -> Legend:
        return self.classes.legend.subset(np.flatnonzero(self.layer_of >= self.depth))

    @property
    def where(self) -> str:
        return self.classes.where

    @property
    def bands(self) -> list[Band]:
        return [Band(entry.label) for entry in self.legend]

    @property
    def depth(self) -> int:
        return len(self.legend)

    @property
    def grid(self) -> Grid:
        return self.classes.grid

    @property
    def rasters(self) -> Sequence[Raster]:
        return self.classes.rasters

    def footprints(self, grid: Grid) -> list[Window]:
        return self.classes.footprints(grid)

    def points_per_side(self, grid: Grid) -> int:
        """Cells of another size, or askew, are met at several points."""
        ratio = grid.cell_m / self.grid.cell_m
        return (
            1
            if ratio < 1.2
            else min(round(ratio) if abs(ratio - round(ratio)) < 0.02 else int(ratio) + 1, _MOST_SIDE)
        )

    def read(self, grid: Grid, window: Window) -> Array:
        """A cell that is at least half mapped has shares; they are counted at points spread over it."""
        side = self.points_per_side(grid)
        fine = replace(
            grid,
            transform=grid.transform @ Affine.scale(1 / side),
            height=grid.height * side,
            width=grid.width * side,
        )
        # The last two slots are for other classes and for nodata.
        slots = np.append(np.minimum(self.layer_of, self.depth), self.depth + 1)
        shares, whole = np.empty((self.depth, *window.shape), np.float32), Window(0, 0, *window.shape)
        for part in tiles(grid.cut(window), size=min(int(_MOST_POINTS**0.5) // side, 256)):
            points = Window(*(side * n for n in part.shifted(window.row, window.col)))
            cells = np.arange(part.cells).reshape(part.shape).repeat(side, 0).repeat(side, 1)
            places = slots[self.classes.read(fine, points)] * part.cells + cells
            counts = np.bincount(places.ravel(), minlength=(self.depth + 2) * part.cells).reshape(
                -1, *part.shape
            )
            mapped = (side * side - counts[-1]).astype(np.float32)
            mapped[2 * mapped < side * side] = np.nan
            np.divide(counts[:-2], mapped, shares[part.within(whole)], dtype=np.float32)
        return shares


class Translated:
    """A map through a class table. Going coarser, the majority is taken after the classes are merged."""

    def __init__(self, classes: Classes, crosswalk: Crosswalk) -> None:
        self.where, self.grid, self.rasters = classes.where, classes.grid, classes.rasters
        self._classes, self.whole_legend = classes, crosswalk.target
        self.legend, self._positions = crosswalk.narrowed()
        self._mosaic = Mosaic([Piece(self.grid, self._own_cells)], 1, "classes")

    def _own_cells(self, window: Window) -> Array:
        classes = self.read(self.grid, window)[None]
        return np.where(classes < 0, np.nan, classes).astype(np.float32)

    def footprints(self, grid: Grid) -> list[Window]:
        return self._classes.footprints(grid)

    def read(self, grid: Grid, window: Window) -> Array:
        if grid.cell_m < 1.2 * self.grid.cell_m:
            return recode(self._classes.read(grid, window), self._positions)
        return np.nan_to_num(self._mosaic.read(grid, window)[0], nan=NO_CLASS).astype(np.int32)
