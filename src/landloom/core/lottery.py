"""A random number for each cell that is the same in whichever window the cell is met."""

import numpy as np

from landloom.core.arrays import Array


def draw(rows: Array, cols: Array, seed: int) -> Array:
    """Uniform in (0, 1): the SplitMix64 finaliser on the cell's position and the seed."""
    state = (rows.astype(np.uint64) << 32 | cols.astype(np.uint64)) * np.uint64(0x9E3779B97F4A7C15)
    state += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> shift
        state *= np.uint64(factor)
    state ^= state >> 31
    return ((state >> 12) + 0.5) / 2.0**52
