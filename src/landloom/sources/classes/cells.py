"""Labelled cells of a grid."""

from typing import NamedTuple

from landloom.core.arrays import Array
from landloom.core.grid import Window


class Cells(NamedTuple):
    """Labelled cells. Two points in one cell are two entries."""

    rows: Array
    cols: Array
    classes: Array
    groups: Array
    """The row, in its file, of the polygon or point that each came from, or -1."""
    contested: int = 0
    """Cells left out because polygons of different classes overlap there."""

    def take(self, chosen: Array) -> "Cells":
        return Cells(
            self.rows[chosen], self.cols[chosen], self.classes[chosen], self.groups[chosen], self.contested
        )

    def pick(self, values: Array, window: Window) -> Array:
        """What an array over `window` holds at these cells."""
        return values[..., self.rows - window.row, self.cols - window.col]
