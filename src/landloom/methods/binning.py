"""Features as 8-bit ranks. Trees and kernels are fitted and run on these, which is quick and exact."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from landloom.core.arrays import Array, compiled
from landloom.methods.scores import checked

EDGES = 255
_GUIDE_CELLS = 4096
_MOST_ROWS = 100_000


@dataclass(frozen=True)
class Binning:
    """A value's bin is the number of its feature's edges below it. NaN falls in bin 0.

    >>> binning = Binning.fit(np.array([[1.0], [2.0], [4.0]]))
    >>> binning.apply(np.array([[0.0], [2.0], [9.0]])).tolist()
    [[0, 127, 255]]
    """

    edges: Array
    """(feature, 255), ascending."""

    @classmethod
    def fit(cls, values: Array) -> "Binning":
        rows = values[:: len(values) // _MOST_ROWS + 1]
        return cls(np.stack([_edges(column) for column in rows.T]))

    @classmethod
    def restore(cls, edges: Array, features: int) -> "Binning":
        if (np.diff(checked(edges, np.float32, (features, EDGES))) < 0).any():
            raise ValueError("the bins are out of order")
        return cls(edges)

    def apply(self, values: Array) -> Array:
        """(sample, feature) values to (feature, sample) bins."""
        columns = np.ascontiguousarray(values.T, np.float32)
        bins = np.empty(columns.shape, np.uint8)
        _rank(columns, *self._search_tables, bins)
        return bins

    @cached_property
    def _search_tables(self) -> tuple[Array, Array, Array, Array]:
        """Edges with a sentinel, and a linear table that says where among them to start looking."""
        low = self.edges[:, 1].astype(np.float64)
        span = self.edges[:, -2] - low
        scale = (_GUIDE_CELLS - 2) / np.where(span > 0, span, np.inf)
        guide = np.zeros((len(low), _GUIDE_CELLS), np.uint8)
        for row, edges, start, width in zip(guide, self.edges, low, span, strict=True):
            # Slightly below each cell's start, so that rounding never begins the search too late.
            floors = start + (np.arange(1, _GUIDE_CELLS) - 0.01) * width / (_GUIDE_CELLS - 2)
            row[1:] = np.searchsorted(edges, floors)
        padded = np.pad(self.edges, ((0, 0), (0, 1)), constant_values=np.inf)
        return padded, low, scale, guide


def _edges(column: Array) -> Array:
    """Quantiles with ties spread out, so that a split between two samples falls midway between them."""
    distinct, counts = np.unique(column[np.isfinite(column)], return_counts=True)
    if not len(distinct):
        return np.zeros(EDGES, np.float32)
    # No value may take up more than one bin's worth of ranks: that would waste the others.
    counts = (
        np.minimum(counts, max(counts.sum() // EDGES, 1)) if len(distinct) > EDGES else np.ones_like(counts)
    )
    ranks = np.cumsum(counts) - counts / 2
    wanted = np.linspace(ranks[0], ranks[-1], 2 * EDGES + 1)[1::2]
    return np.interp(wanted, ranks, distinct).astype(np.float32)


@compiled
def _rank(columns: Array, edges: Array, low: Array, scale: Array, guide: Array, bins: Array) -> None:
    for f in range(len(columns)):
        values, bounds, starts, ranks = columns[f], edges[f], guide[f], bins[f]
        origin, per_unit = low[f], scale[f]
        for p in range(len(values)):
            value = values[p]
            cell = (value - origin) * per_unit
            cell = cell if cell > 0 else 0.0
            cell = cell if cell < _GUIDE_CELLS - 1 else _GUIDE_CELLS - 1.0
            rank = np.uint64(starts[np.uint32(cell)])
            rank += np.uint64(value > bounds[rank])
            while value > bounds[rank]:
                rank += np.uint64(1)
            ranks[p] = rank
