"""Geometries placed on a grid, and the cells that they cover."""

import threading

import numpy as np
import rasterio.features
import shapely
from affine import Affine
from rasterio.crs import CRS

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window, reproject, same_crs
from landloom.sources.vectors import Vectors

_NUDGE = (1.3e-7, 0.7e-7)
"""In cells. It keeps outlines off cell centres, where rounding would decide differently in each window."""
_RASTERIZING = threading.Lock()
"""rasterio changes the process's warning filters while it rasterises, which two threads must not do."""


class Shapes:
    """Single-part geometries in (column, row) coordinates, the largest first."""

    def __init__(self, vectors: Vectors, grid: Grid) -> None:
        crs = vectors.crs_for(grid)
        parts, owners = single_parts(vectors.geometries)
        if not same_crs(crs, grid.crs):
            # Long straight edges bend in another CRS.
            parts = shapely.segmentize(parts, 0.02 if CRS.from_user_input(crs).is_geographic else 2000)
        coordinates, part = shapely.get_coordinates(parts, return_index=True)
        x, y = reproject(coordinates[:, 0], coordinates[:, 1], crs, grid.crs)
        if CRS.from_user_input(grid.crs).is_geographic:
            # A grid may run past 180°. Each part moves as a whole, by the middle of its span.
            starts = np.flatnonzero(np.diff(part, prepend=-1))
            middles = (np.minimum.reduceat(x, starts) + np.maximum.reduceat(x, starts)) / 2
            centre = grid.to_world(np.array(grid.height / 2), np.array(grid.width / 2))[0]
            x = x + 360 * np.nan_to_num(np.round((centre - middles) / 360), posinf=0, neginf=0)[part]
        rows, cols = grid.to_cells(x, y, grid.crs)
        cells = np.nan_to_num(np.stack([cols, rows], axis=1), nan=-1e9, posinf=1e9, neginf=-1e9)
        parts = shapely.set_coordinates(parts.copy(), cells + _NUDGE)
        order = np.argsort(-shapely.area(parts), kind="stable")
        self.parts: Array = parts[order]
        self.owners: Array = owners[order]
        """The row of `vectors` that each part came from."""
        self._grid, self._index = grid, shapely.STRtree(self.parts)

    def boxes(self, numbers: Array | slice) -> list[Window]:
        bounds = np.floor(shapely.bounds(self.parts[numbers])).astype(np.int64).tolist()
        return [Window(top, left, bottom - top + 1, right - left + 1) for left, top, right, bottom in bounds]

    def footprints(self) -> list[Window]:
        return list(filter(None, (box.overlap(self._grid.window) for box in self.boxes(slice(None)))))

    def near(self, window: Window) -> Array:
        (top, bottom), (left, right) = window.ranges
        return np.sort(self._index.query(shapely.box(left, top, right, bottom)))

    def burn(self, numbers: Array, window: Window) -> Array:
        """Which of these parts covers each cell's centre: the last one given, or -1."""
        (top, bottom), (left, right) = window.ranges
        parts = self.parts[numbers]
        # Converting a long outline for GDAL costs more than cutting it down first.
        long = shapely.get_num_coordinates(parts) > 200
        parts[long] = shapely.clip_by_rect(parts[long], left - 2, top - 2, right + 2, bottom + 2)
        kept = ~shapely.is_empty(parts)
        burnt = np.full(window.shape, -1, np.int32)
        if kept.any():
            pairs = zip(parts[kept], numbers[kept].tolist(), strict=True)
            with _RASTERIZING:
                rasterio.features.rasterize(pairs, out=burnt, transform=Affine.translation(left, top))
        return burnt


def single_parts(geometries: Array) -> tuple[Array, Array]:
    geometries = geometries.copy()
    invalid = ~shapely.is_valid(geometries)
    geometries[invalid] = shapely.make_valid(geometries[invalid], method="structure", keep_collapsed=False)
    owners = np.arange(len(geometries))
    while (shapely.get_type_id(geometries) >= shapely.GeometryType.MULTIPOINT).any():
        geometries, index = shapely.get_parts(geometries, return_index=True)
        owners = owners[index]
    kept = ~shapely.is_empty(geometries)
    return geometries[kept], owners[kept]
