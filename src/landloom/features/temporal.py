"""What a series does: how it changes from step to step, and what its seasons are like."""

import numpy as np

from landloom.core.arrays import Array, compiled
from landloom.core.interfaces import Layers
from landloom.features.context import mean_of
from landloom.features.indices import Indices
from landloom.features.profile import Spectrum, by_band

_PERCENTILES = (0, 10, 25, 50, 75, 90, 100)
_LAG = 3
_HARMONICS = 6
_BLOCK = 256


class _OfEachSeries:
    """For every band, and NDVI where the bands give it."""

    halo = 0

    def __init__(self, spectrum: Spectrum, values: list[str]) -> None:
        self._indices, self._steps = Indices(spectrum, ["ndvi"]), spectrum.steps
        planes = [band.name for band in spectrum.bands] + self._indices.planes
        self.names = [f"{plane}_{value}" for plane in planes for value in values]

    def compute(self, layers: Layers, out: Array) -> None:
        series = [*by_band(layers.values, self._steps), *by_band(self._indices.of(layers), self._steps)]
        for steps, target in zip(series, by_band(out, len(out) // len(series)), strict=True):
            self._fill(steps, target)

    def _fill(self, steps: Array, out: Array) -> None:
        raise NotImplementedError


class Differences(_OfEachSeries):
    def __init__(self, spectrum: Spectrum) -> None:
        super().__init__(spectrum, [f"change_{step:02}" for step in range(2, spectrum.steps + 1)])

    def _fill(self, steps: Array, out: Array) -> None:
        np.subtract(steps[1:], steps[:-1], out=out)


class Dynamics(_OfEachSeries):
    """Slower changes, bends, and the series' shape whatever its level and range."""

    def __init__(self, spectrum: Spectrum) -> None:
        first_steps = {"rise": _LAG + 1, "bend": 2, "shape": 1}
        last_steps = {"rise": spectrum.steps, "bend": spectrum.steps - 1, "shape": spectrum.steps}
        super().__init__(
            spectrum,
            [
                f"{name}_{step:02}"
                for name, first in first_steps.items()
                for step in range(first, last_steps[name] + 1)
            ],
        )

    def _fill(self, steps: Array, out: Array) -> None:
        rises, bends, shape = np.split(out, [max(len(steps) - _LAG, 0), len(out) - len(steps)])
        np.subtract(steps[_LAG:], steps[:-_LAG], out=rises)
        bends[:] = np.diff(steps, 2, axis=0)
        np.subtract(steps, mean_of(steps), out=shape)
        deviation = np.sqrt(mean_of(shape * shape))
        # A level series has no shape, only rounding.
        shape /= np.where(deviation > 1e-5 * np.abs(steps[0]), deviation, np.float32(np.inf))


class Seasons(_OfEachSeries):
    """Percentiles of the values and of their changes, the steps of the peak and trough, and harmonics."""

    def __init__(self, spectrum: Spectrum) -> None:
        steps = spectrum.steps
        turns = (
            np.outer(np.arange(1, min(_HARMONICS, (steps - 1) // 2) + 1), np.arange(steps))
            * 2
            * np.pi
            / steps
        )
        self._waves = (np.stack([np.cos(turns), np.sin(turns)], axis=1) * 2 / steps).astype(np.float32)
        spread = [*(f"p{percentile}" for percentile in _PERCENTILES), "mean", "std"]
        names = [*spread, *(f"change_{name}" for name in spread), "roughness", "peak_step", "trough_step"]
        names += [
            f"{name}{number + 1}" for number in range(len(turns)) for name in ("cos", "sin", "amplitude")
        ]
        super().__init__(spectrum, names)

    def _fill(self, steps: Array, out: Array) -> None:
        _summarise(
            np.ascontiguousarray(steps).reshape(len(steps), -1),
            self._waves,
            out.reshape(len(out), -1),
        )


@compiled
def _summarise(series: Array, waves: Array, out: Array) -> None:
    steps, found = len(series), np.empty((len(out), _BLOCK), np.float32)
    values, changes = np.zeros((steps, _BLOCK), np.float32), np.empty((steps - 1, _BLOCK), np.float32)
    spread = len(_PERCENTILES) + 2
    for start in range(0, series.shape[1], _BLOCK):
        size = min(_BLOCK, series.shape[1] - start)
        for s in range(steps):
            for n in range(size):
                values[s, n] = series[s, start + n]
        for s in range(steps - 1):
            for n in range(_BLOCK):
                changes[s, n] = values[s + 1, n] - values[s, n]
        found[:] = 0
        _turns(values, changes, found[2 * spread :])
        for h in range(len(waves)):
            _harmonic(values, waves[h], found[len(found) - 3 * (len(waves) - h) :])
        _spread(values, found)
        _spread(changes, found[spread:])
        for f in range(len(out)):
            for n in range(size):
                out[f, start + n] = found[f, n]


@compiled
def _spread(rows: Array, out: Array) -> None:
    """Percentiles, mean and deviation. It sorts `rows` down each column, by Batcher's network."""
    count, merged = len(rows), 1
    while merged < count:
        gap = merged
        while gap:
            for first in range(gap % merged, count - gap, 2 * gap):
                for i in range(first, min(first + gap, count - gap)):
                    if i // (2 * merged) == (i + gap) // (2 * merged):
                        low, high = rows[i], rows[i + gap]
                        for n in range(_BLOCK):
                            a, b = low[n], high[n]
                            low[n], high[n] = a if a < b else b, b if a < b else a
            gap //= 2
        merged *= 2
    for p, percentile in enumerate(_PERCENTILES):
        rank = percentile * (count - 1) / 100
        low, high, share = rows[int(rank)], rows[min(int(rank) + 1, count - 1)], np.float32(rank % 1)
        for n in range(_BLOCK):
            out[p, n] = low[n] + share * (high[n] - low[n])
    mean, deviation = out[len(_PERCENTILES)], out[len(_PERCENTILES) + 1]
    for row in rows:
        for n in range(_BLOCK):
            mean[n] += row[n] / np.float32(count)
    for row in rows:
        for n in range(_BLOCK):
            deviation[n] += (row[n] - mean[n]) * (row[n] - mean[n])
    for n in range(_BLOCK):
        deviation[n] = np.sqrt(deviation[n] / np.float32(count))


@compiled
def _turns(values: Array, changes: Array, out: Array) -> None:
    """The mean size of the second differences, and the steps of the highest and lowest value."""
    roughness, peak, trough, highest, lowest = out[0], out[1], out[2], values[0].copy(), values[0].copy()
    for s in range(1, len(changes)):
        for n in range(_BLOCK):
            roughness[n] += abs(changes[s, n] - changes[s - 1, n]) / np.float32(len(changes) - 1)
    peak[:] = trough[:] = 1
    for s in range(len(values)):
        row, step = values[s], np.float32(s + 1)
        for n in range(_BLOCK):
            peak[n], highest[n] = (
                step if row[n] > highest[n] else peak[n],
                (row[n] if row[n] > highest[n] else highest[n]),
            )
        for n in range(_BLOCK):
            trough[n], lowest[n] = (
                step if row[n] < lowest[n] else trough[n],
                (row[n] if row[n] < lowest[n] else lowest[n]),
            )


@compiled
def _harmonic(values: Array, wave: Array, out: Array) -> None:
    cosine, sine, amplitude = out[0], out[1], out[2]
    for s in range(len(values)):
        row, along, across = values[s], wave[0, s], wave[1, s]
        for n in range(_BLOCK):
            cosine[n] += row[n] * along
            sine[n] += row[n] * across
    for n in range(_BLOCK):
        amplitude[n] = np.sqrt(cosine[n] * cosine[n] + sine[n] * sine[n])
