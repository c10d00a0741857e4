"""The study area: polygons, or a raster's valid cells."""

from functools import partial
from typing import Any

import numpy as np
from rasterio.warp import transform_bounds

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import WGS84, Grid, Window
from landloom.core.progress import note
from landloom.sources.files import describe, is_raster, open_rasters
from landloom.sources.mosaic import Mosaic, Piece, enclosing_grid
from landloom.sources.raster import Raster, crs_of


class Area:
    """A part of one grid. This base is the whole of it."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        self.footprints = [grid.window]

    def inside(self, window: Window) -> Array:
        return np.ones(window.shape, bool)


class _PolygonArea(Area):
    def __init__(self, grid: Grid, source: Any, crs: Any) -> None:
        import shapely

        from landloom.sources.shapes import Shapes
        from landloom.sources.vectors import read_vectors

        vectors = read_vectors(source, crs)
        if (shapely.get_dimensions(vectors.geometries) < 2).any():
            raise InputError(f"{vectors.where} holds points or lines. An area is made of polygons.")
        self.grid, self.extent, self._shapes = grid, vectors.extent, Shapes(vectors, grid)
        self.footprints = self._shapes.footprints()

    def inside(self, window: Window) -> Array:
        return self._shapes.burn(self._shapes.near(window), window) >= 0


class _RasterArea(Area):
    def __init__(self, grid: Grid, source: Any, crs: Any) -> None:
        rasters = open_rasters(source, crs)
        first = rasters[0]
        held = set(np.unique(first.glimpse(0)).tolist()) - {first.bands[0].nodata}
        is_mask = first.bands[0].nodata != 0 and (held <= {0, 1} or held <= {0, 255})
        if is_mask:
            note(f"{first.path} is read as a mask: the area is where it is neither 0 nor nodata.")
        self._mosaic = Mosaic(
            [Piece(r.grid, partial(_valid, r, 0 if is_mask else None)) for r in rasters], 1, "any"
        )
        self.grid, self.extent = grid, enclosing_grid([raster.grid for raster in rasters]).extent
        self.footprints = list(
            filter(None, (part.overlap(grid.window) for part in self._mosaic.footprints(grid)))
        )

    def inside(self, window: Window) -> Array:
        return ~np.isnan(self._mosaic.read(self.grid, window)[0])


def _valid(raster: Raster, nodata: float | None, window: Window) -> Array:
    return raster.values([0], window, nodata)


def open_area(source: Any, grid: Grid, crs: Any = None) -> Area:
    if source is None:
        return Area(grid)
    if hasattr(source, "geom_type") and not hasattr(source, "crs"):
        raise InputError(
            "A bare geometry has no CRS. Give the area as geopandas.GeoSeries([geometry], crs=...)."
        )
    area = _RasterArea(grid, source, crs) if is_raster(source) else _PolygonArea(grid, source, crs)
    if not area.footprints:
        raise disjoint(f"The area {describe(source)}", area.extent, "the raster", grid)
    return area


def degrees_round(source: Any, crs: Any) -> tuple[float, float, float, float]:
    """West, south, east and north of rasters or vectors."""
    if is_raster(source):
        grid = enclosing_grid([raster.grid for raster in open_rasters(source, crs)])
        own, (x, y) = (
            grid.crs,
            grid.to_world(np.array([0, 0, grid.height, grid.height]), np.array([0, grid.width] * 2)),
        )
    else:
        import shapely

        from landloom.sources.vectors import read_vectors

        vectors = read_vectors(source, crs)
        own, (x, y) = (
            crs_of(vectors.crs, None, vectors.where),
            shapely.total_bounds(vectors.geometries).reshape(2, 2).T,
        )
    return transform_bounds(own, WGS84, x.min(), y.min(), x.max(), y.max())


def disjoint(what: str, extent: str, other: str, grid: Grid) -> InputError:
    return InputError(
        f"{what} and {other} do not overlap. The first spans {extent}; the second {grid.extent}. Check that"
        " they are of the same place, that each states its true CRS, and that x and y are not swapped."
    )
