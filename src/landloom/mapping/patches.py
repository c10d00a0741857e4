"""Patches of one class as a graph, and the merging of those that are too small."""

import heapq
from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array, compiled


class Patches(NamedTuple):
    classes: Array
    areas: Array
    borders: Array
    """(border, 3): two patches and the length, in cells, that they share. A pair may recur."""


@compiled
def _root(parent: Array, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@compiled
def label(classes: Array) -> tuple[Array, int]:
    """Number the patches of cells that share a side and a class. Nodata is -1."""
    height, width = classes.shape
    labels, parent = np.full((height, width), -1, np.int32), np.empty(height * width, np.int32)
    count = 0
    for i in range(height):
        for j in range(width):
            if classes[i, j] < 0:
                continue
            above = labels[i - 1, j] if i and classes[i - 1, j] == classes[i, j] else -1
            before = labels[i, j - 1] if j and classes[i, j - 1] == classes[i, j] else -1
            labels[i, j] = max(above, before)
            if labels[i, j] < 0:
                labels[i, j] = parent[count] = count
                count += 1
            elif above != before and min(above, before) >= 0:
                first, second = _root(parent, above), _root(parent, before)
                parent[max(first, second)] = min(first, second)
    final, patches = np.empty(count, np.int32), 0
    for node in range(count):
        final[node] = patches if parent[node] == node else final[parent[node]]
        patches += parent[node] == node
    for i in range(height):
        for j in range(width):
            labels[i, j] = final[labels[i, j]] if labels[i, j] >= 0 else -1
    return labels, patches


def describe(classes: Array, cell_areas: Array, least: float) -> tuple[Array, Patches]:
    """Each cell's patch, and the patches with the borders of those below `least`."""
    labels, count = label(classes)
    patch_classes = np.zeros(count + 1, np.int32)
    patch_classes[labels] = classes
    areas = np.bincount(labels.ravel() + 1, cell_areas.ravel(), count + 1)[1:]
    borders = np.concatenate([touching(labels[1:], labels[:-1]), touching(labels[:, 1:], labels[:, :-1])])
    small = areas < least
    return labels, Patches(patch_classes[:-1], areas, borders[small[borders[:, 0]] | small[borders[:, 1]]])


def touching(first: Array, second: Array) -> Array:
    """The borders between two arrays of patch numbers that lie side by side."""
    meet = (first != second) & (first >= 0) & (second >= 0)
    pairs, lengths = np.unique(first[meet].astype(np.int64) << 32 | second[meet], return_counts=True)
    return np.stack([pairs >> 32, pairs & 0xFFFFFFFF, lengths], axis=1).astype(np.int32)


@compiled
def merge_small(
    classes: Array, areas: Array, borders: Array, least: float, waiting: Array, erase: bool
) -> Array:
    """Each patch's new class. The smallest goes first, to the class with which it shares most border.

    Patches that are `waiting` may go on beyond what is known here, so they only take others in.
    With `erase`, small patches become nodata instead.
    """
    classes, areas, waiting = classes.copy(), areas.copy(), waiting.copy()
    parent = np.arange(len(classes))
    # Each patch has a linked list of border ends; end `e` looks at patch `borders[e // 2, 1 - e % 2]`.
    head, tail, following = (
        np.full(len(classes), -1),
        np.full(len(classes), -1),
        np.full(2 * len(borders), -1),
    )
    for end in range(2 * len(borders)):
        patch = borders[end // 2, end % 2]
        tail[patch] = end if head[patch] < 0 else tail[patch]
        following[end], head[patch] = head[patch], end

    def join(first: int, second: int) -> None:
        first, second = _root(parent, first), _root(parent, second)
        if first != second and classes[first] == classes[second]:
            parent[second] = first
            areas[first] += areas[second]
            waiting[first] |= waiting[second]
            following[tail[first]], tail[first] = head[second], tail[second]

    for border in range(len(borders)):
        join(borders[border, 0], borders[border, 1])
    queue = [
        (areas[patch], patch)
        for patch in range(len(classes))
        if parent[patch] == patch and areas[patch] < least
    ]
    heapq.heapify(queue)
    shared = np.zeros(classes.max() + 1 if len(classes) else 0)
    while queue:
        area, patch = heapq.heappop(queue)
        if parent[patch] != patch or areas[patch] != area or waiting[patch]:
            continue
        if erase:
            classes[patch] = -1
            continue
        neighbours, end = [(0, 0)][:0], head[patch]
        while end >= 0:
            other = _root(parent, borders[end // 2, 1 - end % 2])
            if other != patch:
                neighbours.append((other, end // 2))
                shared[classes[other]] += borders[end // 2, 2]
            end = following[end]
        if not neighbours:
            continue
        best = neighbours[0][0]
        for other, _ in neighbours:
            if (shared[classes[other]], areas[other]) > (shared[classes[best]], areas[best]):
                best = other
        classes[patch] = classes[best]
        for other, _ in neighbours:
            shared[classes[other]] = 0
            join(patch, other)
        if areas[patch] < least:
            heapq.heappush(queue, (areas[patch], patch))
    for patch in range(len(classes)):
        classes[patch] = classes[_root(parent, patch)]
    return classes
