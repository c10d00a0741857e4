"""Whether imagery is like that which a model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landloom.core.arrays import Array
from landloom.features.profile import Profile, Spectrum
from landloom.sources.imagery.ranges import INDEX_ROLES

_OTHER_SCALE = 7
"""Landscapes differ in brightness by less than this; 8-bit, 0–1 and 0–10000 values by more."""
_SENTINEL_OFFSET = (0.07, 0.13)
_SCALES = (1e-4, 1e4, 1 / 255, 255.0, 255e-4, 1e4 / 255, 1e-2, 1e2, 1e-3, 1e3)


@dataclass(frozen=True)
class BandShift:
    band: str
    trained_median: float
    median: float
    shift: float
    """Of the median, as a share of the training imagery's range from 2% to 98%."""
    outside: float
    """The share of cells beyond anything in the training imagery."""


def beyond(values: Array, trained: Profile) -> Array:
    return (values < trained.minimum) | (values > trained.maximum)


def shift_of(name: str, values: Array, trained: Profile) -> BandShift:
    median = float(np.nanmedian(values))
    shift = (median - trained.median) / (trained.bright - trained.dark or trained.span)
    return BandShift(name, trained.median, median, shift, float(beyond(values, trained).mean()))


def other_scale(trained: Spectrum, found: Sequence[Profile]) -> float | None:
    """The factor that would bring the values to the model's, if they are clearly on another scale."""
    if all(band.role in ("elevation", "slope") for band in trained.bands):
        return None
    levels = np.array(
        [[max(abs(p.dark), abs(p.bright), 1e-30) for p in side] for side in (trained.profiles, found)]
    )
    ratio = float(np.exp(np.median(np.log(levels[0] / levels[1]))))
    if 1 / _OTHER_SCALE < ratio < _OTHER_SCALE:
        return None
    return min(_SCALES, key=lambda scale: abs(np.log(scale / ratio)))


def other_offset(trained: Spectrum, found: Sequence[Profile]) -> float | None:
    """What to add, if nearly all bands are off by the tenth of full scale that Sentinel-2 adds since 2022."""
    if (
        len(found) < 3
        or trained.unit not in (1, 1e4)
        or any(band.role in INDEX_ROLES for band in trained.bands)
    ):
        return None
    shifts = np.array(
        [
            [new.dark - old.dark, new.median - old.median]
            for old, new in zip(trained.profiles, found, strict=True)
        ]
    )
    for sign in (1, -1):
        sizes = sign * shifts / trained.unit
        if ((sizes > _SENTINEL_OFFSET[0]) & (sizes < _SENTINEL_OFFSET[1])).any(axis=1).mean() >= 0.75:
            return -sign * 0.1 * trained.unit
    return None


def better_order(trained: Spectrum, values: Array, covariance: Array) -> list[int] | None:
    """The model's band for each of the file's, if another order of them fits the model far better.

    Both the bands' levels and their correlations must agree on it, since a season changes either.
    """
    if not 3 <= len(values) <= 16:
        return None
    complete = values[:, ~np.isnan(values).any(axis=0)]
    if complete.shape[1] < 100 or not complete.std(axis=1).all():
        return None
    deviations = np.sqrt(np.diag(covariance))
    old_correlation, new_correlation = covariance / np.outer(deviations, deviations), np.corrcoef(complete)
    old = np.array([[p.dark, p.median, p.bright] for p in trained.profiles])
    new = np.quantile(complete, [0.02, 0.5, 0.98], axis=1).T

    def misfit(order: Array) -> Array:
        levels = np.abs(new - old[order]).mean() / (old[:, 2] - old[:, 0]).mean()
        return np.array([levels, np.abs(new_correlation - old_correlation[np.ix_(order, order)]).mean()])

    as_given = np.arange(len(values))
    best = np.argsort(old.sum(axis=1))[np.argsort(np.argsort(new.sum(axis=1)))]
    swaps = [
        np.where(as_given == a, b, np.where(as_given == b, a, as_given)) for a in as_given for b in range(a)
    ]
    for _ in as_given:
        best = min([best, *(best[swap] for swap in swaps)], key=lambda order: misfit(order).sum())
    before, after = misfit(as_given), misfit(best)
    is_clear = (after < before).all() and after.sum() < before.sum() / 2 and before.sum() - after.sum() > 0.05
    return best.tolist() if is_clear else None


def matching(trained: Profile, found: Profile) -> tuple[float, float]:
    """The gain and bias that give a band the training imagery's dark and bright ends."""
    gain = (trained.bright - trained.dark) / (found.bright - found.dark) if found.bright > found.dark else 1.0
    return gain, trained.dark - gain * found.dark


def missing_haze(trained: Spectrum, found: Sequence[Profile], gain: float) -> list[float]:
    """What to add to each band, if the imagery is clearer than any in training.

    Haze lifts the darkest cells, and blue most of all (Chavez 1988), so it is the gap between the dark ends.
    """
    blue = trained.roles.get("blue")
    if blue is None or found[blue].dark * gain >= trained.profiles[blue].low:
        return [0.0] * len(found)
    return [max(old.dark - new.dark * gain, 0) for old, new in zip(trained.profiles, found, strict=True)]


def has_sentinel_offset(trained: Spectrum, found: Sequence[Profile], unit: float) -> bool:
    """Whether every visible band starts just above a tenth of full scale, unlike in training."""
    visible = [trained.roles[role] for role in ("red", "green", "blue") if role in trained.roles]
    return (
        unit in (1, 1e4)
        and all(0.09 < found[band].low / unit < 0.2 for band in visible)
        and any(trained.profiles[band].dark / trained.unit < 0.05 for band in visible)
    )
