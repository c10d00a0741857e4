"""What surrounds a cell: means and deviations in windows of several sizes."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from landloom.core import limits
from landloom.core.arrays import Array, compiled
from landloom.core.interfaces import Layers
from landloom.core.settings import Settings, Several
from landloom.features.indices import Indices
from landloom.features.profile import Spectrum, by_band
from landloom.features.windows import running_totals, window_sums

WindowSizes = Annotated[Several[Annotated[int, Field(ge=2, le=limits.WINDOW_PX)]], Field(min_length=1)]
_PARTS = 4
_STEPS = 2**12
_MOST_STEPS = 2**14


class ContextSettings(Settings):
    windows: WindowSizes = (3, 9, 27, 81)


class Planes:
    """Window statistics of planes whose typical values are `centres` and whose ranges are `spans`."""

    def __init__(self, centres: Sequence[float], spans: Sequence[float], windows: Sequence[int]) -> None:
        self._centres, self._windows, self.halo = centres, np.array(windows), max(windows) // 2
        # Steps are powers of two, so that whole-numbered imagery is not rounded at all.
        self._steps = 2.0 ** np.ceil(np.log2(np.array(spans) / _STEPS))

    def moments(self, planes: Sequence[Array], valid: Array, out: Array) -> None:
        """Fill (plane, window, mean and perhaps deviation, row, column) `out`. The planes have the halo."""
        valid = np.ascontiguousarray(valid)
        shares = np.empty((len(self._windows), *out.shape[-2:]))
        totals = np.empty((2, valid.shape[0] + 1, valid.shape[1] + 1))
        _shares(valid.astype(np.int32), self._windows, self.halo, totals[0], shares)
        for plane, centre, step, target in zip(planes, self._centres, self._steps, out, strict=True):
            plane = np.ascontiguousarray(plane)
            _moments(plane, valid, centre, step, self._windows, self.halo, shares, totals, target)


class Context:
    """For every band, and NDVI where the bands give it. Of a series, for their means in each quarter."""

    def __init__(self, spectrum: Spectrum, settings: ContextSettings) -> None:
        self._indices, self._steps = Indices(spectrum, ["ndvi"]), spectrum.steps
        self._parts = np.array_split(np.arange(self._steps), min(self._steps, _PARTS))
        extra = len(self._indices.planes)
        centres = [profile.median for profile in spectrum.profiles] + [0.0] * extra
        spans = [profile.span for profile in spectrum.profiles] + [2.0] * extra
        each = len(self._parts)
        self._planes = Planes(
            np.repeat(centres, each).tolist(), np.repeat(spans, each).tolist(), settings.windows
        )
        self.halo = self._planes.halo
        self.names = [
            f"{plane}{f'_part{part + 1}' if self._steps > 1 else ''}_{kind}{size}"
            for plane in [band.name for band in spectrum.bands] + self._indices.planes
            for part in range(len(self._parts))
            for size in settings.windows
            for kind in ("mean", "std")
        ]

    def compute(self, layers: Layers, out: Array) -> None:
        series = [*by_band(layers.values, self._steps), *by_band(self._indices.of(layers), self._steps)]
        planes = [mean_of(steps[part[0] : part[-1] + 1]) for steps in series for part in self._parts]
        self._planes.moments(planes, layers.valid, out.reshape(len(planes), -1, 2, *out.shape[1:]))


def mean_of(planes: Array) -> Array:
    """Plane by plane: the order of NumPy's own sum depends on the planes' shape."""
    return planes[0] if len(planes) == 1 else np.asarray(sum(planes)) / np.float32(len(planes))


@compiled
def _shares(valid: Array, windows: Array, halo: int, totals: Array, shares: Array) -> None:
    """One over the number of valid cells in each window."""
    running_totals(valid, 1, totals)
    for w, size in enumerate(windows):
        for i in range(shares.shape[1]):
            row = shares[w, i]
            window_sums(totals, i + halo - size // 2, halo - size // 2, size, size, row)
            for j in range(len(row)):
                row[j] = 1 / max(row[j], 1.0)


@compiled
def _moments(
    plane: Array,
    valid: Array,
    centre: float,
    step: float,
    windows: Array,
    halo: int,
    shares: Array,
    totals: Array,
    out: Array,
) -> None:
    whole = np.empty(plane.shape, np.int32)
    per_step = 1 / step
    for i in range(plane.shape[0]):
        for j in range(plane.shape[1]):
            steps = np.rint((plane[i, j] - centre) * per_step) if valid[i, j] else 0.0
            steps = steps if steps < _MOST_STEPS else _MOST_STEPS
            whole[i, j] = np.int32(steps if steps > -_MOST_STEPS else -_MOST_STEPS)
    running_totals(whole, 1, totals[0])
    has_deviations = out.shape[1] == 2
    if has_deviations:
        running_totals(whole, 2, totals[1])
    sums, squares = np.empty(out.shape[3]), np.empty(out.shape[3])
    for i in range(out.shape[2]):
        for w, size in enumerate(windows):
            start = halo - size // 2
            window_sums(totals[0], i + start, start, size, size, sums)
            share, means, deviations = shares[w, i], out[w, 0, i], out[w, -1, i]
            if not has_deviations:
                for j in range(len(sums)):
                    means[j] = sums[j] * share[j] * step + centre
                continue
            window_sums(totals[1], i + start, start, size, size, squares)
            for j in range(len(sums)):
                mean = sums[j] * share[j]
                variance = np.float32(squares[j] * share[j] - mean * mean)
                means[j] = mean * step + centre
                deviations[j] = np.sqrt(variance if variance > 0 else np.float32(0)) * np.float32(step)
