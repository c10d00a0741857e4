"""Geo-objects on a grid: the area, length and number in each cell, and the distance to the nearest.

All sums are of whole numbers, and no cell's value depends on the window that it is in.
"""

import math
from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array, compiled
from landloom.core.grid import WGS84, Grid, Window
from landloom.core.objects import PER_DEGREE, GeoObjects, spans

WHOLE_CELL = 4096
"""In the units of area. Length is in decimetres."""
_ROW_STEPS, _FINE = 4096, 1024
COUNT, LENGTH, AREA = range(3)


class Placed(NamedTuple):
    """The objects near a window, in the grid's rows and columns."""

    rows: Array
    cols: Array
    starts: Array
    """Of each part, and of the end."""
    kinds: Array
    dimensions: Array
    """Of each part."""
    centres: Array
    """(object, 3): row, column and kind."""
    sides: Array
    """(2, the window's row): the cells' height and width on the ground."""
    window: tuple[int, int, int, int]


def row_sides(grid: Grid, window: Window) -> Array:
    """Taken down the grid's middle, which is exact in degrees and in Mercator."""
    rows = np.arange(*window.ranges[0]) + 0.5
    middle = np.full(len(rows), grid.width / 2)
    steps = (
        grid.to_space(rows + down, middle + across) - grid.to_space(rows - down, middle - across)
        for down, across in ((0.5, 0), (0, 0.5))
    )
    return np.nan_to_num(np.linalg.norm(list(steps), axis=-1), nan=grid.cell_m).clip(min=grid.cell_m / 20)


def place(objects: GeoObjects, grid: Grid, window: Window) -> Placed:
    probes = np.meshgrid(*(np.linspace(start - 2, stop + 2, 9) for start, stop in window.ranges))
    chosen = objects.near(*grid.to_world(probes[0], probes[1], WGS84))
    parts, counts = spans(*objects.parts[chosen].T), np.diff(objects.parts[chosen]).ravel()
    starts, stops = objects.part_starts[parts], objects.part_starts[parts + 1]
    degrees = np.concatenate([objects.vertices[spans(starts, stops)] / PER_DEGREE, objects.centroids[chosen]])
    cells = np.nan_to_num(
        grid.to_cells(degrees[:, 0] + objects.meridian, degrees[:, 1], WGS84), nan=1e7
    ).clip(-1e7, 1e7)
    (rows, cols), centres = cells[:, : len(degrees) - len(chosen)], cells[:, len(degrees) - len(chosen) :]
    return Placed(
        np.rint(rows * _ROW_STEPS) / _ROW_STEPS,
        np.ascontiguousarray(cols),
        np.append(0, np.cumsum(stops - starts)),
        objects.kinds[chosen].repeat(counts),
        objects.dimensions[chosen].repeat(counts),
        np.column_stack([*np.floor(centres), objects.kinds[chosen]]).astype(np.int64),
        row_sides(grid, window),
        (int(window.row), int(window.col), int(window.height), int(window.width)),
    )


def by_kind(objects: GeoObjects, plane_of_class: Array) -> Array:
    """(kind, slot): the planes of each kind's classes, then -1."""
    planes = [
        np.unique(own[own >= 0])
        for own in np.split(plane_of_class[objects.members], objects.kind_starts[1:-1])
    ]
    table = np.full((len(planes), max(map(len, planes)) + 1), -1, np.int32)
    for row, own in zip(table, planes, strict=True):
        row[: len(own)] = own
    return table


def burn(placed: Placed, measure: int, planes: Array, count: int) -> Array:
    """(plane, row, column) whole numbers, for `planes` from `by_kind`."""
    out = np.zeros((count, *placed.window[2:]), np.int32)
    if measure == COUNT:
        _count(placed, planes, out)
        return out
    _trace(placed, measure, planes, out)
    if measure == AREA:
        np.abs(np.cumsum(out, axis=2, out=out), out=out)
        np.minimum((out + _FINE // 2) // _FINE, WHOLE_CELL, out=out)
    return out


@compiled
def _count(placed: Placed, planes: Array, out: Array) -> None:
    top, left, height, width = placed.window
    for row, col, kind in placed.centres:
        if 0 <= row - top < height and 0 <= col - left < width:
            for plane in planes[kind]:
                if plane >= 0:
                    out[plane, row - top, col - left] += 1


@compiled
def _trace(placed: Placed, measure: int, planes: Array, out: Array) -> None:
    """Each edge, row by row.

    For area, a cell gets the step in what lies right of the edge, to be summed along.
    """
    top, left, height, width = placed.window
    for part in range(len(placed.kinds)):
        own = planes[placed.kinds[part]]
        if placed.dimensions[part] != measure or own[0] < 0:
            continue
        for v in range(placed.starts[part], placed.starts[part + 1] - 1):
            y0, x0, y1, x1 = placed.rows[v], placed.cols[v], placed.rows[v + 1], placed.cols[v + 1]
            for row in range(
                max(math.floor(min(y0, y1)), top), min(math.floor(max(y0, y1)) + 1, top + height)
            ):
                ya, yb = min(max(y0, row), row + 1), min(max(y1, row), row + 1)
                xa, xb = x0, x1
                if y0 != y1:
                    xa, xb = x0 + (x1 - x0) * (ya - y0) / (y1 - y0), x0 + (x1 - x0) * (yb - y0) / (y1 - y0)
                low, high = min(xa, xb), max(xa, xb)
                whole = (yb - ya) * WHOLE_CELL * _FINE
                if measure == LENGTH:
                    whole = 10 * math.hypot(
                        (yb - ya) * placed.sides[0, row - top], (high - low) * placed.sides[1, row - top]
                    )
                first, last = max(math.floor(low), left), max(math.floor(high) + 1, left)
                before = 0 if measure == AREA else round(whole * _passed(low, high, first, False))
                for col in range(first, min(last + 1, left + width)):
                    so_far = round(whole * _passed(low, high, col + 1, measure == AREA))
                    for plane in own:
                        if plane < 0:
                            break
                        out[plane, row - top, col - left] += so_far - before
                    before = so_far


@compiled
def _passed(low: float, high: float, x: float, as_area: bool) -> float:
    """The share of an edge that lies left of `x`; or of the cell that ends there, the share right of the
    edge.
    """
    if not as_area:
        return 0.0 if x <= low else 1.0 if x >= high else (x - low) / (high - low)
    if high - low < 1e-6 or x - high >= 1:
        return min(max(x - (low + high) / 2, 0.0), 1.0)
    far, near = max(x - low, 0.0), max(x - high, 0.0)
    return ((far * far / 2 if far < 1 else far - 0.5) - near * near / 2) / (high - low)


@compiled
def nearest(
    placed: Placed, planes: Array, window: tuple[int, int, int, int], reach: float, out: Array
) -> None:
    """Metres from the centres of a window inside the placed one: at most `reach`, and 0 inside a polygon."""
    top, left, height, width = window
    sides = placed.sides[:, top - placed.window[0] : top - placed.window[0] + height]
    down, across = reach / sides[0].min(), reach / sides[1].min()
    windings, squares = np.zeros((len(out), height, width), np.int16), np.empty(width, np.float32)
    out[:] = reach * reach
    for part in range(len(placed.kinds)):
        own, start, stop = planes[placed.kinds[part]], placed.starts[part], placed.starts[part + 1]
        if own[0] < 0:
            continue
        for v in range(start, max(stop - 1, start + 1)):
            y0, x0, y1, x1 = (
                placed.rows[v],
                placed.cols[v],
                placed.rows[min(v + 1, stop - 1)],
                placed.cols[min(v + 1, stop - 1)],
            )
            first, last = (
                max(math.floor(min(x0, x1) - across), left),
                min(math.ceil(max(x0, x1) + across), left + width),
            )
            for row in range(
                max(math.floor(min(y0, y1) - down), top), min(math.ceil(max(y0, y1) + down), top + height)
            ):
                tall, wide, y = sides[0, row - top], sides[1, row - top], row + 0.5
                crossed = width
                if placed.dimensions[part] == 2 and (y0 <= y) != (y1 <= y):
                    crossed = max(math.ceil(x0 + (x1 - x0) * (y - y0) / (y1 - y0) - 0.5) - left, 0)
                dx, dy, py = (x1 - x0) * wide, (y1 - y0) * tall, (y - y0) * tall
                inverse, count = 1 / max(dx * dx + dy * dy, 1e-12), max(last - first, 0)
                for n in range(count):
                    px = (first + n + 0.5 - x0) * wide
                    along = min(max((px * dx + py * dy) * inverse, 0.0), 1.0)
                    squares[n] = (px - along * dx) ** 2 + (py - along * dy) ** 2
                for plane in own:
                    if plane < 0:
                        break
                    if crossed < width:
                        windings[plane, row - top, crossed] += 1 if y1 > y0 else -1
                    least = out[plane, row - top, first - left :]
                    for n in range(count):
                        least[n] = min(least[n], squares[n])
    for plane in range(len(out)):
        for row in range(height):
            winding = 0
            for col in range(width):
                winding += windings[plane, row, col]
                out[plane, row, col] = 0 if winding else math.sqrt(out[plane, row, col])
