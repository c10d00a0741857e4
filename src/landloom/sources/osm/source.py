"""OpenStreetMap as evidence: its objects, and the ground that it covers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84, Grid, Window, grid_over, metric_crs, parse_crs, reproject
from landloom.core.interfaces import Band
from landloom.core.lattice import cell_degrees
from landloom.core.objects import PER_DEGREE, GeoObjects, ObjectClass
from landloom.mapping.tiles import tiles
from landloom.sources.files import describe, is_extract
from landloom.sources.mosaic import Mosaic, Piece
from landloom.sources.raster import Raster

RADIUS_M = 1_000.0
_CELL_M = 100
_BLOCK = 256
_SHORT_DEGREES, _STRAY_SHARE, _STRAY_MARGIN = 0.003, 0.002, 0.25
_ENOUGH_TO_JUDGE = 200


@dataclass(frozen=True)
class Osm:
    """Geo-objects with tags.

    Args:
        path: An `.osm.pbf` or `.osm` file; or any vector file, or GeoDataFrame, whose columns are tags.
        name: Tells this source from others in the same model.
        ontology: RDF, or a table of `class,parent,osm_key,osm_value`. By default, landloom's own.
            In prediction, the model's own classes are used.
        crs: For a vector file that states none.
    """

    path: Any
    name: str | None = None
    ontology: Any = None
    crs: Any = None

    def read(self, classes: Sequence[ObjectClass]) -> tuple[GeoObjects, list[ObjectClass], Array]:
        """The objects, the classes with their totals, and the box that is covered."""
        from landloom.sources.osm.collecting import Collector

        collector, where, header = Collector(classes), describe(self.path), None
        if is_extract(self.path):
            from landloom.sources.osm.extracts import read_extract

            if not (path := Path(self.path).expanduser()).is_file():
                raise InputError(f"{where} does not exist.")
            header = read_extract(str(path.absolute()), collector)
        else:
            from landloom.sources.osm.layers import read_layers

            read_layers(self.path, self.crs, collector)
        if not (found := collector.finish()):
            raise InputError(
                f"{where} has no object with a tag of the ontology, such as {listing(classes[0].tags, 3)}."
            )
        if header is not None and header[2] > header[0] and header[3] > header[1]:
            west = found[0].shifted(header[0]) if header[2] - header[0] < 180 else -180
            return *found, np.array([west, header[1], west + header[2] - header[0], header[3]])
        return *found, _extent(found[0], is_extract(self.path))

    def open(
        self,
        trained: Sequence[ObjectClass] = (),
        level: int | None = None,
        radius: float = RADIUS_M,
        everywhere: bool = False,
    ) -> "OsmSource":
        """With a model's classes, or else with those of the ontology that occur."""
        if trained:
            return OsmSource(describe(self.path), *self.read(trained), radius, everywhere)
        from landloom.sources.osm.ontologies import read_ontology

        objects, classes, box = self.read(read_ontology(self.ontology, level))
        occurs = np.array([entry.count > 0 for entry in classes])
        # A kind whose only object had no geometry has no use, so where its classes go does not matter.
        members = (np.cumsum(occurs) - 1).clip(min=0)[objects.members].astype(np.int32)
        objects = replace(objects, members=members, classes=int(occurs.sum()))
        return OsmSource(
            describe(self.path), objects, [entry for entry in classes if entry.count], box, radius, everywhere
        )


def _extent(objects: GeoObjects, has_strays: bool) -> Array:
    """Long ways run on far beyond the ground that an extract was cut for, and take their nodes along."""
    boxes = objects.boxes / PER_DEGREE
    short = (objects.dimensions > 0) & ((boxes[:, 2:] - boxes[:, :2]).max(axis=1) < _SHORT_DEGREES)
    if has_strays and short.sum() >= _ENOUGH_TO_JUDGE:
        low, high = np.quantile(objects.centroids[short], [_STRAY_SHARE, 1 - _STRAY_SHARE], axis=0)
        near = (np.abs(objects.centroids - (low + high) / 2) <= (high - low) * (0.5 + _STRAY_MARGIN)).all(
            axis=1
        )
        boxes = boxes[short & near]
    return np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))


@dataclass(frozen=True)
class OsmSource:
    """Its one layer is 1 on the ground that it covers. Features look at the objects themselves."""

    where: str
    objects: GeoObjects
    classes: list[ObjectClass]
    box: Array
    """West, south, east and north, from the objects' meridian."""
    radius: float
    everywhere: bool
    """Ground with no object within the radius counts too."""

    steps = depth = 1
    rasters: tuple[Raster, ...] = ()

    @property
    def bands(self) -> list[Band]:
        return [Band("covered")]

    @cached_property
    def grid(self) -> Grid:
        """Cells of 100 m in the UTM zone."""
        box, boxes = self.box, self.objects.boxes
        if not self.everywhere:
            margin = (
                self.radius / 110_000 / np.array([max(np.cos(np.radians(np.abs(box[1::2]).max())), 0.05), 1])
            )
            low, high = (
                boxes[:, :2].min(axis=0) / PER_DEGREE - margin,
                boxes[:, 2:].max(axis=0) / PER_DEGREE + margin,
            )
            box = np.clip(box, np.tile(low, 2), np.tile(high, 2))
        longitude, latitude = np.meshgrid(
            np.linspace(box[0], box[2], 21) + self.objects.meridian, np.linspace(box[1], box[3], 21)
        )
        crs = metric_crs(parse_crs(WGS84), longitude, latitude)
        x, y = reproject(longitude, latitude, WGS84, crs)
        if not np.isfinite(x + y).all() or np.ptp(longitude) > 60:
            raise InputError(
                f"{self.where} spans {np.ptp(longitude):.0f}° of longitude. Cut out one country or region."
            )
        return grid_over(x, y, crs, _CELL_M)

    def footprints(self, grid: Grid) -> list[Window]:
        return self._near_objects.footprints(grid)

    def read(self, grid: Grid, window: Window) -> Array:
        longitude, latitude = cell_degrees(grid, window)
        longitude, (west, south, east, north) = self.objects.shifted(longitude), self.box
        covered = (longitude >= west) & (longitude <= east) & (latitude >= south) & (latitude <= north)
        if not self.everywhere and covered.any():
            covered &= self._near_objects.read(grid, window)[0] > 0
        return np.where(covered, np.float32(1), np.float32(np.nan))[None]

    @cached_property
    def _near_objects(self) -> Mosaic:
        return Mosaic([Piece(self.grid, self._reached)], 1, "any")

    @cached_property
    def _blocks(self) -> dict[Window, Array]:
        return {}

    def _reached(self, window: Window) -> Array:
        found = np.empty((1, *window.shape), np.float32)
        for part in tiles(self.grid, [window], size=_BLOCK):
            block = Window(part.row // _BLOCK * _BLOCK, part.col // _BLOCK * _BLOCK, _BLOCK, _BLOCK)
            if block not in self._blocks:
                self._blocks[block] = self._within_radius(block)
            found[part.within(window)] = self._blocks[block][part.within(block)]
        return found

    def _within_radius(self, block: Window) -> Array:
        from scipy.ndimage import distance_transform_edt

        wide = block.padded(int(self.radius // _CELL_M) + 2)
        empty = ~self._all_together(self.grid, wide).any(axis=0)
        near = ~empty if empty.all() else distance_transform_edt(empty) <= self.radius / _CELL_M + 0.5
        return np.asarray(near)[block.within(wide)]

    def _all_together(self, grid: Grid, window: Window) -> Array:
        """(measure, row, column), whatever the class."""
        from landloom.sources.osm import burning

        placed = burning.place(self.objects, grid, window)
        planes = np.tile(np.array([0, -1], np.int32), (len(self.objects.kind_starts) - 1, 1))
        return np.concatenate([burning.burn(placed, measure, planes, 1) for measure in range(3)])

    def sketch(self, grid: Grid, window: Window) -> Array:
        """Three layers for a picture: dark where objects and lines are dense, and tinted under polygons."""
        count, length, area = self._all_together(grid, window)
        ink = np.tanh(count / 8 + length / (40 * grid.cell_m))
        return (
            (1 - ink) * (1 - np.array([0.25, 0.1, 0.3])[:, None, None] * (area > 0)) * self.read(grid, window)
        )
