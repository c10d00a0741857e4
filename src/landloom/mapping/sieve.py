"""The minimum mapping unit, exact across tile borders.

Patches inside a block are settled there. Only those that reach a block's edge are carried into one graph
for the whole map. The blocks are fixed, so the result does not depend on the tile size.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.lattice import cell_hectares
from landloom.core.legend import NO_CLASS, recode
from landloom.core.settings import parse_area
from landloom.mapping.canvas import Canvas
from landloom.mapping.patches import Patches, describe, label, merge_small, touching
from landloom.mapping.tiles import Engine, tiles

BLOCK = 1024
_ROUNDING = 1e-6
"""Lets 25 cells of one hectare count as 25 ha."""


def sieve(
    painted: Iterable[tuple[Window, Array]],
    grid: Grid,
    min_area: str | float,
    scratch: Path,
    engine: Engine,
    erase: bool = False,
) -> Iterator[tuple[Window, Array]]:
    """Windows of classes in, windows of classes out, with no patch below `min_area` but islands in nodata.

    With `erase`, small patches become nodata, islands included.
    """
    size, in_cells = parse_area(min_area)
    least = size * (1 - _ROUNDING)
    canvas = Canvas(scratch / "unsieved.tif", grid, "int32", NO_CLASS)
    for window, classes in painted:
        canvas.paint(window, classes.astype(np.int32))
    whole = [
        Window(w.row // BLOCK * BLOCK, w.col // BLOCK * BLOCK, BLOCK, BLOCK)
        for w in tiles(grid, canvas.painted, size=BLOCK)
    ]
    blocks = tiles(grid, whole, size=BLOCK)

    def settle(block: Window) -> tuple[Patches, list[Array]]:
        areas = np.ones(block.shape) if in_cells else cell_hectares(grid, block)
        labels, patches = describe(canvas.read(block), areas, least)
        waiting = np.zeros(len(patches.areas) + 1, bool)
        waiting[np.concatenate(_sides(labels))] = True
        classes = recode(labels, merge_small(*patches, least, waiting[:-1], erase))
        canvas.paint(block, classes)
        labels, patches = describe(classes, areas, least)
        return patches, _sides(labels)

    starts, whole_map = _join(blocks, engine.run(settle, blocks, "Merging small patches"))
    final = merge_small(*whole_map, least, np.zeros(len(whole_map.areas), bool), erase)

    def repaint(block: Window) -> tuple[Window, Array]:
        labels, count = label(canvas.read(block))
        return block, recode(labels, final[starts[block] : starts[block] + count])

    yield from engine.run(repaint, blocks, "Writing")
    canvas.dataset.close()


def _sides(labels: Array) -> list[Array]:
    return [side.copy() for side in (labels[0], labels[-1], labels[:, 0], labels[:, -1])]


def _join(
    blocks: list[Window], settled: Iterable[tuple[Patches, list[Array]]]
) -> tuple[dict[Window, int], Patches]:
    """Number all blocks' patches in one series, and add the borders that run along the blocks' edges."""
    starts, classes, areas, borders = {}, [], [], []
    bottoms: dict[tuple[int, int], Array] = {}
    rights: dict[tuple[int, int], Array] = {}
    start = 0
    for block, (patches, sides) in zip(blocks, settled, strict=True):
        top, bottom, left, right = (np.where(side < 0, -1, side + start) for side in sides)
        for side, facing in ((top, bottoms), (left, rights)):
            if (other := facing.pop((block.row, block.col), None)) is not None:
                borders.append(touching(side, other))
        bottoms[block.row + BLOCK, block.col], rights[block.row, block.col + BLOCK] = bottom, right
        classes.append(patches.classes)
        areas.append(patches.areas)
        borders.append(patches.borders + np.array([start, start, 0], np.int32))
        starts[block], start = start, start + len(patches.areas)
    return starts, Patches(np.concatenate(classes), np.concatenate(areas), np.concatenate(borders))
