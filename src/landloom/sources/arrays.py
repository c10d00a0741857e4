"""An xarray object as a raster."""

from typing import Any

import numpy as np
import xarray
from affine import Affine

from landloom.core.errors import InputError
from landloom.core.grid import WGS84, Grid
from landloom.sources.raster import Raster, StoredBand, crs_of

_PLANES = (("y", "x"), ("latitude", "longitude"), ("lat", "lon"))


def from_xarray(data: Any, crs: Any, path: str = "the xarray object") -> Raster:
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
        # Only by indexing, so that arrays on disk stay there.
        own = (
            [variable.isel({others[0]: n}) for n in range(variable.sizes[others[0]])]
            if others
            else [variable]
        )
        attrs = variable.attrs
        names = (
            _band_names(variable, others[0])
            if others
            else [variable.name if isinstance(variable.name, str) else ""]
        )
        # Arithmetic and decoding give floats, and leave behind a scale that no longer applies.
        scaling = (
            (attrs.get("scale_factor", 1.0), attrs.get("add_offset", 0.0))
            if variable.dtype.kind in "iu"
            else (1.0, 0.0)
        )
        nodata = attrs.get("nodata", attrs.get("_FillValue"))
        bands += [StoredBand(str(name), str(variable.dtype), nodata, *scaling) for name in names]
        layers += [layer.variable.transpose(*plane) for layer in own]
    if not layers:
        raise InputError(f"{path} has no variable over {' and '.join(plane)}.")
    grid = _grid_of(data, plane, crs, path)
    return Raster(path, grid, tuple(bands), array=layers)


def _band_names(variable: Any, dim: Any) -> list[str]:
    """The coordinate's own, or rioxarray's `long_name`, which stays as it was when bands are picked."""
    labels, described = (
        variable[dim].to_numpy().tolist(),
        np.atleast_1d(variable.attrs.get("long_name", [])).tolist(),
    )
    if all(isinstance(label, str) for label in labels):
        return labels
    is_numbered = dim in variable.coords and all(
        isinstance(label, int) and 0 < label <= len(described) for label in labels
    )
    return [described[label - 1] if is_numbered else "" for label in labels]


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
