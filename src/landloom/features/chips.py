"""Chips made whole, and summed up in a few numbers for methods that cannot look at pictures."""

from collections.abc import Sequence

import numpy as np

from landloom.core.arrays import Array, compiled

_QUANTILES = (2, 10, 25, 50, 75, 90, 98)
_LAGS = (1, 2, 4, 8)
_NAMES = (
    "mean",
    "std",
    "middle",
    *(f"p{quantile}" for quantile in _QUANTILES),
    *(f"{kind}{lag}" for lag in _LAGS for kind in ("contrast", "peaks", "direction")),
)
_SORTED_SIDE = 16


def complete(chips: Array) -> None:
    """Fill (chip, feature, row, column) gaps in place: by mirroring at an edge, else by the mean."""
    for number in np.flatnonzero(np.isnan(chips.sum(axis=(1, 2, 3)))):
        chip = chips[number]
        rows, cols = np.nonzero(~np.isnan(chip).all(axis=0))
        if not len(rows):
            chip[:] = 0
            continue
        margins = [
            (0, 0),
            (rows.min(), chip.shape[1] - 1 - rows.max()),
            (cols.min(), chip.shape[2] - 1 - cols.max()),
        ]
        chip[:] = np.pad(
            chip[:, rows.min() : rows.max() + 1, cols.min() : cols.max() + 1], margins, "symmetric"
        )
        for plane in chip:
            missing = np.isnan(plane)
            plane[missing] = 0 if missing.all() else plane[~missing].mean()


def statistic_names(features: Sequence[str]) -> list[str]:
    return [f"{feature}_{name}" for feature in features for name in _NAMES]


def statistics(chips: Array) -> Array:
    """(chip, statistic) from whole (chip, feature, row, column) chips. Turning a chip hardly changes them."""
    size = chips.shape[-1]
    planes = np.ascontiguousarray(chips).reshape(-1, size, size)
    found, stride = np.empty((len(planes), len(_NAMES)), np.float32), max(size // _SORTED_SIDE, 1)
    ordered = np.sort(planes[:, stride // 2 :: stride, stride // 2 :: stride].reshape(len(planes), -1))
    middle = slice(size // 4, size - size // 4)
    found[:, 0], found[:, 1] = planes.mean(axis=(1, 2)), planes.std(axis=(1, 2))
    found[:, 2] = planes[:, middle, middle].mean(axis=(1, 2)) - found[:, 0]
    found[:, 3 : 3 + len(_QUANTILES)] = ordered[:, np.array(_QUANTILES) * ordered.shape[1] // 100]
    _textures(planes, np.minimum(_LAGS, size // 2), found[:, 3 + len(_QUANTILES) :])
    return found.reshape(len(chips), -1)


@compiled
def _textures(planes: Array, lags: Array, out: Array) -> None:
    """At each lag: the mean difference, how far a few edges stand out of it, and how parallel they are."""
    size = planes.shape[1]
    sums = np.empty((4, size), np.float32)
    for n, plane in enumerate(planes):
        for k, lag in enumerate(lags):
            sums[:] = 0
            for i in range(size - lag):
                here, beside, below = plane[i], plane[i, lag:], plane[i + lag]
                for j in range(size - lag):
                    dx, dy = beside[j] - here[j], below[j] - here[j]
                    sums[0, j] += np.sqrt(dx * dx + dy * dy)
                    sums[1, j] += dx * dx
                    sums[2, j] += dy * dy
                    sums[3, j] += dx * dy
            cells, across, down = (size - lag) ** 2, sums[1].sum(), sums[2].sum()
            mean, energy = sums[0].sum() / cells, across + down + 1e-30
            out[n, 3 * k] = mean
            out[n, 3 * k + 1] = np.sqrt(energy / cells) / (mean + 1e-12)
            out[n, 3 * k + 2] = np.hypot(across - down, 2 * sums[3].sum()) / energy
