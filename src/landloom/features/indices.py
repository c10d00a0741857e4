"""Spectral indices. A formula's parameters name the bands that it needs, as reflectances from 0 to 1."""

import inspect
from collections.abc import Callable, Sequence

import numpy as np

from landloom.core.arrays import Array
from landloom.core.interfaces import Layers
from landloom.features.profile import Spectrum, by_band


def _ratio(above: Array, below: Array) -> Array:
    """Held within ±10, and 0 for 0/0, so that near-black cells stay usable."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.clip(above / np.where(below == 0, np.float32(np.inf), below), -10, 10)


def _difference(first: Array, second: Array) -> Array:
    return _ratio(first - second, first + second)


def _luminance(red: Array, green: Array, blue: Array) -> Array:
    return (np.maximum(np.maximum(red, green), blue) + np.minimum(np.minimum(red, green), blue)) / 2


def _savi(nir: Array, red: Array, soil: Array | float) -> Array:
    return _ratio((nir - red) * (1 + soil), nir + red + soil)


FORMULAS: dict[str, Callable[..., Array]] = {
    # The six neo-channels of Rousset et al. (2021). They call `savi_luminance` MSAVI and `ndwi` MNDWI.
    "luminance": _luminance,
    "c3": lambda red, green, blue: np.arctan2(blue, np.maximum(red, green)),
    "ndvi": lambda nir, red: _difference(nir, red),
    "savi_luminance": lambda nir, red, green, blue: _savi(nir, red, _luminance(red, green, blue)),
    "exg": lambda red, green, blue: _ratio(2 * green - red - blue, red + green + blue),
    "ndwi": lambda green, nir: _difference(green, nir),
    # The usual others.
    "savi": lambda nir, red: _savi(nir, red, 0.5),
    "msavi": lambda nir, red: (
        (2 * nir + 1 - np.sqrt(np.maximum((2 * nir + 1) ** 2 - 8 * (nir - red), 0))) / 2
    ),
    "evi": lambda nir, red, blue: _ratio(2.5 * (nir - red), nir + 6 * red - 7.5 * blue + 1),
    "ngrdi": lambda green, red: _difference(green, red),
    "mndwi": lambda green, swir1: _difference(green, swir1),
    "ndmi": lambda nir, swir1: _difference(nir, swir1),
    "ndbi": lambda swir1, nir: _difference(swir1, nir),
    "nbr": lambda nir, swir2: _difference(nir, swir2),
    "ndti": lambda swir1, swir2: _difference(swir1, swir2),
    "bsi": lambda swir1, red, nir, blue: _difference(swir1 + red, nir + blue),
    "ndre": lambda nir, rededge1: _difference(nir, rededge1),
    "brightness": lambda red, green, nir: np.sqrt((red * red + green * green + nir * nir) / 3),
}
NEEDS = {name: tuple(inspect.signature(formula).parameters) for name, formula in FORMULAS.items()}
NEO_CHANNELS = tuple(FORMULAS)[:6]
USUAL = (*NEO_CHANNELS, "ngrdi", "mndwi", "ndmi", "nbr", "ndti", "bsi", "ndre")
"""What `indices` means. The rest repeat one of these too closely to help a classifier."""


def possible(names: Sequence[str], spectrum: Spectrum) -> list[str]:
    return [
        name for name in names if set(NEEDS[name]) <= spectrum.roles.keys() and name not in spectrum.roles
    ]


class Indices:
    halo = 0

    def __init__(self, spectrum: Spectrum, names: Sequence[str]) -> None:
        self.planes, self._steps = possible(names, spectrum), spectrum.steps
        self.names = spectrum.named(self.planes)
        self._bands = {role: spectrum.roles[role] for name in self.planes for role in NEEDS[name]}
        self._unit = np.float32(spectrum.unit)

    def of(self, layers: Layers) -> Array:
        """For the halo too."""
        values = np.empty((len(self.names), *layers.valid.shape), np.float32)
        self.compute(layers, values)
        return values

    def compute(self, layers: Layers, out: Array) -> None:
        # In strips, so that the formulas' intermediate arrays stay in cache.
        height = max(1, 2**16 // (out.shape[2] * self._steps))
        values, targets = by_band(layers.values, self._steps), by_band(out, self._steps)
        for top in range(0, out.shape[1] if self.planes else 0, height):
            rows = slice(top, top + height)
            bands = {role: values[band, :, rows] / self._unit for role, band in self._bands.items()}
            for name, target in zip(self.planes, targets, strict=True):
                target[:, rows] = FORMULAS[name](*(bands[role] for role in NEEDS[name]))
