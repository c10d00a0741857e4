"""What fitted classifiers share: from scores to probabilities, and the check of their stored arrays."""

from collections.abc import Mapping

import numpy as np

from landloom.core.arrays import Array

NEVER = -1e4
"""The score of a class that had no samples."""


def normalised(votes: Array) -> Array:
    """(class, sample). Row by row: the order of NumPy's own sum depends on the number of samples."""
    return votes / sum(votes)


def softmax(scores: Array) -> Array:
    return normalised(np.exp(scores - scores.max(axis=0)))


def checked(array: Array, dtype: type, shape: tuple[int, ...]) -> Array:
    if array.dtype != dtype or array.shape != shape or not np.isfinite(array).all():
        raise ValueError(
            f"an array of {array.dtype} {array.shape} should be finite, and {np.dtype(dtype)} {shape}"
        )
    return array


def part(arrays: Mapping[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
