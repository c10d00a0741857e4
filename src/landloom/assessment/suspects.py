"""Labels that models which never saw them confidently contradict."""

from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array

_SURE = 0.7
_UNLIKELY = 0.15


class Doubt(NamedTuple):
    sample: int
    """The one in the unit that is contradicted most."""
    samples: int
    suggested: int
    confidence: float


def doubts(probabilities: Array, labels: Array, units: Array, most: int) -> list[Doubt]:
    """The worst units, such as polygons, from (class, sample) held-out probabilities. NaN is not tested."""
    tested = np.flatnonzero(~np.isnan(probabilities[0]))
    if not len(tested):
        return []
    _, first, unit, sizes = np.unique(
        units[tested], return_index=True, return_inverse=True, return_counts=True
    )
    means = np.array([np.bincount(unit, row) for row in probabilities[:, tested]]) / sizes
    given, best = means[labels[tested][first], np.arange(len(sizes))], means.max(axis=0)
    doubtful = np.flatnonzero((best >= _SURE) & (given <= _UNLIKELY))
    # One odd cell may be a mixed one; many together are a mistake.
    worst = doubtful[np.argsort(-((best - given) * np.log2(1 + sizes))[doubtful], kind="stable")[:most]]
    found = []
    for number in worst:
        members, suggested = tested[unit == number], int(means[:, number].argmax())
        found.append(
            Doubt(
                int(members[probabilities[suggested, members].argmax()]),
                len(members),
                suggested,
                float(best[number]),
            )
        )
    return found
