"""How much of each class surrounds a cell, in windows of several sizes."""

import numpy as np

from landloom.core.arrays import Array
from landloom.core.interfaces import Layers
from landloom.core.settings import Settings
from landloom.features.context import Planes, WindowSizes
from landloom.features.profile import Spectrum


class FractionSettings(Settings):
    windows: WindowSizes = (3, 9, 27, 81)


class Fractions:
    def __init__(self, spectrum: Spectrum, settings: FractionSettings) -> None:
        count = len(spectrum.bands)
        self._planes = Planes([0] * count, [1] * count, settings.windows)
        self.halo = self._planes.halo
        self.names = [f"{band.name}_share{size}" for band in spectrum.bands for size in settings.windows]
        self._shape = count, len(settings.windows), 1

    def compute(self, layers: Layers, out: Array) -> None:
        self._planes.moments(list(layers.values), layers.valid, out.reshape(*self._shape, *out.shape[1:]))


class Sides:
    """How each class's share rises from west to east and from south to north: maps are seldom in register."""

    def __init__(self, spectrum: Spectrum) -> None:
        self.halo = 1
        self.names = [f"{band.name}_{side}" for band in spectrum.bands for side in ("east", "north")]

    def compute(self, layers: Layers, out: Array) -> None:
        shares = np.where(layers.valid, layers.values, 0)
        down, across = (
            shares[:, :-2] + shares[:, 1:-1] + shares[:, 2:],
            shares[..., :-2] + shares[..., 1:-1] + shares[..., 2:],
        )
        np.subtract(down[..., 2:], down[..., :-2], out[::2])
        np.subtract(across[:, :-2], across[:, 2:], out[1::2])
