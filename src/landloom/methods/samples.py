"""Which samples a method learns from, and how much each counts."""

from dataclasses import replace

import numpy as np

from landloom.assessment.allocation import training_quotas
from landloom.core.arrays import Array
from landloom.core.interfaces import Batch


def thinned(batch: Batch, most: int, seed: int) -> Batch:
    # Samples that were drawn for this very limit overshoot it a little.
    if len(batch) <= 1.1 * most:
        return batch
    counts = np.bincount(batch.labels)
    rates = (training_quotas(counts, most) / np.maximum(counts, 1))[batch.labels]
    kept = np.random.default_rng(seed).random(len(batch)) < rates
    return replace(batch, weights=batch.weights / rates).take(np.flatnonzero(kept))


def balanced_weights(batch: Batch, balance: float) -> Array:
    """With a mean of 1. A balance of 0 keeps the labels' class shares, and 1 makes the classes equal."""
    weights = batch.weights / np.bincount(batch.labels, batch.weights)[batch.labels] ** balance
    return weights / weights.mean()
