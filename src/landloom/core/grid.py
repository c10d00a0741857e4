"""Where cells lie on the Earth."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
from affine import Affine
from pyproj import Transformer
from rasterio.crs import CRS
from rasterio.errors import CRSError

from landloom.core.arrays import Array
from landloom.core.errors import InputError

WGS84 = "EPSG:4326"
_SNAP = 0.01
"""Grids that differ by less than this share of a cell are the same grid, stored with rounding."""


class Window(NamedTuple):
    """A block of a grid's cells. It may reach beyond the grid."""

    row: int
    col: int
    height: int
    width: int

    @classmethod
    def around(cls, rows: Array, cols: Array) -> "Window":
        row, col = int(rows.min()), int(cols.min())
        return cls(row, col, int(rows.max()) - row + 1, int(cols.max()) - col + 1)

    @classmethod
    def enclosing(cls, windows: Iterable["Window"]) -> "Window":
        boxes = np.array(list(windows))
        corners = np.concatenate([boxes[:, :2], boxes[:, :2] + boxes[:, 2:] - 1])
        return cls.around(*corners.T)

    @property
    def shape(self) -> tuple[int, int]:
        return self.height, self.width

    @property
    def cells(self) -> int:
        return self.height * self.width

    def padded(self, halo: int) -> "Window":
        return Window(self.row - halo, self.col - halo, self.height + 2 * halo, self.width + 2 * halo)

    def shifted(self, rows: int, cols: int) -> "Window":
        return Window(self.row + rows, self.col + cols, self.height, self.width)

    def overlap(self, other: "Window") -> "Window | None":
        row, col = max(self.row, other.row), max(self.col, other.col)
        height = min(self.row + self.height, other.row + other.height) - row
        width = min(self.col + self.width, other.col + other.width) - col
        return Window(row, col, height, width) if height > 0 and width > 0 else None

    def within(self, outer: "Window") -> tuple[Any, slice, slice]:
        """The index of this window in an array, of any number of bands, that holds `outer`."""
        row, col = self.row - outer.row, self.col - outer.col
        return ..., slice(row, row + self.height), slice(col, col + self.width)

    @property
    def ranges(self) -> tuple[tuple[int, int], tuple[int, int]]:
        """The window as rasterio takes it."""
        return (self.row, self.row + self.height), (self.col, self.col + self.width)


@dataclass(frozen=True)
class Grid:
    crs: str
    """As WKT or an authority code."""
    transform: Affine
    height: int
    width: int

    @property
    def window(self) -> Window:
        return Window(0, 0, self.height, self.width)

    def cut(self, window: Window) -> "Grid":
        return Grid(self.crs, self.transform @ Affine.translation(window.col, window.row), *window.shape)

    def to_world(self, rows: Array, cols: Array, crs: str | None = None) -> tuple[Array, Array]:
        """Fractional cell positions (a centre is at 0.5) to x and y."""
        a, b, c, d, e, f = self.transform[:6]
        return reproject(a * cols + b * rows + c, d * cols + e * rows + f, self.crs, crs or self.crs)

    def to_cells(self, x: Array, y: Array, crs: str) -> tuple[Array, Array]:
        """x and y to fractional rows and columns. They are not finite where the CRS does not reach."""
        x, y = reproject(x, y, crs, self.crs)
        a, b, _, d, e, _ = (~self.transform)[:6]
        x, y = x - self.transform.c, y - self.transform.f
        with np.errstate(invalid="ignore"):
            return d * x + e * y, a * x + b * y

    def offset_in(self, other: "Grid") -> tuple[int, int] | None:
        """The row and column of this grid's first cell in `other`, if their cells coincide."""
        if not same_crs(self.crs, other.crs):
            return None
        rows, cols = np.array([0, 0, self.height]), np.array([0, self.width, 0])
        shifts = np.array(other.to_cells(*self.to_world(rows, cols), other.crs)) - [rows, cols]
        whole = np.round(shifts[:, :1])
        return (int(whole[0, 0]), int(whole[1, 0])) if np.abs(shifts - whole).max() < _SNAP else None

    def footprint_in(self, other: "Grid") -> Window | None:
        """The cells of `other`, or of its continuation, that this grid reaches."""
        if offset := self.offset_in(other):
            return self.window.shifted(*offset)
        rows, cols = other.to_cells(*self.to_world(*self._probes()), self.crs)
        reached = np.isfinite(rows) & np.isfinite(cols)
        if not reached.any():
            return None
        corners = [
            np.array([math.floor(axis.min() + _SNAP), math.ceil(axis.max() - _SNAP) - 1])
            for axis in (rows[reached], cols[reached])
        ]
        return Window.around(*corners)

    def reach_in(self, other: "Grid") -> Window | None:
        """The cells of `other` that this grid reaches."""
        shared: Grid = self
        if not same_crs(self.crs, other.crs) and self.area_m2 > other.area_m2:
            # A continent's outline may have no image in a local CRS; the part near `other` does.
            near = other.footprint_in(self)
            if not (near := near and near.padded(1).overlap(self.window)):
                return None
            shared = self.cut(near)
        footprint = shared.footprint_in(other)
        return footprint and footprint.overlap(other.window)

    def _probes(self) -> tuple[Array, Array]:
        rows, cols = np.meshgrid(np.linspace(0, self.height, 21), np.linspace(0, self.width, 21))
        return rows.ravel(), cols.ravel()

    def to_space(self, rows: Array, cols: Array) -> Array:
        """Cell positions as Earth-centred metres, with a last axis of three."""
        return earth_centred(*self.to_world(rows, cols, WGS84))

    @cached_property
    def cell_sides_m(self) -> tuple[float, float]:
        """The ground height and width of the middle cell."""
        rows, cols = (
            self.height / 2 + np.array([-0.5, 0.5, 0, 0]),
            self.width / 2 + np.array([0, 0, -0.5, 0.5]),
        )
        top, bottom, left, right = self.to_space(rows, cols)
        return float(np.linalg.norm(bottom - top)), float(np.linalg.norm(right - left))

    @property
    def cell_m(self) -> float:
        return math.sqrt(math.prod(self.cell_sides_m))

    @property
    def area_m2(self) -> float:
        """Roughly: every cell is taken to be like the middle one."""
        return self.window.cells * self.cell_m**2

    def at_resolution(self, metres: float) -> "Grid":
        """The same extent in cells of another size: map metres if projected, else metres at the middle."""
        crs = CRS.from_user_input(self.crs)
        if crs.is_projected:
            a, b, _, d, e, _ = self.transform[:6]
            tall, wide = (math.hypot(*side) * crs.linear_units_factor[1] for side in ((b, e), (a, d)))
        else:
            tall, wide = self.cell_sides_m
        return replace(
            self,
            transform=self.transform @ Affine.scale(metres / wide, metres / tall),
            height=max(1, math.ceil(self.height * tall / metres - _SNAP)),
            width=max(1, math.ceil(self.width * wide / metres - _SNAP)),
        )

    @property
    def extent(self) -> str:
        return describe_extent(*self.to_world(*self._probes()), self.crs)


def earth_centred(longitude: Array, latitude: Array) -> Array:
    """Metres on the WGS 84 ellipsoid, with a last axis of three."""
    longitude, latitude = np.radians(longitude), np.radians(latitude)
    flattening = 1 / 298.257223563
    eccentricity2 = flattening * (2 - flattening)
    with np.errstate(invalid="ignore"):
        normal = 6378137 / np.sqrt(1 - eccentricity2 * np.sin(latitude) ** 2)
        ring, height = normal * np.cos(latitude), normal * (1 - eccentricity2) * np.sin(latitude)
        return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), height], axis=-1)


def metric_crs(crs: str, x: Array, y: Array) -> str:
    """That CRS if it is in metres; else the UTM zone of the points' middle."""
    parsed = CRS.from_user_input(crs)
    if parsed.is_projected and parsed.linear_units_factor[1] == 1:
        return crs
    longitude, latitude = reproject(np.asarray(x.mean()), np.asarray(y.mean()), crs, WGS84)
    return parse_crs((32601 if latitude >= 0 else 32701) + int((longitude + 180) // 6) % 60)


def grid_over(x: Array, y: Array, crs: str, cell: float) -> Grid:
    """Its corners lie on multiples of the cell."""
    left, top = math.floor(x.min() / cell), math.ceil(y.max() / cell)
    height, width = top - math.floor(y.min() / cell), math.ceil(x.max() / cell) - left
    return Grid(crs, Affine(cell, 0, left * cell, 0, -cell, top * cell), max(height, 1), max(width, 1))


def local_metres(longitude: Array, latitude: Array) -> Array:
    """(point, 2) positions on a plane that touches the Earth among them."""
    plane = f"+proj=aeqd +lon_0={np.median(longitude)} +lat_0={np.median(latitude)} +datum=WGS84"
    return np.stack(reproject(longitude, latitude, WGS84, plane), axis=1)


def describe_extent(x: Array, y: Array, crs: str | None) -> str:
    where = crs_name(crs) if crs else "no stated CRS"
    return f"x {x.min():.10g} to {x.max():.10g}, y {y.min():.10g} to {y.max():.10g} ({where})"


def parse_crs(crs: Any) -> str:
    try:
        return CRS.from_user_input(int(crs) if str(crs).isdigit() else crs).to_wkt()
    except (CRSError, ValueError) as error:
        raise InputError(
            f"'{crs}' is not a CRS. Give an EPSG code (EPSG:32633), WKT or a PROJ string."
        ) from error


def crs_name(crs: str) -> str:
    parsed = CRS.from_user_input(crs)
    return ":".join(authority) if (authority := parsed.to_authority()) else parsed.to_proj4()


@lru_cache(maxsize=256)
def same_crs(first: str, second: str) -> bool:
    return first == second or CRS.from_user_input(first) == CRS.from_user_input(second)


@lru_cache(maxsize=64)
def _transformer(source: str, target: str) -> Transformer:
    return Transformer.from_crs(source, target, always_xy=True)


def reproject(x: Array, y: Array, source: str, target: str) -> tuple[Array, Array]:
    if same_crs(source, target):
        return x, y
    moved = _transformer(source, target).transform(x, y)
    return np.reshape(moved[0], np.shape(x)), np.reshape(moved[1], np.shape(y))
