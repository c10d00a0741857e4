"""`auto`: the method that suits the labels."""

from typing import Any

import numpy as np
from pydantic import Field

from landloom.core.interfaces import Batch, Method
from landloom.methods.kernel import Kernel
from landloom.methods.stack import Stacking
from landloom.methods.trees.boosting import Boosting
from landloom.methods.trees.forests import ExtraTrees

_PLACES_FOR_BOOSTING = 1_500
_PLACES_FOR_KERNEL = 12_000
_PLACE_CELLS = 8
_BOOSTED_TREES = 1_000
"""For all classes together, so that mapping takes about the same time with any legend."""


class Auto(Method):
    """Extra trees for labels in few places, whose quirks boosting would learn; boosting for the rest.

    For series, the kernel; and where that cannot hold all the labels, its mean with extra trees that can.
    """

    samples: int = Field(default=300_000, ge=10)
    trees: int | None = Field(default=None, ge=1, le=10_000)
    depth: int | None = Field(default=None, ge=1, le=30)
    balance: float | None = Field(default=None, ge=0, le=1)

    def most_samples(self) -> int:
        return self.samples

    def suited_to(self, batch: Batch) -> Method:
        given = self.model_dump(exclude_unset=True, exclude_none=True)
        places = _places(batch)
        if batch.series:
            # Neighbouring cells add little, and cost the kernel as much as any other.
            own: dict[str, dict[str, Any]] = {
                "kernel": {"samples": int(np.clip(4 * places, 4_000, _PLACES_FOR_KERNEL))},
                "extratrees": {"balance": 0, "depth": 60},
            }
            own["kernel"] |= {key: given[key] for key in given.keys() & {"balance"}}
            own["extratrees"] |= given
            if places <= _PLACES_FOR_KERNEL:
                return Kernel(**own["kernel"])
            return Stacking(members=tuple(own), combine="mean", member_settings=own)
        if places < _PLACES_FOR_BOOSTING:
            # Patches hold chance differences that a wide choice of features would find.
            share = 0.3 if 2 * places > len(batch) else None
            return ExtraTrees(feature_share=share, samples=8_000).changed(**given)
        rounds = self.trees or int(np.clip(_BOOSTED_TREES // batch.classes, 50, 200))
        return Boosting(trees=rounds, rate=round(min(20 / rounds, 0.3), 3)).changed(**given)


def _places(batch: Batch) -> int:
    """How many separate looks at the ground the samples amount to: neighbouring cells are one."""
    if batch.coordinates is None or len(batch) < 2:
        return len(batch)
    cell = [np.diff(np.unique(axis)).min(initial=np.inf) for axis in batch.coordinates.T]
    rows, cols = (batch.coordinates // (_PLACE_CELLS * np.array(cell))).astype(np.int64).T
    return len(np.unique(rows << 32 | cols & 0xFFFFFFFF))
