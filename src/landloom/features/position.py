"""Where a cell is. It helps among the labels, and misleads away from them."""

from landloom.core.arrays import Array
from landloom.core.interfaces import Layers


class Position:
    halo = 0
    names = ("longitude", "latitude")

    def compute(self, layers: Layers, out: Array) -> None:
        out[:] = layers.locate()
