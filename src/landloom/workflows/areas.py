"""Ground area of each class, over a whole map and by zone."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.lattice import cell_hectares
from landloom.core.legend import Legend
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.classes.classmap import Classes
from landloom.sources.zones import PlacedZones
from landloom.workflows.verbs import plain


@dataclass(frozen=True)
class ClassArea:
    code: int
    name: str
    color: str
    pixels: int
    area_ha: float


@dataclass(frozen=True)
class ZoneAreas:
    zone: str
    area_ha: float
    classes: list[ClassArea]


Count = dict[int | None, Array]
"""(2, class) cells and hectares for each zone met, and under None for the whole window."""


class Areas(NamedTuple):
    classes: list[ClassArea]
    zones: list[ZoneAreas] | None

    def rows(self) -> list[dict[str, Any]]:
        if self.zones is None:
            return plain(self.classes)
        return [{"zone": zone.zone, **plain(entry)} for zone in self.zones for entry in zone.classes]


class AreaCounter:
    def __init__(self, grid: Grid, legend: Legend, zones: Any = None) -> None:
        self._grid, self._legend = grid, legend
        self._zones = None if zones is None else PlacedZones(zones, grid)
        self._totals: Count = {}

    def count(self, window: Window, classes: Array) -> Count:
        """Safe to call from any thread."""
        hectares = cell_hectares(self._grid, window)
        found: Count = {None: self._tally(classes.ravel(), hectares.ravel())}
        for zone, part, inside in self._zones.parts(window) if self._zones else ():
            found[zone] = self._tally(
                classes[part.within(window)][inside], hectares[part.within(window)][inside]
            )
        return found

    def _tally(self, classes: Array, hectares: Array) -> Array:
        shifted = np.add(classes, 1, dtype=np.intp)
        return np.array(
            [np.bincount(shifted, weights, len(self._legend) + 1)[1:] for weights in (None, hectares)]
        )

    def add(self, counts: Iterable[Count]) -> "AreaCounter":
        for count in counts:
            for zone, tally in count.items():
                self._totals[zone] = self._totals.get(zone, 0) + tally
        return self

    def areas(self) -> Areas:
        if self._zones is None:
            return Areas(self._classes(None), None)
        present = [
            [entry for entry in self._classes(zone) if entry.pixels] for zone in range(len(self._zones.names))
        ]
        zones = [
            ZoneAreas(name, sum(c.area_ha for c in classes), classes)
            for name, classes in zip(self._zones.names, present, strict=True)
        ]
        return Areas(self._classes(None), zones)

    def _classes(self, zone: int | None) -> list[ClassArea]:
        cells, hectares = self._totals.get(zone, np.zeros((2, len(self._legend))))
        return [
            ClassArea(c.code, c.label, c.color, int(n), float(ha))
            for c, n, ha in zip(self._legend, cells, hectares, strict=True)
        ]


def read_within(classes: Classes, area: Area, window: Window) -> Array:
    return np.where(area.inside(window), classes.read(area.grid, window), -1)


def measure(classes: Classes, area: Area, engine: Engine, zones: Any = None) -> Areas:
    counter = AreaCounter(area.grid, classes.legend, zones)
    windows = engine.tiles(area.grid, area.footprints, classes.footprints(area.grid))
    return counter.add(
        engine.run(
            lambda window: counter.count(window, read_within(classes, area, window)), windows, "Measuring"
        )
    ).areas()
