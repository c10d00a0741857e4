"""How many points a probability sample needs, and how to share samples among strata or classes."""

import math

import numpy as np

from landloom.core.arrays import Array
from landloom.core.intervals import Z95


def size_for_margin(margin: float, accuracy: float) -> int:
    """Points for a 95% interval of ±`margin` round an overall accuracy near `accuracy` (Cochran 1977).

    >>> size_for_margin(0.02, 0.5)
    2401
    """
    return math.ceil(round(Z95**2 * accuracy * (1 - accuracy) / margin**2, 6))


def margin_of(points: Array, sizes: Array, accuracy: float) -> float:
    """The margin to expect from an allocation, if every stratum is about that accurate."""
    shares = sizes / sizes.sum()
    return Z95 * math.sqrt(accuracy * (1 - accuracy) * (shares**2 / points).sum())


def allocate(total: int, sizes: Array, floor: int, available: Array) -> Array:
    """Share `total` points in proportion to the sizes, with at least `floor` and at most `available` each.

    >>> allocate(300, np.array([90.0, 9.0, 1.0]), 50, np.array([9000, 900, 20])).tolist()
    [230, 50, 20]
    """
    total = min(total, int(available.sum()))
    exact = _shares(total, sizes, np.minimum(floor, available), available)
    points = np.floor(exact + 1e-9).astype(np.int64)
    points[np.argsort(points - exact, kind="stable")[: max(total - points.sum(), 0)]] += 1
    return points


def _shares(total: int, sizes: Array, least: Array, most: Array) -> Array:
    low, high = 0.0, float((most / np.where(sizes > 0, sizes, 1)).max())
    for _ in range(200):
        middle = (low + high) / 2
        low, high = (middle, high) if np.clip(middle * sizes, least, most).sum() < total else (low, middle)
    return np.clip(high * sizes, least, most)


def training_quotas(counts: Array, most: int) -> Array:
    """Share `most` samples among classes by the square root of their size, which favours the rare ones.

    The floor keeps a random draw from missing a class.
    """
    return counts if counts.sum() <= most else _shares(most, np.sqrt(counts), np.minimum(counts, 30), counts)


def allocate_for_margin(margin: float, accuracy: float, sizes: Array, floor: int, available: Array) -> Array:
    """The smallest such allocation that reaches the margin. Points spent on floors add little to it."""
    total = max(size_for_margin(margin, accuracy), int(np.minimum(floor, available).sum()))
    while (
        margin_of(points := allocate(total, sizes, floor, available), sizes, accuracy) > margin
        and total < available.sum()
    ):
        total += max(1, total // 200)
    return points
