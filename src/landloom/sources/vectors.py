"""Geometries with attributes, from any vector format or from a table with coordinates."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84, Grid, crs_name, describe_extent, parse_crs
from landloom.core.progress import note
from landloom.sources.files import describe, is_table
from landloom.sources.package import Package
from landloom.sources.tables import find_column, numbers, read_table

_LONGITUDE = ("longitude", "lon", "long", "lng", "longitude_deg", "decimal_longitude")
_LATITUDE = ("latitude", "lat", "latitude_deg", "decimal_latitude")
_X = ("x", "easting", "east", "x_coord", "point_x", "coord_x", "x_m")
_Y = ("y", "northing", "north", "y_coord", "point_y", "coord_y", "y_m")
_GEOMETRY = ("wkt", "geometry", "geom", "the_geom", "wkt_geom")


@dataclass(frozen=True)
class Vectors:
    where: str
    geometries: Array
    attributes: pd.DataFrame
    crs: str | None

    def take(self, chosen: Array) -> "Vectors":
        return replace(self, geometries=self.geometries[chosen], attributes=self.attributes[chosen])

    @property
    def extent(self) -> str:
        x, y = shapely.total_bounds(self.geometries).reshape(2, 2).T
        return describe_extent(x, y, self.crs)

    def crs_for(self, grid: Grid) -> str:
        """The stated CRS, else the grid's or degrees, if just one of them puts the geometries on the grid."""
        if self.crs:
            return self.crs
        x, y = shapely.get_coordinates(shapely.centroid(self.geometries)).T
        fits = {}
        for crs in (grid.crs, WGS84):
            rows, cols = grid.to_cells(x, y, crs)
            if ((rows >= 0) & (rows < grid.height) & (cols >= 0) & (cols < grid.width)).any():
                fits[crs_name(crs)] = crs
        if len(fits) != 1:
            raise InputError(
                f"{self.where} states no CRS. It spans {self.extent}, and the raster {grid.extent}. Give its"
                " CRS with --crs."
            )
        name, crs = fits.popitem()
        note(
            f"{self.where} states no CRS. It is read as {name}, which puts it on the raster; --crs says"
            " otherwise."
        )
        return crs


def read_vectors(source: Any, crs: Any = None) -> Vectors:
    """`file.gpkg|layername=parcels` picks one of several layers, as in QGIS."""
    where = describe(source)
    if is_table(source):
        vectors = from_table(read_table(source), where, crs is not None)
    else:
        frame = source if hasattr(source, "geometry") else _read_layer(where)
        frame = frame.to_frame("geometry") if frame.ndim == 1 else frame
        attributes = read_table(pd.DataFrame(frame.drop(columns=frame.geometry.name)))
        vectors = Vectors(
            where, frame.geometry.to_numpy(), attributes, frame.crs.to_wkt() if frame.crs else None
        )
    if vectors.crs is None and crs is not None:
        vectors = replace(vectors, crs=parse_crs(crs))
    present = ~(shapely.is_missing(vectors.geometries) | shapely.is_empty(vectors.geometries))
    if not present.any():
        raise InputError(f"{where} holds no geometries.")
    if not present.all():
        note(
            f"{where}: rows with no geometry are left out: {listing(vectors.attributes.index[~present], 6)}."
        )
    return vectors.take(present)


@contextmanager
def opening_layers(source: str) -> Iterator[tuple[Path | str, list[str]]]:
    """The file, and its layers with geometry or the one that is named. GDAL's failures become messages."""
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    name, _, layer = source.partition("|layername=")
    if not (file := Path(name).expanduser()).exists():
        raise InputError(f"{file} does not exist.")
    path = _within_zip(file) if file.suffix.lower() == ".zip" else file
    try:
        layers = [found for found, geometry_type in pyogrio.list_layers(path) if geometry_type]
        if not layers:
            raise InputError(f"{path} holds no geometries.")
        if layer and layer not in layers:
            raise _which_layer(name, layers)
        yield path, [layer] if layer else layers
    except (DataSourceError, DataLayerError, UnicodeDecodeError) as error:
        raise InputError(
            f"{path} cannot be read as vectors. GDAL says: {str(error).split('; It might help')[0]}"
        ) from error


def _within_zip(path: Path) -> str:
    """People zip the folder, where GDAL looks only at the top."""
    package = Package(path)
    limits.check(f"Bytes in {path}, unpacked", package.size, limits.ZIPPED_VECTOR_BYTES, "Unpack it first.")
    sets = {
        found[1] or (str(Path(name).parent) if name.lower().endswith(".shp") else name)
        for name in package.names
        if (found := re.match(r"(?i)(.*\.gdb)/|.*\.(shp|gpkg|geojson|fgb|kml|gml|tab)$", name))
    }
    if len(sets) != 1:
        raise InputError(
            f"{path} holds {listing(sorted(sets)) or 'no vector file'}. Unpack it, and give one file."
        )
    return package.address(sets.pop()).removesuffix("/.")


def _which_layer(path: str, layers: list[str]) -> InputError:
    return InputError(f"{path} has the layers {listing(layers)}. Choose one: '{path}|layername={layers[0]}'.")


def _read_layer(source: str) -> Any:
    import pyogrio

    with opening_layers(source) as (path, layers), warnings.catch_warnings(action="ignore"):
        if len(layers) > 1:
            raise _which_layer(source, layers)
        return pyogrio.read_dataframe(path, layer=layers[0], force_2d=True, on_invalid="fix")


def coordinate_columns(table: pd.DataFrame) -> list[str]:
    return [
        column
        for names in (_LONGITUDE, _LATITUDE, _X, _Y, _GEOMETRY)
        if (column := find_column(table, names))
    ]


def has_geometry(table: pd.DataFrame) -> bool:
    forms = (_GEOMETRY,), (_LONGITUDE, _LATITUDE), (_X, _Y)
    return any(all(find_column(table, names) for names in form) for form in forms)


def from_table(table: pd.DataFrame, where: str, crs_is_given: bool) -> Vectors:
    if column := find_column(table, _GEOMETRY):
        cells = table[column].to_numpy(object, na_value=None)
        if any(isinstance(cell, bytes) for cell in cells[:10]):
            return Vectors(
                where,
                shapely.force_2d(shapely.from_wkb(cells, on_invalid="ignore")),
                table.drop(columns=column),
                _geoparquet_crs(where, column),
            )
        geometries = shapely.from_wkt(
            [None if cell is None else str(cell) for cell in cells], on_invalid="ignore"
        )
        broken = shapely.is_missing(geometries) & table[column].notna()
        if broken.any():
            line = broken.idxmax()
            raise InputError(
                f"{where}, line {line}: '{table[column][line]!s:.60}' in column {column} is not WKT."
            )
        return Vectors(where, shapely.force_2d(geometries), table.drop(columns=column), None)
    degrees, planar = (
        [find_column(table, names) for names in pair] for pair in ((_LONGITUDE, _LATITUDE), (_X, _Y))
    )
    columns = planar if all(planar) and (crs_is_given or not all(degrees)) else degrees
    if not all(columns):
        raise InputError(
            f"{where} has no coordinates. It needs the columns longitude and latitude, x and y, or WKT, "
            f"and has {listing(table.columns, 30)}."
        )
    x, y = (numbers(table, str(column), where) for column in columns)
    in_degrees = columns is degrees and not ((np.abs(x) > 360) | (np.abs(y) > 90)).any()
    if columns is degrees and not in_degrees and not crs_is_given:
        line = table.index[np.argmax((np.abs(x) > 360) | (np.abs(y) > 90))]
        raise InputError(
            f"{where}, line {line}: {listing(table.loc[line, columns])} is not a longitude and latitude. "
            "Mend the row, swap the columns back, or give the CRS of projected coordinates with --crs."
        )
    points = shapely.points(x, y)
    points[np.isnan(x + y)] = None
    others = table.drop(columns=[column for column in degrees + planar if column])
    return Vectors(where, points, others, WGS84 if in_degrees else None)


def _geoparquet_crs(path: str, column: str) -> str | None:
    import pyarrow.parquet

    stated = (pyarrow.parquet.read_schema(path).metadata or {}).get(b"geo") if Path(path).is_file() else None
    # GeoParquet means degrees by no entry, and "unknown" by null.
    crs = stated and json.loads(stated)["columns"].get(column, {}).get("crs", WGS84)
    return parse_crs(json.dumps(crs) if isinstance(crs, dict) else crs) if crs else None
