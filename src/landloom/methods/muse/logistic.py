"""L2-regularised multinomial logistic regression on bags of words, by dual coordinate ascent.

It has scikit-learn's objective and optimum, and works on the lists of words with no sparse matrix.
"""

import numpy as np

from landloom.core.arrays import Array, compiled
from landloom.methods.lanes import add_lanes, class_rows


def fit(
    bags: Array,
    rows: int,
    labels: Array,
    classes: int,
    costs: Array,
    seed: int,
    epochs: int = 40,
    tolerance: float = 0.01,
) -> Array:
    """(row, class / 8, 8) weights from (sample, word) rows. Row 0 stands for no word and stays 0.

    `costs` is C times each sample's weight.
    """
    weights, random = class_rows(rows, classes), np.random.default_rng(seed)
    # The dual variable of a sample is a distribution over the classes; at its own label, it adds nothing.
    duals, curvatures = np.eye(classes)[labels], costs * _squared_lengths(bags, rows)
    for _ in range(epochs):
        moved = _epoch(bags, random.permutation(len(bags)), costs, curvatures, duals, weights)
        if moved <= tolerance * (1 - duals[np.arange(len(labels)), labels]).sum():
            break
    return weights


@compiled
def _squared_lengths(bags: Array, rows: int) -> Array:
    counts, lengths = np.zeros(rows, np.int32), np.zeros(len(bags))
    for sample, bag in enumerate(bags):
        for row in bag:
            lengths[sample] += (2 * counts[row] + 1) * (row > 0)
            counts[row] += 1
        for row in bag:
            counts[row] = 0
    return lengths


@compiled
def _epoch(bags: Array, order: Array, costs: Array, curvatures: Array, duals: Array, weights: Array) -> float:
    classes, moved = duals.shape[1], 0.0
    total, change = np.zeros(weights.shape[1:], np.float32), np.zeros(weights.shape[1:], np.float32)
    lanes = weights.shape[1]
    for sample in order:
        total[:] = 0
        for row in bags[sample]:
            for lane in range(lanes):
                add_lanes(total, lane, weights, (row * lanes + lane,))
        old = duals[sample].copy()
        duals[sample] = _best_dual(total.ravel()[:classes] + curvatures[sample] * old, curvatures[sample])
        step = change.ravel()
        step[:classes] = costs[sample] * (old - duals[sample])
        size = np.abs(old - duals[sample]).sum() / 2
        moved += size
        if size * curvatures[sample] < 1e-3:
            duals[sample] = old
            continue
        for row in bags[sample]:
            for lane in range(lanes):
                add_lanes(weights, row * lanes + lane, change, (lane,))
        weights[0] = 0
    return moved


@compiled
def _best_dual(pull: Array, curvature: float) -> Array:
    """The distribution q with log q + curvature * q = pull - level, by Newton's method on log q and level."""
    pull = pull - pull.max()
    level, logs = -curvature, np.zeros(len(pull))
    shares = np.ones(len(pull))
    for _ in range(50):
        total = slope = 0.0
        for k in range(len(pull)):
            target = pull[k] - level
            # From above, Newton's steps on a convex function never overshoot.
            logs[k] = min(
                logs[k], target, np.log(max(target, 1.0) / max(curvature, 1e-300)) if curvature > 1 else 0.0
            )
            for _ in range(50):
                shares[k] = np.exp(logs[k])
                excess = logs[k] + curvature * shares[k] - target
                logs[k] -= excess / (1 + curvature * shares[k])
                if abs(excess) < 1e-9:
                    break
            total += shares[k]
            slope += shares[k] / (1 + curvature * shares[k])
        if abs(total - 1) < 1e-9:
            break
        level += (total - 1) / slope
    return shares / shares.sum()
