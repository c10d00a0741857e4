"""Training samples from labels of any density, in bounded memory."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from landloom.assessment.allocation import training_quotas
from landloom.core import lottery
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Batch
from landloom.core.lattice import cell_hectares
from landloom.core.legend import Legend
from landloom.core.progress import note
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.area import Area, disjoint
from landloom.sources.classes.cells import Cells
from landloom.sources.classes.labels import PlacedLabels, cells_within
from landloom.workflows.models.stack import FeaturePath, Stack

_MOST_VALUES = 60_000_000
"""Samples times features: 240 MB."""
_SMALL_BLOCK = 32


@dataclass(frozen=True)
class Samples:
    batch: Batch
    legend: Legend
    rows: Array
    """On the grid, or the line in a table."""
    cols: Array
    labelled: Array
    """Each class's usable labelled cells, of which the batch may be a part."""


def gather(stack: Stack, labels: PlacedLabels, area: Area, most: int, seed: int, engine: Engine) -> Samples:
    """Count the usable labels, then draw from each class at a rate that favours the rare ones."""
    windows = stack.tiles(engine, stack.grid, labels.footprints, area.footprints)
    if not tiles(stack.grid, labels.footprints, *stack.coverages()):
        raise disjoint(f"The labels {labels.where}", labels.extent, "the imagery", stack.grid)
    counts = _census(stack, labels, area, windows, engine)
    rates = training_quotas(counts, min(most, room_for(stack))) / np.maximum(counts, 1)

    def draw(window: Window) -> list[tuple[Cells, Array]]:
        cells = cells_within(labels, area, window)
        cells = cells.take(lottery.draw(cells.rows, cells.cols, seed) < rates[cells.classes])
        found = []
        for block, part in _blocks(cells, stack.halo):
            layers, _ = stack.read(block, stack.halo)
            part = part.take(part.pick(layers.with_halo(0).valid, block))
            found.append(
                (part, stack.rows(layers, part.pick(np.arange(block.cells).reshape(block.shape), block)))
            )
        return found

    parts = [part for found in engine.spread(draw, windows, "Sampling") for part in found]
    columns = np.concatenate([cells[:4] for cells, _ in parts], axis=1)
    # In an order that owes nothing to the tiles, so that the model does not either.
    order = np.lexsort(columns[::-1])
    rows, cols, classes, groups = columns[:, order]
    present, classes, drawn = np.unique(classes, return_inverse=True, return_counts=True)
    batch = Batch(
        values=_joined([values for _, values in parts], order),
        labels=classes,
        classes=len(present),
        weights=(counts[present] / drawn)[classes],
        coordinates=ground_positions(stack.grid, rows, cols),
        groups=None if (groups < 0).any() else groups,
        series=stack.series,
        encoding=stack.encoding,
    )
    return Samples(batch, labels.legend.subset(present), rows, cols, counts[present])


def _joined(parts: list[Array], order: Array) -> Array:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate([part.T for part in parts], axis=1).take(order, axis=1).T
    from scipy.sparse import vstack

    return vstack(parts, format="csr")[order]


def room_for(stack: FeaturePath) -> int:
    return _MOST_VALUES // stack.width


def ground_positions(grid: Grid, rows: Array, cols: Array) -> Array:
    return np.stack([rows, cols], axis=1) * grid.cell_sides_m


def _blocks(cells: Cells, halo: int) -> Iterator[tuple[Window, Cells]]:
    """One window round all the cells or, if that is less work, a small one round each knot of them."""
    if not len(cells.rows):
        return
    whole = Window.around(cells.rows, cells.cols)
    places = cells.rows // _SMALL_BLOCK << 32 | cells.cols // _SMALL_BLOCK
    knots = np.unique(places)
    if len(knots) * (_SMALL_BLOCK + 2 * halo + 32) ** 2 > whole.padded(halo).cells:
        yield whole, cells
        return
    for part in (cells.take(places == knot) for knot in knots):
        yield Window.around(part.rows, part.cols), part


def _census(stack: Stack, labels: PlacedLabels, area: Area, windows: list[Window], engine: Engine) -> Array:
    """Count each class's usable cells, and say what is lost."""
    classes = len(labels.legend)

    def count(window: Window) -> tuple[Array, int]:
        cells = cells_within(labels, area, window)
        tally = np.zeros((4, classes))
        for block, part in _blocks(cells, 0):
            layers, filled = stack.read(block)
            valid = part.pick(layers.valid, block)
            lost = 0 if valid.all() else ~valid * part.pick(cell_hectares(stack.grid, block), block)
            for row, weights in zip(
                tally, (valid, valid & part.pick(filled, block), ~valid, valid * 0 + lost), strict=True
            ):
                row += np.bincount(part.classes, weights, classes)
        return tally, cells.contested

    tallies = list(engine.spread(count, windows, "Reading labels"))
    usable, filled, lost, lost_ha = sum((tally for tally, _ in tallies), np.zeros((4, classes)))
    names = [entry.label for entry in labels.legend]
    if contested := sum(contested for _, contested in tallies):
        note(f"{contested:,} cells lie in overlapping polygons of different classes, and are left out.")
    if filled.any():
        note(
            f"{filled.sum():,.0f} labelled cells lack some bands, which are estimated from their other bands."
        )
    if lost.any():
        losses = (
            f"{names[k]} {lost_ha[k]:,.2f} ha ({lost[k] / (lost[k] + usable[k]):.0%})"
            for k in np.flatnonzero(lost)
        )
        note(f"Labels on nodata or masked cells are left out: {listing(losses, 30)}.")
    if np.count_nonzero(usable) < 2:
        found = listing(names[k] for k in np.flatnonzero(usable)) or "no class"
        raise InputError(
            f"{labels.where} labels {found} on valid cells of the imagery and the area. Training needs two"
            " classes or more."
        )
    if not usable.all():
        note(
            f"No usable label is left for {listing(names[k] for k in np.flatnonzero(usable == 0))}, so the"
            " map will not show that."
        )
    return usable.astype(np.int64)
