"""A class map as polygons, one for each patch."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path

import geopandas
import numpy as np
import pyogrio
import rasterio
import rasterio.features
import shapely

from landloom.core.grid import WGS84, reproject
from landloom.core.legend import Legend
from landloom.mapping.canvas import Canvas
from landloom.mapping.styles import polygon_style

_BATCH = 50_000
_EQUAL_AREA = "EPSG:6933"


def write_polygons(canvas: Canvas, legend: Legend, output: Path, tags: Mapping[str, str]) -> None:
    canvas.dataset.close()
    grid = canvas.grid
    with rasterio.open(canvas.path) as dataset:
        patches = rasterio.features.shapes(rasterio.band(dataset, 1), connectivity=4)
        patches = (patch for patch in patches if patch[1] != canvas.nodata)
        while batch := list(islice(patches, _BATCH)):
            outlines = np.array([shapely.geometry.shape(outline) for outline, _ in batch])
            classes = [legend[legend.by_code[int(code)]] for _, code in batch]
            # Long straight edges bend when projected, so they are cut up first.
            dense = shapely.segmentize(outlines, 20 * abs(grid.transform.determinant) ** 0.5)
            flat = shapely.transform(
                dense,
                lambda x, y: reproject(*reproject(x, y, grid.crs, WGS84), WGS84, _EQUAL_AREA),
                interleaved=False,
            )
            columns = {
                "code": [entry.code for entry in classes],
                "name": [entry.label for entry in classes],
                "color": [entry.color for entry in classes],
                "area_ha": shapely.area(flat) / 1e4,
            }
            frame = geopandas.GeoDataFrame(columns, geometry=outlines, crs=grid.crs)
            first = not output.exists()
            pyogrio.write_dataframe(
                frame, output, append=not first, layer_metadata=dict(tags) if first else None
            )
    polygon_style(legend, output.with_suffix(".qml"))
