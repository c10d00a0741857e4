"""The compiled loops that run trees on 8-bit features.

Both work through blocks of pixels one tree at a time, so that the tree stays in cache, and neither
branches on the data. Indices are unsigned because Numba tests every signed one for wrap-around.
"""

import numpy as np
from numpy import uint64 as u64

from landloom.core.arrays import Array, compiled

SWEEP_BLOCK = 1024
WALK_BLOCK = 4096
UNROLL = 4
NODE = np.dtype([("left", np.uint32), ("feature", np.uint16), ("threshold", np.uint8)], align=True)
"""A node for `walk`. A leaf leads to itself."""


@compiled
def _find_leaves(block: Array, splits: Array, leaf: Array) -> None:
    """Number each pixel's leaf, from the left, by showing every split to all pixels at once.

    Splits come in preorder, as (feature, threshold, first leaf, first leaf on the right). A pixel is
    inside a split exactly when it stands on that split's first leaf.
    """
    leaf[:] = 0
    for s in range(0, len(splits), UNROLL):
        x0, x1, x2, x3 = (
            block[splits[s, 0]],
            block[splits[s + 1, 0]],
            block[splits[s + 2, 0]],
            block[splits[s + 3, 0]],
        )
        t0, from0, to0 = np.int8(splits[s, 1]), np.uint8(splits[s, 2]), np.uint8(splits[s, 3])
        t1, from1, to1 = np.int8(splits[s + 1, 1]), np.uint8(splits[s + 1, 2]), np.uint8(splits[s + 1, 3])
        t2, from2, to2 = np.int8(splits[s + 2, 1]), np.uint8(splits[s + 2, 2]), np.uint8(splits[s + 2, 3])
        t3, from3, to3 = np.int8(splits[s + 3, 1]), np.uint8(splits[s + 3, 2]), np.uint8(splits[s + 3, 3])
        for p in range(SWEEP_BLOCK):
            at = leaf[p]
            at = to0 if (at == from0) & (x0[p] > t0) else at
            at = to1 if (at == from1) & (x1[p] > t1) else at
            at = to2 if (at == from2) & (x2[p] > t2) else at
            at = to3 if (at == from3) & (x3[p] > t3) else at
            leaf[p] = at


@compiled
def sweep(
    bins: Array, splits: Array, split_start: Array, leaf_values: Array, tree_class: Array, scores: Array
) -> None:
    """Add up small trees that each score one class. They come in fours of the same class."""
    features, pixels = bins.shape
    # Bins are shifted to signed bytes, which vector units compare in one instruction.
    block = np.zeros((features, SWEEP_BLOCK), np.int8)
    leaves = np.zeros((UNROLL, SWEEP_BLOCK), np.uint8)
    for start in range(0, pixels, SWEEP_BLOCK):
        size = min(SWEEP_BLOCK, pixels - start)
        for f in range(features):
            source, row = bins[f, start : start + size], block[f]
            for p in range(size):
                row[p] = source[p] - 128
        for t in range(0, len(tree_class), UNROLL):
            for k in range(UNROLL):
                _find_leaves(block, splits[split_start[t + k] : split_start[t + k + 1]], leaves[k])
            total, values = scores[tree_class[t], start : start + size], leaf_values[t : t + UNROLL].ravel()
            for p in range(size):
                total[p] = (
                    total[p]
                    + values[u64(leaves[0, p])]
                    + values[u64(leaves[1, p]) + u64(256)]
                    + values[u64(leaves[2, p]) + u64(512)]
                    + values[u64(leaves[3, p]) + u64(768)]
                )


@compiled
def _step(nodes: Array, node: np.uint64, pixel: Array) -> np.uint64:
    split = nodes[node]
    return u64(split["left"]) + u64(pixel[split["feature"]] > split["threshold"])


@compiled
def _descend(nodes: Array, size: int, block: Array, walking: Array, leaf: Array) -> None:
    """Take pixels, packed as (node, pixel), down a tree of `size` nodes, dropping those that have arrived."""
    count = u64(len(walking))
    # Few pixels arrive before the depth of a balanced tree.
    double_steps = int(np.log2(size) + 1) // 2
    while count:
        for _ in range(double_steps):
            for i in range(count):
                node, pixel = walking[i] >> u64(32), walking[i] & u64(0xFFFFFFFF)
                bins = block[pixel]
                walking[i] = (_step(nodes, _step(nodes, node, bins), bins) << u64(32)) | pixel
        kept = u64(0)
        for i in range(count):
            state = walking[i]
            node, pixel = state >> u64(32), state & u64(0xFFFFFFFF)
            leaf[pixel] = node
            walking[kept] = state
            kept += u64(nodes[node]["left"] != node)
        count, double_steps = kept, min(double_steps, 3)


@compiled
def _keep_undecided(totals: Array, pixels: Array, reach: float) -> int:
    kept = 0
    for pixel in pixels:
        best = second = -np.inf
        for k in range(totals.shape[1]):
            second = max(second, min(best, totals[pixel, k]))
            best = max(best, totals[pixel, k])
        pixels[kept] = pixel
        kept += best - second <= reach
    return kept


@compiled
def walk(
    bins: Array,
    nodes: Array,
    tree_start: Array,
    vote_start: Array,
    vote_class: Array,
    vote_value: Array,
    reach: Array,
    scores: Array,
) -> None:
    """Add up trees of any size.

    `reach[t]` is the most that the trees after `t` can narrow a lead. Where it is finite, pixels with a
    larger lead are left there: their class is settled.
    """
    features, pixels = bins.shape
    block = np.zeros((WALK_BLOCK, features), np.uint8)
    walking, leaf = np.zeros(WALK_BLOCK, np.uint64), np.zeros(WALK_BLOCK, np.uint32)
    totals = np.zeros((WALK_BLOCK, len(scores)))
    for start in range(0, pixels, WALK_BLOCK):
        size = min(WALK_BLOCK, pixels - start)
        for f in range(features):
            source = bins[f, start : start + size]
            for p in range(size):
                block[p, f] = source[p]
        totals[:] = 0
        undecided = np.arange(size).astype(np.uint64)
        for t in range(len(reach)):
            root = u64(tree_start[t]) << u64(32)
            for i in range(len(undecided)):
                walking[i] = root | undecided[i]
            _descend(nodes, tree_start[t + 1] - tree_start[t], block, walking[: len(undecided)], leaf)
            for pixel in undecided:
                node = u64(leaf[pixel])
                vote, end = u64(vote_start[node]), u64(vote_start[node + u64(1)])
                while vote < end:
                    totals[pixel, vote_class[vote]] += vote_value[vote]
                    vote += u64(1)
            if reach[t] < np.inf:
                undecided = undecided[: _keep_undecided(totals, undecided, reach[t])]
        for k in range(len(scores)):
            for p in range(size):
                scores[k, start + p] += totals[p, k]


@compiled
def lay_out_sweep(
    root: int, left: Array, feature: Array, threshold: Array, value: Array, splits: Array, leaf_values: Array
) -> None:
    """Write one tree's splits in preorder and its leaf values from left to right."""
    leaves = written = 0
    stack = [(root, -1)]
    while stack:
        node, right_of = stack.pop()
        if right_of >= 0:
            splits[right_of, 3] = leaves
        if left[node] < 0:
            leaf_values[leaves] = value[node]
            leaves += 1
        else:
            splits[written, 0] = feature[node]
            splits[written, 1] = threshold[node] - 128
            splits[written, 2] = leaves
            stack.append((left[node] + 1, written))
            stack.append((left[node] + 0, -1))
            written += 1


@compiled
def highest(scores: Array) -> Array:
    """`scores.argmax(axis=0)`, without NumPy's transposed copy."""
    best, winner = scores[0].copy(), np.zeros(scores.shape[1], np.int32)
    for k in range(1, len(scores)):
        row = scores[k]
        for p in range(len(best)):
            winner[p] = k if row[p] > best[p] else winner[p]
            best[p] = max(best[p], row[p])
    return winner
