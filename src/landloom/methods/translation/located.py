"""Trees that use position where they have learnt it, and do without it elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, Job
from landloom.methods.scores import part
from landloom.methods.translation.support import Support
from landloom.methods.trees.boosting import Boosting
from landloom.methods.trees.classifier import Trees
from landloom.methods.trees.forests import ExtraTrees

_TURNS = 8
"""Trees split along axes, so position is given in several directions."""
_MOST_TRUST = 0.55


def _with_directions(values: Array, support: Support) -> Array:
    east, north = ((values[:, -2:] - support.box[0]) / support.box[1]).T
    angles = np.pi * np.arange(_TURNS, dtype=np.float32)[:, None] / _TURNS
    return np.concatenate([values[:, :-2].T, np.cos(angles) * east + np.sin(angles) * north]).T


@dataclass(frozen=True)
class LocatedTrees:
    """The last two features are longitude and latitude."""

    anywhere: Trees
    here: Trees
    support: Support

    def probabilities(self, values: Array) -> Array:
        found, trust = self.anywhere.probabilities(values[:, :-2]), self.support.weights(values[:, -2:])
        if len(near := np.flatnonzero(trust)):
            local = self.here.probabilities(_with_directions(values.T[:, near].T, self.support))
            found[:, near] += _MOST_TRUST * trust[near] * (local - found[:, near])
        return found

    def decide(self, values: Array) -> Array:
        return self.probabilities(values).argmax(axis=0)

    def to_arrays(self) -> dict[str, Array]:
        parts = {
            "anywhere": self.anywhere.to_arrays(),
            "here": self.here.to_arrays(),
            "support": vars(self.support),
        }
        return {f"{name}/{key}": array for name, arrays in parts.items() for key, array in arrays.items()}

    @property
    def importance(self) -> Array:
        return np.append(self.anywhere.importance, [0, 0])


class Located(Boosting):
    samples: int = Field(default=150_000, ge=10)
    trees: int = Field(default=50, ge=1, le=10_000)
    rate: float = Field(default=0.2, gt=0, le=1)
    feature_share: float = Field(default=0.3, gt=0, le=1)
    min_weight: float = Field(default=5.0, ge=0)
    balance: float = Field(default=0, ge=0, le=1)
    position: bool = True

    def fit(self, batch: Batch, job: Job) -> Trees | LocatedTrees:  # type: ignore[override]
        if not self.position:
            return super().fit(batch, job)
        support = Support.of(batch.values[:, -2:])
        anywhere = super().fit(replace(batch, values=batch.values[:, :-2]), job)
        here = self._forest.fit(replace(batch, values=_with_directions(batch.values, support)), job)
        return LocatedTrees(anywhere, here, support)

    @property
    def _forest(self) -> ExtraTrees:
        """Deep trees follow place more finely than boosted ones, and err differently."""
        return ExtraTrees(
            trees=40, min_leaf=5, feature_share=0.15, balance=self.balance, samples=self.samples
        )

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> Trees | LocatedTrees:  # type: ignore[override]
        if not self.position:
            return super().restore(arrays, features, classes)
        return LocatedTrees(
            super().restore(part(arrays, "anywhere/"), features - 2, classes),
            self._forest.restore(part(arrays, "here/"), features - 2 + _TURNS, classes),
            Support.restore(part(arrays, "support/")),
        )
