"""What a matrix of transitions between two dates says."""

from dataclasses import dataclass

import numpy as np

from landloom.core.arrays import Array
from landloom.core.legend import Legend

_JUMP = 4
"""An interval stands out if it changes this many times faster than the others' median."""


@dataclass(frozen=True)
class ClassChange:
    code: int
    name: str
    color: str
    before_ha: float
    after_ha: float
    gain_ha: float
    loss_ha: float
    net_ha: float
    exchange_ha: float
    shift_ha: float


@dataclass(frozen=True)
class Transition:
    from_: int
    to: int
    from_name: str
    to_name: str
    area_ha: float


@dataclass(frozen=True, kw_only=True)
class Transitions:
    total_ha: float
    """Ground that both dates map."""
    changed_ha: float
    quantity_ha: float
    """Change that alters the classes' totals."""
    exchange_ha: float
    """Change in which two classes trade places."""
    shift_ha: float
    """The rest: change that goes round three classes or more. The three add up to `changed_ha`."""
    classes: list[ClassChange]
    matrix_ha: list[list[float]]
    """Rows are the earlier date and columns the later, in the order of `classes`."""
    transitions: list[Transition]
    """Between different classes, largest first."""


def summarise(matrix: Array, legend: Legend) -> Transitions:
    """Gains and losses, and the components of Pontius and Santacruz (2014)."""
    moved = matrix - np.diag(np.diag(matrix))
    loss, gain = moved.sum(axis=1), moved.sum(axis=0)
    exchange = 2 * np.minimum(moved, moved.T).sum(axis=1)
    shift = np.maximum(gain + loss - np.abs(gain - loss) - exchange, 0)
    columns = np.stack(
        [matrix.sum(axis=1), matrix.sum(axis=0), gain, loss, gain - loss, exchange, shift], axis=1
    )
    pairs = sorted(zip(*np.nonzero(moved), strict=True), key=lambda pair: -moved[pair])
    return Transitions(
        total_ha=float(matrix.sum()),
        changed_ha=float(moved.sum()),
        quantity_ha=float(np.abs(gain - loss).sum() / 2),
        exchange_ha=float(exchange.sum() / 2),
        shift_ha=float(shift.sum() / 2),
        classes=[
            ClassChange(c.code, c.label, c.color, *row)
            for c, row in zip(legend, columns.tolist(), strict=True)
        ],
        matrix_ha=matrix.tolist(),
        transitions=[
            Transition(legend[a].code, legend[b].code, legend[a].label, legend[b].label, float(moved[a, b]))
            for a, b in pairs
        ],
    )


def jumps(rates: list[float]) -> list[float | None]:
    """For each interval that stands out, how many times faster than the others it changes.

    >>> jumps([0.1, 0.2, 5.0, 0.1])
    [None, None, 50.0, None]
    """
    others = [float(np.median(np.delete(rates, n))) if len(rates) > 1 else 0.0 for n in range(len(rates))]
    return [
        rate / usual if usual and rate > _JUMP * usual else None
        for rate, usual in zip(rates, others, strict=True)
    ]
