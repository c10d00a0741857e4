"""Fitted trees, and what the tree methods share."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, Job, Method
from landloom.methods.binning import Binning
from landloom.methods.samples import balanced_weights, thinned
from landloom.methods.scores import checked
from landloom.methods.trees.ensemble import Ensemble


@dataclass(frozen=True)
class Trees:
    binning: Binning
    ensemble: Ensemble
    importance: Array

    def probabilities(self, values: Array) -> Array:
        return self.ensemble.probabilities(self.binning.apply(values))

    def decide(self, values: Array) -> Array:
        return self.ensemble.decide(self.binning.apply(values))

    def to_arrays(self) -> dict[str, Array]:
        return {"edges": self.binning.edges, "importance": self.importance, **self.ensemble.to_arrays()}


class TreeMethod(Method):
    samples: int = Field(default=100_000, ge=10)
    """The most labelled cells to learn from."""
    balance: float = Field(default=0.3, ge=0, le=1)
    """0 keeps the labels' class shares; 1 gives every class the same weight."""

    def most_samples(self) -> int:
        return self.samples

    def grow(
        self, bins: Array, batch: Batch, weights: Array, seed: int, workers: int
    ) -> tuple[Ensemble, Array]:
        """Fit on (sample, feature) bins. Returns the trees and each feature's importance."""
        raise NotImplementedError

    def fit(self, batch: Batch, job: Job) -> Trees:
        batch = thinned(batch, self.samples, job.seed)
        binning = Binning.fit(batch.values)
        weights = balanced_weights(batch, self.balance)
        ensemble, importance = self.grow(binning.apply(batch.values).T, batch, weights, job.seed, job.workers)
        return Trees(binning, ensemble, importance / (importance.sum() or 1))

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> Trees:
        importance = checked(arrays["importance"], np.float64, (features,))
        return Trees(
            Binning.restore(arrays["edges"], features),
            Ensemble.from_arrays(arrays, features, classes),
            importance,
        )
