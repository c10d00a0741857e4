"""Named polygons, such as districts, for which areas are reported."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.names import key, tidy
from landloom.core.progress import note
from landloom.sources.area import disjoint


@dataclass(frozen=True)
class Zones:
    """Polygons to report areas for. Those with the same name are one zone; zones may overlap.

    Args:
        path: Any vector file, or a GeoDataFrame.
        field: The column of names. By default, one called `name`, else the most varied text column.
        crs: For a file that states none.
    """

    path: Any
    field: str | None = None
    crs: Any = None


class PlacedZones:
    def __init__(self, zones: Any, grid: Grid) -> None:
        import shapely

        from landloom.sources.shapes import Shapes
        from landloom.sources.vectors import read_vectors

        zones = zones if isinstance(zones, Zones) else Zones(zones)
        vectors = read_vectors(zones.path, zones.crs)
        if (shapely.get_dimensions(vectors.geometries) < 2).any():
            raise InputError(f"{vectors.where} holds points or lines. Zones are polygons.")
        self._shapes = Shapes(vectors, grid)
        if not self._shapes.footprints():
            raise disjoint(f"The zones {vectors.where}", vectors.extent, "the map", grid)
        names = _names(vectors.attributes, zones.field, vectors.where)
        self.names = list(dict.fromkeys(names))
        numbers = {name: number for number, name in enumerate(self.names)}
        self._zone_of_part = np.array([numbers[name] for name in names])[self._shapes.owners]

    def parts(self, window: Window) -> Iterator[tuple[int, Window, Array]]:
        """Each zone in the window: its number, the cells round it, and which of those are in it."""
        near = self._shapes.near(window)
        for zone in np.unique(self._zone_of_part[near]):
            own = near[self._zone_of_part[near] == zone]
            if part := Window.enclosing(self._shapes.boxes(own)).overlap(window):
                yield zone, part, self._shapes.burn(own, part) >= 0


def _names(table: Any, field: str | None, where: str) -> list[str]:
    from landloom.sources.tables import find_column

    column = find_column(table, [field or "name"])
    if field and not column:
        raise InputError(f"{where} has no column '{field}'. It has {listing(table.columns, 30)}.")
    if not column:
        text = [name for name in table if table[name].dtype.kind == "O" and table[name].notna().any()]
        column = next(
            iter(sorted(text, key=lambda name: (-table[name].nunique(), "name" not in key(name))) or table),
            None,
        )
        note(f"The zones of {where} are named by {column or 'their row'}; --zone-field says otherwise.")
    cells = table[column].astype(object).fillna("") if column else [""] * len(table)
    return [tidy(cell) or f"row {row}" for cell, row in zip(cells, table.index, strict=True)]
