"""Grey-level co-occurrence (GLCM) textures in a moving window, with no matrix for each cell.

Mean, dissimilarity and homogeneity are window means of a value for each pair of neighbours. Entropy
follows from a histogram of pairs that slides along each row. The matrix is symmetric and normalised,
as scikit-image's is with `symmetric=True, normed=True`; the logarithm is natural.
"""

from typing import Annotated, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from landloom.core.arrays import Array, compiled
from landloom.core.interfaces import Layers
from landloom.core.names import key
from landloom.core.settings import Settings, Several
from landloom.features.context import WindowSizes
from landloom.features.profile import Spectrum
from landloom.features.windows import running_totals, window_sums

STATISTICS = ("mean", "dissimilarity", "homogeneity", "entropy")
_NEIGHBOUR = {0: (0, 1), 45: (1, 1), 90: (1, 0), 135: (1, -1)}
_ONE = 2**26
"""Fractions are summed in fixed point, so that sums are exact."""


class TextureSettings(Settings):
    window: WindowSizes = (15,)
    levels: int = Field(default=32, ge=2, le=256)
    angles: Several[Annotated[Literal[0, 45, 90, 135], BeforeValidator(int)]] = Field(
        default=(0,), min_length=1
    )
    """Statistics are averaged over the angles."""
    bands: Several[str] = ()
    """All, if none is named."""


class Texture:
    def __init__(self, spectrum: Spectrum, settings: TextureSettings) -> None:
        wanted = {key(name) for name in settings.bands}
        self._bands = [
            n
            for n, band in enumerate(spectrum.bands)
            if not wanted or wanted & {key(band.name), key(band.role)}
        ]
        self._profiles, self._settings = spectrum.profiles, settings
        self.halo = max(settings.window) // 2
        self.names = [
            f"{spectrum.bands[band].name}_glcm{size}_{statistic}"
            for band in self._bands
            for size in settings.window
            for statistic in STATISTICS
        ]

    def compute(self, layers: Layers, out: Array) -> None:
        settings = self._settings
        per_band = out.reshape(len(self._bands), len(settings.window), len(STATISTICS), *out.shape[1:])
        for band, targets in zip(self._bands, per_band, strict=True):
            profile = self._profiles[band]
            scaled = (layers.values[band] - np.float32(profile.low)) * np.float32(
                settings.levels / profile.span
            )
            grey = np.where(layers.valid, np.clip(scaled, 0, settings.levels - 1), -1).astype(np.int16)
            for size, target in zip(settings.window, targets, strict=True):
                start = self.halo - size // 2
                part = grey[start : start + out.shape[1] + size - 1, start : start + out.shape[2] + size - 1]
                glcm(part, settings.levels, size, settings.angles, target)


def glcm(grey: Array, levels: int, size: int, angles: tuple[int, ...], out: Array) -> None:
    """Fill (statistic, row, column) `out` for every whole window of `grey`, in which -1 is nodata."""
    out[:] = 0
    for down, across in (_NEIGHBOUR[angle] for angle in angles):
        left, right = max(-across, 0), grey.shape[1] - max(across, 0)
        first, second = grey[: len(grey) - down, left:right], grey[down:, left + across : right + across]
        pairs = np.ascontiguousarray(first), np.ascontiguousarray(second)
        _add_statistics(*pairs, levels, size - down, size - abs(across), 1 / len(angles), out)


@compiled
def _add_statistics(
    first: Array, second: Array, levels: int, height: int, width: int, weight: float, out: Array
) -> None:
    kinds = np.zeros(first.shape, np.uint16)
    values = np.zeros((5, *first.shape), np.int32)
    likeness = np.rint(_ONE / (1 + np.arange(levels) ** 2)).astype(np.int32)
    for i in range(first.shape[0]):
        for j in range(first.shape[1]):
            low, high = min(first[i, j], second[i, j]), max(first[i, j], second[i, j])
            if low >= 0:
                kinds[i, j] = 1 + high * (high + 1) // 2 + low
                values[0, i, j], values[1, i, j], values[2, i, j] = 1, low + high, high - low
                values[3, i, j], values[4, i, j] = likeness[np.uint16(high - low)], low == high
    totals = np.empty((5, first.shape[0] + 1, first.shape[1] + 1))
    for n in range(5):
        running_totals(values[n], 1, totals[n])
    counts = np.arange(height * width + 2)
    logs = np.log(np.maximum(counts, 1))
    n_log_n = np.rint(counts * logs * _ONE).astype(np.int64)
    sums, spread = np.empty((5, out.shape[2])), np.empty(out.shape[2], np.int64)
    columns, histogram = np.ascontiguousarray(kinds.T), np.zeros(levels * (levels + 1) // 2 + 1, np.uint32)
    gains = n_log_n[1:] - n_log_n[:-1]
    for i in range(out.shape[1]):
        for n in range(5):
            window_sums(totals[n], i, 0, height, width, sums[n])
        _slide(columns, i, height, width, gains, histogram, spread)
        for j in range(out.shape[2]):
            pairs = np.uint32(sums[0, j])
            share = weight / max(sums[0, j], 1.0)
            out[0, i, j] += sums[1, j] * share / 2
            out[1, i, j] += sums[2, j] * share
            out[2, i, j] += sums[3, j] * share / _ONE
            # An unequal pair fills two cells of the symmetric matrix, which adds log 2. Kind 0 is no pair.
            concentration = spread[j] - n_log_n[np.uint32(height * width - pairs)]
            out[3, i, j] += (
                (n_log_n[pairs] - concentration) / _ONE + (pairs - sums[4, j]) * np.log(2)
            ) * share


@compiled
def _slide(
    columns: Array, top: int, height: int, width: int, gains: Array, histogram: Array, spread: Array
) -> None:
    """The sum of n log n over the histogram of each window in a row."""
    histogram[:] = 0
    total = 0
    for j in range(width):
        for kind in columns[j, top : top + height]:
            total += gains[histogram[kind]]
            histogram[kind] += 1
    spread[0] = total
    for j in range(1, len(spread)):
        leaving, entering = columns[j - 1, top : top + height], columns[j + width - 1, top : top + height]
        for k in range(height):
            count = np.uint32(histogram[leaving[k]] - 1)
            histogram[leaving[k]] = count
            total -= gains[count]
            count = histogram[entering[k]]
            histogram[entering[k]] = count + 1
            total += gains[count]
        spread[j] = total
