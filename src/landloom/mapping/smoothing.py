"""Smoothing of class probabilities."""

import numpy as np

from landloom.core.arrays import Array

HALO = 2
_WEIGHTS = (1, 4, 6, 4, 1)
"""Binomial: close to a Gaussian with a deviation of one cell."""


def smooth(probabilities: Array) -> Array:
    """(class, row, column) probabilities, averaged over valid neighbours. The result lacks the halo."""
    missing = np.isnan(probabilities[0])
    values = np.where(missing, np.float32(0), probabilities)
    height, width = (side - 2 * HALO for side in missing.shape)
    values = np.asarray(sum(weight * values[:, n : n + height] for n, weight in enumerate(_WEIGHTS)))
    values = np.asarray(sum(weight * values[:, :, n : n + width] for n, weight in enumerate(_WEIGHTS)))
    return values / np.where(missing[HALO:-HALO, HALO:-HALO], np.float32(np.nan), sum(values))
