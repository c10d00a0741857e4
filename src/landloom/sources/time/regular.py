"""Observations with gaps, on any days, as regular series."""

import numpy as np

from landloom.core.arrays import Array, compiled
from landloom.sources.time.seasons import Calendar

_BLOCK = 512


def regularise(observed: Array, days: Array, calendar: Calendar) -> Array:
    """(band, observation, sample) to (band, step, sample), linearly between the nearest clear observations.

    Those of one day are averaged, and the ends are held level. A sample that lacks any band is all NaN.
    """
    distinct, which = np.unique(days, return_inverse=True)
    order = np.argsort(which, kind="stable")
    series = np.empty((len(observed), len(calendar.days), observed.shape[2]), np.float32)
    starts = np.searchsorted(which[order], np.arange(len(distinct) + 1))
    _interpolate(
        np.ascontiguousarray(observed),
        order,
        starts,
        distinct.astype(np.float32),
        np.array(calendar.days, np.float32),
        series,
    )
    if calendar.smooth >= 5:
        from scipy.signal import savgol_filter

        series = savgol_filter(series, calendar.smooth | 1, 2, axis=1, mode="nearest")
    unseen = np.isnan(series[:, 0]).any(axis=0)
    if unseen.any():
        series[..., unseen] = np.nan
    return series


@compiled
def _interpolate(
    observed: Array, order: Array, starts: Array, days: Array, steps: Array, series: Array
) -> None:
    means = np.empty((len(days), _BLOCK), np.float32)
    earlier_days = np.empty((len(steps), _BLOCK), np.float32)
    value, day = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    for band in range(len(observed)):
        for start in range(0, observed.shape[2], _BLOCK):
            end = min(start + _BLOCK, observed.shape[2])
            for d in range(len(days)):
                value[:], day[:] = 0, 0
                for observation in order[starts[d] : starts[d + 1]]:
                    row = observed[band, observation, start:end]
                    for n in range(len(row)):
                        value[n] += row[n] if row[n] == row[n] else np.float32(0)
                        day[n] += np.float32(row[n] == row[n])
                for n in range(_BLOCK):
                    means[d, n] = value[n] / day[n]
            value[:], d = np.nan, 0
            for s in range(len(steps)):
                while d < len(days) and days[d] <= steps[s]:
                    _see(means[d], days[d], value, day)
                    d += 1
                out = series[band, s, start:end]
                for n in range(len(out)):
                    out[n], earlier_days[s, n] = value[n], day[n]
            value[:], d = np.nan, len(days) - 1
            for s in range(len(steps) - 1, -1, -1):
                while d >= 0 and days[d] > steps[s]:
                    _see(means[d], days[d], value, day)
                    d -= 1
                out, since, now = series[band, s, start:end], earlier_days[s], steps[s]
                for n in range(len(out)):
                    between = out[n] + (value[n] - out[n]) * ((now - since[n]) / (day[n] - since[n]))
                    out[n] = between if between == between else out[n] if out[n] == out[n] else value[n]


@compiled
def _see(row: Array, today: np.float32, value: Array, day: Array) -> None:
    for n in range(len(row)):
        day[n] = today if row[n] == row[n] else day[n]
        value[n] = row[n] if row[n] == row[n] else value[n]
