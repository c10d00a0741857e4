"""Geo-objects from vector files whose columns are tags."""

import glob
import json
import re
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import WGS84, reproject
from landloom.sources.files import describe, is_table
from landloom.sources.osm.collecting import BATCH, Collector
from landloom.sources.raster import crs_of
from landloom.sources.vectors import opening_layers, read_vectors

_PACKED = ("other_tags", "all_tags", "tags")
_PLACES = "amenity shop tourism leisure historic man_made place aeroway"
_KEYS_BY_DIMENSION = (
    f"natural {_PLACES} highway railway waterway",
    "highway railway waterway aerialway",
    f"landuse natural {_PLACES} waterway",
)
_HSTORE = re.compile(r'"((?:[^"\\]|\\.)*)"\s*=>\s*"((?:[^"\\]|\\.)*)"')


def read_layers(source: Any, crs: Any, collector: Collector) -> None:
    """Every layer of a file, unless one is named; or a table, or a GeoDataFrame."""
    for geometries, table, stated in _batches(source, crs):
        own = crs_of(stated, crs, describe(source))
        placed = shapely.transform(
            geometries, partial(reproject, source=own, target=WGS84), interleaved=False
        )
        if not (np.abs(shapely.get_coordinates(placed)) <= (360, 90)).all():
            raise InputError(f"{describe(source)} lies off the Earth. Its CRS must be wrong.")
        collector.add(placed, _kinds(table, shapely.get_dimensions(placed), collector))


def _batches(source: Any, crs: Any) -> Iterator[tuple[Array, pd.DataFrame, str | None]]:
    if is_table(source) or not isinstance(source, str | Path):
        vectors = read_vectors(source, crs)
        yield vectors.geometries, vectors.attributes, vectors.crs
        return
    if not Path(source).exists() and (files := glob.glob(str(source))):  # noqa: PTH207
        yield from (batch for file in sorted(files) for batch in _batches(file, crs))
        return
    import pyogrio

    with opening_layers(str(source)) as (path, layers), warnings.catch_warnings(action="ignore"):
        for layer in layers:
            with pyogrio.open_arrow(path, layer=layer, batch_size=BATCH, use_pyarrow=True) as (
                about,
                batches,
            ):
                for batch in batches:
                    table = batch.to_pandas()
                    stored = table.pop(about["geometry_name"] or "wkb_geometry").to_numpy()
                    yield shapely.force_2d(shapely.from_wkb(stored, on_invalid="fix")), table, about["crs"]


def _kinds(table: pd.DataFrame, dimensions: Array, collector: Collector) -> list[int]:
    tags: list[list[tuple[str, str]]] = [[] for _ in range(len(table))]
    for column in table:
        name, cells = str(column).lower(), table[column].to_numpy(object)
        key = name if name in collector.keys else name.replace("_", ":")
        for row in (
            np.flatnonzero(table[column].notna())
            if key in collector.keys or name in (*_PACKED, "fclass")
            else ()
        ):
            if key in collector.keys:
                pairs = [(key, cells[row])]
            else:
                pairs = (
                    _unpacked(cells[row])
                    if name in _PACKED
                    else _geofabrik(str(cells[row]), dimensions[row], collector)
                )
            tags[row] += [(own, _as_value(value)) for own, value in pairs if own in collector.keys]
    return [collector.kind(tuple(own)) for own in tags]


def _as_value(cell: Any) -> str:
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _geofabrik(value: str, dimension: int, collector: Collector) -> list[tuple[str, str]]:
    """Its shapefiles keep a tag's value and lose the key, which the geometry helps to tell."""
    if value == "building":
        return [("building", "yes")]
    value = value.partition("_grade")[0]
    return [(key, value) for key in _KEYS_BY_DIMENSION[dimension].split() if collector.knows(key, value)][:1]


def _unpacked(cell: Any) -> Any:
    """From GDAL's hstore, JSON, a dict or Arrow's pairs."""
    if isinstance(cell, str) and cell.lstrip().startswith("{"):
        try:
            cell = json.loads(cell)
        except ValueError as error:
            raise InputError(f"The tags {cell:.60} are not JSON: {error}") from error
    pairs = (
        _HSTORE.findall(cell) if isinstance(cell, str) else cell.items() if isinstance(cell, dict) else cell
    )
    return [pair for pair in pairs if pair[1] is not None]
