"""Each source class's probability of being each target class, averaged over the target's cell."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, Job, Method
from landloom.methods.scores import checked, normalised

_PRIOR = 1e-6
"""Decides cells of which no class was seen."""


@dataclass(frozen=True)
class Conditional:
    table: Array
    """(source class and last the prior, target class)."""

    def probabilities(self, values: Array) -> Array:
        sums = np.repeat(_PRIOR * self.table[-1][:, None], len(values), axis=1)
        for shares, row in zip(values.T, self.table, strict=False):
            held = np.flatnonzero(shares)
            sums[:, held] += row[:, None] * shares[held]
        return normalised(sums)

    def decide(self, values: Array) -> Array:
        return self.probabilities(values).argmax(axis=0)

    def to_arrays(self) -> dict[str, Array]:
        return {"table": self.table}

    @property
    def importance(self) -> Array:
        return np.zeros(len(self.table) - 1)


class Statistical(Method):
    samples: int = Field(default=1_000_000, ge=10)

    def most_samples(self) -> int:
        return self.samples

    def fit(self, batch: Batch, job: Job) -> Conditional:
        columns = (*batch.values.T, 1.0)
        counts = np.array(
            [np.bincount(batch.labels, batch.weights * shares, batch.classes) for shares in columns]
        )
        return Conditional((counts / counts.sum(axis=1, keepdims=True).clip(min=1e-30)).astype(np.float32))

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> Conditional:
        return Conditional(checked(arrays["table"], np.float32, (features + 1, classes)))
