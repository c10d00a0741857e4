"""The bands themselves."""

from landloom.core.arrays import Array
from landloom.core.interfaces import Layers
from landloom.features.profile import Spectrum


class Bands:
    halo = 0

    def __init__(self, spectrum: Spectrum) -> None:
        self.names = spectrum.named([band.name for band in spectrum.bands])

    def compute(self, layers: Layers, out: Array) -> None:
        out[:] = layers.values
