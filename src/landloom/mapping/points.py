"""Points that are ready to be labelled."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from landloom.core.arrays import Array
from landloom.core.grid import WGS84, Grid
from landloom.core.legend import Legend
from landloom.mapping.styles import labelling_style
from landloom.mapping.tables import write_table

POINT_SUFFIXES = (".gpkg", ".geojson", ".shp", ".csv")


def write_points(
    path: Path, columns: Mapping[str, Any], grid: Grid, rows: Array, cols: Array, legend: Legend
) -> None:
    """Column names have at most ten letters, so they survive a trip through a shapefile."""
    suffix = path.suffix.lower()
    crs = WGS84 if suffix in (".csv", ".geojson") else grid.crs
    x, y = grid.to_world(rows, cols, crs)
    if suffix == ".csv":
        table = {**columns, "longitude": x, "latitude": y}
        write_table([dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True)], path)
        return
    import geopandas

    frame = geopandas.GeoDataFrame(dict(columns), geometry=geopandas.points_from_xy(x, y), crs=crs)
    frame.astype({"reference": "string"}).to_file(path)
    labelling_style(legend, "reference", path.with_suffix(".qml"))
