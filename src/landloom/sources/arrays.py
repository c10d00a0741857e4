"""An xarray object as a raster."""

from typing import Any

import numpy as np
import xarray
from affine import Affine

from landloom.core.errors import InputError
from landloom.core.grid import WGS84, Grid
from landloom.sources.raster import Raster, StoredBand, crs_of

_PLANES = (("y", "x"), ("latitude", "longitude"), ("lat", "lon"))


def from_xarray(data: Any, crs: Any) -> Raster:
    path = "the xarray object"
    plane = next((dims for dims in _PLANES if set(dims) <= set(data.dims) & set(data.coords)), None)
    if plane is None:
        raise InputError(f"{path} has no y and x (or latitude and longitude) coordinates to place it by.")
    variables = data.data_vars.values() if isinstance(data, xarray.Dataset) else [data]
    layers, bands = [], []
    for variable in (variable for variable in variables if set(plane) <= set(variable.dims)):
        variable = variable.squeeze(
            [dim for dim in variable.dims if dim not in plane and variable.sizes[dim] == 1]
        )
        others = [dim for dim in variable.dims if dim not in plane]
        if len(others) > 1:
            raise InputError(
                f"{path} has the dimensions {variable.dims}. An image has at most one beside y and x."
            )
        layer = (
            variable.rename({others[0]: "layer"}) if others else variable.expand_dims("layer")
        ).transpose("layer", *plane)
        attrs = variable.attrs
        stated = (
            (layer["layer"].to_numpy(), np.atleast_1d(attrs.get("long_name", [])))
            if others
            else ([variable.name],)
        )
        names = next((n for n in stated if len(n) == len(layer) and isinstance(n[0], str)), [""] * len(layer))
        facts = (
            attrs.get("nodata", attrs.get("_FillValue")),
            attrs.get("scale_factor", 1.0),
            attrs.get("add_offset", 0.0),
        )
        bands += [StoredBand(str(name), str(layer.dtype), *facts) for name in names]
        layers.append(layer.variable)
    if not layers:
        raise InputError(f"{path} has no variable over {' and '.join(plane)}.")
    grid = _grid_of(data, plane, crs, path)
    array = layers[0] if len(layers) == 1 else xarray.Variable.concat(layers, "layer")
    return Raster(path, grid, tuple(bands), array=array)


def _grid_of(data: Any, plane: tuple[str, str], crs: Any, path: str) -> Grid:
    """From cell-centre coordinates, and the CRS where rioxarray, odc-geo, stackstac or CF files keep it."""
    starts, steps = [], []
    for centres in (data[dim].to_numpy().astype(float) for dim in plane):
        step = (centres[-1] - centres[0]) / max(len(centres) - 1, 1)
        if not step or np.abs(centres - centres[0] - step * np.arange(len(centres))).max() > abs(step) / 10:
            raise InputError(
                f"{path} needs two or more evenly spaced coordinates along {' and '.join(plane)}."
            )
        starts.append(centres[0] - step / 2)
        steps.append(step)
    holders = [data, *data.coords.values(), *getattr(data, "data_vars", {}).values()]
    found = (holder.attrs.get(name) for name in ("crs_wkt", "spatial_ref", "crs") for holder in holders)
    stated = next(filter(None, found), WGS84 if plane != _PLANES[0] and crs is None else None)
    transform = Affine(steps[1], 0, starts[1], 0, steps[0], starts[0])
    return Grid(crs_of(stated, crs, path), transform, *(data.sizes[dim] for dim in plane))
