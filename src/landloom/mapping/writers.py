"""Class maps and continuous layers as finished files."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from rasterio.enums import Resampling

from landloom.core import colors
from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.legend import Legend
from landloom.core.version import __version__
from landloom.mapping.canvas import Canvas
from landloom.mapping.outputs import RASTER, scratch_beside
from landloom.mapping.styles import raster_style
from landloom.mapping.tiles import Engine

MAP_SUFFIXES = (*RASTER, ".gpkg")
LEGEND_TAG = "LANDLOOM_LEGEND"
_SOFTWARE = {"TIFFTAG_SOFTWARE": f"landloom {__version__}"}
_MOST_CATEGORY_NAMES = 65_536


class LayerWriter:
    """Named float32 bands, with NaN as nodata."""

    def __init__(self, output: Path, grid: Grid, names: Sequence[str]) -> None:
        self._output, self._names = output, names
        self._canvas = Canvas(scratch_beside(output) / "layers.tif", grid, "float32", np.nan, len(names))

    def write(self, window: Window, values: Array) -> None:
        self._canvas.paint(window, values.astype(np.float32, copy=False))

    def finish(self, engine: Engine, tags: Mapping[str, str]) -> None:
        self._canvas.finish(self._output, engine, Resampling.average, self._names, {**_SOFTWARE, **tags})


class MapWriter:
    """A class map in the user's own codes: a COG with colours and names, or polygons."""

    def __init__(self, output: Path, grid: Grid, legend: Legend) -> None:
        self._output, self.legend = output, legend
        dtype, nodata = _storage(legend.codes)
        self._stored = np.append(legend.codes, nodata).astype(dtype)
        self.canvas = Canvas(scratch_beside(output) / "map.tif", grid, dtype, nodata)

    def write(self, window: Window, classes: Array) -> None:
        """`classes` are positions in the legend."""
        self.canvas.paint(window, self._stored[classes])

    def finish(self, engine: Engine, tags: Mapping[str, str]) -> None:
        if self._output.suffix.lower() not in RASTER:
            from landloom.mapping.polygons import write_polygons

            write_polygons(self.canvas, self.legend, self._output, tags)
            return
        if self._stored.dtype.kind == "u":
            self.canvas.dataset.write_colormap(1, {c.code: (*colors.rgb(c.color), 255) for c in self.legend})
        self.canvas.dataset.update_tags(1, **{f"CLASS_{c.code}": c.name for c in self.legend if c.name})
        described = {**_SOFTWARE, **tags, LEGEND_TAG: json.dumps(asdict(self.legend))}
        self.canvas.finish(self._output, engine, Resampling.mode, ["class"], described)
        _write_class_names(self._output, self.legend)
        raster_style(self.legend, self._output.with_suffix(".qml"))


def _storage(codes: Array) -> tuple[str, int]:
    """The smallest type that holds the codes and a nodata value that is none of them."""
    for dtype in ("uint8", "uint16"):
        top = int(np.iinfo(dtype).max)
        free = [value for value in (top, 0) if value not in codes]
        if free and codes.min() >= 0 and codes.max() <= top:
            return dtype, free[0]
    return "int32", int(np.iinfo("int32").min)


def _write_class_names(output: Path, legend: Legend) -> None:
    """GDAL looks for the names of a GeoTIFF's classes only in this sidecar."""
    if not legend.named or legend.codes.min() < 0 or legend.codes.max() >= _MOST_CATEGORY_NAMES:
        return
    document = ElementTree.Element("PAMDataset")
    band = ElementTree.SubElement(document, "PAMRasterBand", band="1")
    categories = ElementTree.SubElement(band, "CategoryNames")
    names = {entry.code: entry.label for entry in legend}
    for code in range(max(names) + 1):
        ElementTree.SubElement(categories, "Category").text = names.get(code, "")
    ElementTree.ElementTree(document).write(f"{output}.aux.xml", encoding="utf-8")
