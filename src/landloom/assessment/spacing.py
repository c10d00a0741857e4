"""Keeping sample points apart."""

import numpy as np

from landloom.core.arrays import Array


def first_apart(positions: Array, strata: Array, quotas: Array, spacing: float) -> Array:
    """Which candidates to keep. They come by stratum, best first; the strata take turns to choose."""
    from scipy.spatial import KDTree

    tree, free = KDTree(positions), np.ones(len(strata), bool)
    queues = [iter(np.flatnonzero(strata == k)) for k in range(len(quotas))]
    # Strata with few candidates go first, while there is still room.
    order, kept = np.argsort(np.bincount(strata, minlength=len(quotas)), kind="stable"), []
    for turn in range(quotas.max()):
        for k in order[quotas[order] > turn]:
            if (chosen := next((candidate for candidate in queues[k] if free[candidate]), None)) is not None:
                kept.append(chosen)
                # A little more, so that the distance also holds in map metres.
                free[tree.query_ball_point(positions[chosen], spacing * 1.002)] = False
    return np.array(kept, np.int64)
