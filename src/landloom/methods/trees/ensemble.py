"""Trees from any library as flat arrays, and the evaluator that runs them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.methods.scores import normalised, softmax
from landloom.methods.trees import kernels

_SWEEP_MOST_NODES = 511
_CHECK_EVERY = 5


class Tree(NamedTuple):
    """One tree as libraries give it: parents before children, and -1 for a leaf's children."""

    left: Array
    right: Array
    feature: Array
    threshold: Array
    """A pixel goes right if its bin is above this."""
    voter: Array
    voted: Array
    value: Array
    """Each vote's leaf, its class, and what it adds to that class's score."""


@dataclass(frozen=True)
class Ensemble:
    """The nodes of all trees, end to end. A right child follows its left sibling."""

    tree_start: Array
    left: Array
    feature: Array
    threshold: Array
    vote_count: Array
    vote_class: Array
    vote_value: Array
    base: Array
    """Each class's score before any tree."""
    boosted: Array
    """One flag: scores are margins for a softmax, not shares of a vote."""

    @classmethod
    def from_trees(cls, trees: Sequence[Tree], base: Array, boosted: bool) -> "Ensemble":
        tree_start = np.cumsum([0] + [len(tree.left) for tree in trees])
        parts = [_flatten(tree, start) for tree, start in zip(trees, tree_start, strict=False)]
        types = np.int32, np.uint16, np.uint8, np.uint16, np.uint16, np.float64
        left, feature, threshold, count, voted, value = (
            np.concatenate(column).astype(kind)
            for column, kind in zip(zip(*parts, strict=True), types, strict=True)
        )
        base = base.astype(np.float32)
        return cls(tree_start, left, feature, threshold, count, voted, value, base, np.array([boosted]))

    def to_arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], features: int, classes: int) -> "Ensemble":
        """Rebuild from a file. The kernels check no bounds, so every index is checked here."""
        kinds = np.int64, np.int32, np.uint16, np.uint8, np.uint16, np.uint16, np.float64, np.float32, bool
        found = [arrays[field.name] for field in fields(cls)]
        if any(array.dtype != kind or array.ndim != 1 for array, kind in zip(found, kinds, strict=True)):
            raise ValueError("the trees' arrays have the wrong type")
        ensemble = cls(*found)
        if not (ensemble._fits(features, classes) and ensemble._is_a_forest()):
            raise ValueError("the trees are inconsistent")
        return ensemble

    def probabilities(self, bins: Array) -> Array:
        """(feature, sample) bins to (class, sample) probabilities."""
        scores = self._scores(bins, stop_early=False)
        return softmax(scores) if self.boosted[0] else normalised(scores)

    def decide(self, bins: Array) -> Array:
        """The most probable class of each sample. A forest stops voting once that is settled."""
        return kernels.highest(self._scores(bins, stop_early=not self.boosted[0]))

    def _scores(self, bins: Array, stop_early: bool) -> Array:
        scores = np.empty((len(self.base), bins.shape[1]), np.float32 if self._sweep_plan else np.float64)
        scores[:] = self.base[:, None]
        if self._sweep_plan:
            kernels.sweep(bins, *self._sweep_plan, scores)
            return scores
        trees = len(self.tree_start) - 1
        reach = np.full(trees, np.inf)
        if stop_early:
            checks = np.arange(trees // 2 + 1, trees, _CHECK_EVERY)
            reach[checks] = trees - 1 - checks + 1e-6
        votes = self._vote_start, self.vote_class, self.vote_value
        kernels.walk(bins, self._packed_nodes, self.tree_start, *votes, reach, scores)
        return scores

    @cached_property
    def _vote_start(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.vote_count)]).astype(np.uint32)

    @cached_property
    def _packed_nodes(self) -> Array:
        is_leaf = self.left < 0
        nodes = np.zeros(len(is_leaf), kernels.NODE)
        nodes["left"] = np.where(is_leaf, np.arange(len(is_leaf)), self.left)
        nodes["feature"] = self.feature
        nodes["threshold"] = np.where(is_leaf, np.uint8(255), self.threshold)
        return nodes

    @cached_property
    def _sweep_plan(self) -> tuple[Array, Array, Array, Array] | None:
        """The layout for `kernels.sweep`, if the trees are small and each scores a single class."""
        sizes = np.diff(self.tree_start)
        if not self.boosted[0] or sizes.max() > _SWEEP_MOST_NODES or self.vote_count.max() > 1:
            return None
        voters = np.flatnonzero(self.vote_count)
        value, tree_class = np.zeros(len(self.left), np.float32), np.zeros(len(sizes), np.int64)
        value[voters] = self.vote_value
        tree_class[np.searchsorted(self.tree_start, voters, side="right") - 1] = self.vote_class
        # Each class's trees are padded to fours with empty ones (-1), and each tree's splits likewise.
        own = [np.flatnonzero(tree_class == k) for k in range(len(self.base))]
        own = [np.pad(trees, (0, -len(trees) % kernels.UNROLL), constant_values=-1) for trees in own]
        order = np.concatenate(own)
        counts = np.where(order < 0, 0, sizes[order] // 2)
        split_start = np.concatenate([[0], np.cumsum(counts + -counts % kernels.UNROLL)])
        splits, leaf_values = (
            np.zeros((split_start[-1], 4), np.int16),
            np.zeros((len(order), 256), np.float32),
        )
        for slot in np.flatnonzero(order >= 0):
            nodes = self.left, self.feature, self.threshold, value
            kernels.lay_out_sweep(
                self.tree_start[order[slot]], *nodes, splits[split_start[slot] :], leaf_values[slot]
            )
        return splits, split_start, leaf_values, np.repeat(np.arange(len(own)), [len(trees) for trees in own])

    def _fits(self, features: int, classes: int) -> bool:
        return bool(
            len(self.left) == len(self.feature) == len(self.threshold) == len(self.vote_count)
            and self.vote_count.sum() == len(self.vote_class) == len(self.vote_value)
            and (len(self.base), len(self.boosted)) == (classes, 1)
            and (self.feature < features).all()
            and (self.vote_class < classes).all()
            and np.isfinite(self.vote_value).all()
            and np.isfinite(self.base).all()
        )

    def _is_a_forest(self) -> bool:
        """Whether every node but the roots has one parent, earlier in its own tree."""
        sizes = np.diff(self.tree_start)
        if (
            not len(sizes)
            or sizes.min() < 1
            or (self.tree_start[0], self.tree_start[-1]) != (0, len(self.left))
        ):
            return False
        parents = np.flatnonzero(self.left >= 0)
        children = self.left[parents].astype(np.int64)
        ends = np.repeat(self.tree_start[1:], sizes)[parents]
        if not ((children > parents) & (children + 1 < ends)).all():
            return False
        reached = np.concatenate([self.tree_start[:-1], children, children + 1])
        return bool((np.bincount(reached, minlength=len(self.left)) == 1).all())


def _flatten(tree: Tree, start: int) -> tuple[Array, ...]:
    """Renumber a tree so that siblings are adjacent."""
    splits = np.flatnonzero(tree.left >= 0)
    order = np.concatenate([[0], np.stack([tree.left[splits], tree.right[splits]], axis=1).ravel()])
    left = np.full(len(order), -1)
    left[splits] = start + 1 + 2 * np.arange(len(splits))
    is_split = left[order] >= 0
    voter = np.argsort(order)[tree.voter]
    by_node = np.argsort(voter, kind="stable")
    return (
        left[order],
        np.where(is_split, tree.feature[order], 0),
        np.where(is_split, tree.threshold[order], 0),
        np.bincount(voter, minlength=len(order)),
        tree.voted[by_node],
        tree.value[by_node],
    )
