"""An existing map as evidence: each class's share of every cell."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from affine import Affine

from landloom.core.arrays import Array
from landloom.core.errors import listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.legend import Legend, unite
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.classmap import ClassMap, ClassRaster
from landloom.sources.raster import Raster

_MOST_POINTS = 2**20
_MOST_SIDE = 64


@dataclass(frozen=True)
class Map:
    """A land-cover map, to learn from beside imagery or alone.

    Args:
        path: A class raster, or a folder of its tiles.
        name: Tells this source from others in the same model.
        legend: What its codes mean, as for `Labels`.
        nodata: Codes that mean "no data", beside any that the file states.
        crs: For a file that states none.
    """

    path: Any
    name: str | None = None
    legend: Any = None
    nodata: str | int | Sequence[str | int] | None = None
    crs: Any = None

    def open(self, engine: Engine, trained: Legend | None = None) -> "MapSource":
        """With a model's legend, the layers are that legend's classes."""
        raster = ClassRaster(self.path, self.crs)
        classes = raster.classified(engine, legend=self.legend, ignore=as_list(self.nodata))
        if trained is None:
            return MapSource(classes, classes.legend, np.arange(len(classes.legend)))
        united, (_, positions) = unite([trained, classes.legend], ["The model's map", raster.where])
        if unseen := [entry.label for entry in united.classes[len(trained) :]]:
            note(
                f"The model has never seen {listing(unseen)} of {raster.where}, and learns nothing from them."
            )
        return MapSource(classes, trained, positions)


@dataclass(frozen=True)
class MapSource:
    classes: ClassMap
    legend: Legend
    layer_of: Array
    """For each of the file's classes. It is past the last layer for those that have none."""

    steps = 1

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
    def rasters(self) -> list[Raster]:
        return self.classes.raster.rasters

    def footprints(self, grid: Grid) -> list[Window]:
        return self.classes.footprints(grid)

    def read(self, grid: Grid, window: Window) -> Array:
        """A cell that is at least half mapped has shares; they are counted at points spread over it."""
        side = min(max(round(grid.cell_m / self.grid.cell_m), 1), _MOST_SIDE)
        fine = replace(
            grid,
            transform=grid.transform @ Affine.scale(1 / side),
            height=grid.height * side,
            width=grid.width * side,
        )
        # The last two slots are for other classes and for nodata.
        slots = np.append(np.minimum(self.layer_of, self.depth), self.depth + 1)
        shares, whole = np.empty((self.depth, *window.shape), np.float32), Window(0, 0, *window.shape)
        for part in tiles(grid.cut(window), size=int(_MOST_POINTS**0.5) // side):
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
