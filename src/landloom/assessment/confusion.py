"""The one confusion matrix, and the accuracy figures that follow from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.legend import Legend


def crosstab(first: Array, second: Array, shape: tuple[int, int], weights: Array | None = None) -> Array:
    """How often, or with what weight, each two classes meet. Pairs with nodata are left out.

    >>> crosstab(np.array([0, 0, 1, -1]), np.array([0, 1, 1, 1]), (2, 2)).tolist()
    [[1, 1], [0, 1]]
    """
    rows, columns = shape[0] + 1, shape[1] + 1
    pairs = first.ravel().astype(np.int64) * columns
    pairs += second.ravel()
    pairs += columns + 1
    counts = np.bincount(pairs, None if weights is None else weights.ravel(), rows * columns)
    return counts.reshape(rows, columns)[1:, 1:]


def looks_recoded(matrix: Array) -> bool:
    """Whether two maps follow each other closely, but under different codes."""
    agreement = np.trace(matrix) / matrix.sum()
    best_pairing = min(matrix.max(axis=0).sum(), matrix.max(axis=1).sum()) / matrix.sum()
    return bool(agreement < 1 / 3 and agreement < best_pairing / 2)


def share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


@dataclass(frozen=True, kw_only=True)
class ClassAccuracy:
    """Figures that are undefined, or that the reference cannot support, are None."""

    code: int
    name: str
    color: str
    samples: int
    """In the reference."""
    users_accuracy: float | None
    """Precision: how much of what the map calls this class is right."""
    producers_accuracy: float | None
    """Recall: how much of this class the map finds."""
    f1: float | None
    iou: float | None
    users_accuracy_se: float | None = None
    producers_accuracy_se: float | None = None
    area_share: float | None = None
    area_share_se: float | None = None
    mapped_ha: float | None = None
    area_ha: float | None = None
    """Estimated from a probability sample if `area_se_ha` is set; otherwise as mapped."""
    area_se_ha: float | None = None
    area_ci95_ha: float | None = None
    """Half the width of the 95% interval."""


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    overall_accuracy: float
    overall_accuracy_se: float | None = None
    kappa: float | None
    macro_f1: float
    weighted_f1: float
    samples: int
    confusion: list[list[int]]
    """Counts. Rows are the map and columns the reference, in the order of `classes`."""
    proportions: list[list[float]]
    """The same as shares of the whole, with any weights applied. The figures come from these."""
    classes: list[ClassAccuracy]


def score(counts: Array, legend: Legend, weighted: Array | None = None) -> Accuracy:
    """The figures of a (map, reference) matrix. Macro F1 is over the classes that occur on either side."""
    matrix = counts if weighted is None else weighted
    matrix = matrix / matrix.sum()
    right, mapped, true = np.diag(matrix), matrix.sum(axis=1), matrix.sum(axis=0)
    classes = [
        ClassAccuracy(
            code=entry.code,
            name=entry.label,
            color=entry.color,
            samples=int(counts[:, k].sum()),
            users_accuracy=share(right[k], mapped[k]),
            producers_accuracy=share(right[k], true[k]),
            f1=share(2 * right[k], mapped[k] + true[k]),
            iou=share(right[k], mapped[k] + true[k] - right[k]),
        )
        for k, entry in enumerate(legend)
    ]
    chance = float(mapped @ true)
    return Accuracy(
        overall_accuracy=float(right.sum()),
        kappa=share(right.sum() - chance, 1 - chance),
        macro_f1=float(np.mean([entry.f1 for entry in classes if entry.f1 is not None])),
        weighted_f1=float(np.array([entry.f1 or 0 for entry in classes]) @ true),
        samples=int(counts.sum()),
        confusion=counts.tolist(),
        proportions=matrix.tolist(),
        classes=classes,
    )
