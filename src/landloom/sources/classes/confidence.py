"""A raster of confidences, as `predict --confidence` writes."""

from functools import partial
from typing import Any

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Window
from landloom.sources.files import open_rasters
from landloom.sources.mosaic import Mosaic, Piece
from landloom.sources.raster import Raster


def open_confidence(source: Any, crs: Any = None) -> Mosaic:
    rasters = open_rasters(source, crs)
    for raster in rasters:
        if len(raster.bands) > 1:
            raise InputError(
                f"{raster.path} has {len(raster.bands)} bands. A confidence raster has one: see `predict"
                " --confidence`."
            )
    return Mosaic([Piece(raster.grid, partial(_read, raster)) for raster in rasters], 1, "smooth")


def _read(raster: Raster, window: Window) -> Array:
    values = raster.values([0], window) * raster.bands[0].scale + raster.bands[0].offset
    if (strange := (values < 0) | (values > 1.001)).any():
        raise InputError(f"{raster.path} holds {values[strange][0]:g}. Confidences run from 0 to 1.")
    return values
