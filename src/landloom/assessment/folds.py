"""Folds for cross-validation. All keep groups whole and spread each class over the folds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from landloom.assessment.confusion import crosstab
from landloom.core.arrays import Array

Scheme = Literal["matched", "blocks", "random"]
_BLOCKS_PER_FOLD = 8
_MOST_SEEDS = 1_500
_MOST_PROBES = 2_000
_MOST_NEIGHBOURS = 20_000
_DEALT_ONE_BY_ONE = 2_000
_CANDIDATES = 24
_MOST_UNLEARNABLE = 0.03


@dataclass(frozen=True)
class Folds:
    scheme: Scheme
    fold: Array
    """Each sample's fold, counted from 0."""
    block_m: float | None = None
    test_distance_m: float | None = None
    """The median distance from a held-out label to the nearest label that was trained on."""
    map_distance_m: float | None = None
    """The median distance from a cell of the map to the nearest label."""
    unmatched: str = ""
    """Why these are not the `matched` folds that were asked for."""

    def __len__(self) -> int:
        return int(self.fold.max()) + 1

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return ((np.flatnonzero(self.fold != k), np.flatnonzero(self.fold == k)) for k in range(len(self)))


def random_folds(labels: Array, groups: Array | None, count: int, seed: int) -> Folds:
    units = _units(labels, groups)
    return Folds("random", _deal(units, labels, count, seed)[units])


def block_folds(labels: Array, groups: Array | None, coordinates: Array, count: int, seed: int) -> Folds:
    """Square blocks, as large as leaves about eight to a fold. A group goes where its centre is."""
    units = _units(labels, groups)
    centres = _centres(units, coordinates)
    centres -= centres.min(axis=0)
    probes = centres[_some(len(centres), _MOST_NEIGHBOURS, seed)]
    wanted = min(_BLOCKS_PER_FOLD * count, len(np.unique(probes, axis=0)))

    def places(points: Array, size: float) -> Array:
        cells = (points // size).astype(np.int64)
        return cells[:, 0] << 32 | cells[:, 1]

    sizes = (centres.max() or 1) * 1.001 / 1.15 ** np.arange(120)
    size = next((size for size in sizes if len(np.unique(places(probes, size))) >= wanted), sizes[-1])
    # Smaller blocks, within reason, if a good part of the labels could otherwise not be learnt.
    for tried in (*(size / 1.5 ** np.arange(4)), size):
        blocks = np.unique(places(centres, tried), return_inverse=True)[1][units]
        fold = _deal(blocks, labels, count, seed)[blocks]
        if _unlearnable_share(fold, labels) <= _MOST_UNLEARNABLE:
            break
    return Folds("blocks", fold, block_m=float(tried))


def matched_folds(
    labels: Array, groups: Array | None, coordinates: Array, targets: Array, count: int, seed: int
) -> Folds:
    """k-fold nearest-neighbour distance matching (kNNDM; Linnenbrink et al. 2024).

    The labels are clustered ever more finely and each clustering is dealt into folds. The one is kept whose
    test-to-train distances are closest, by Wasserstein's measure on a log scale, to those from `targets`
    to the labels. The search runs on a subsample, so its cost does not grow with the labels.
    """
    from scipy.spatial import KDTree

    units = _units(labels, groups)
    kept = _some(len(labels), _MOST_NEIGHBOURS, seed)
    points, probes = coordinates[kept], _some(len(kept), _MOST_PROBES, seed)
    wanted = KDTree(points).query(targets[_some(len(targets), _MOST_PROBES, seed)])[0]
    levels = (np.arange(200) + 0.5) / 200

    def distances(fold: Array) -> Array:
        found = np.zeros(len(probes))
        for k in np.unique(fold[probes]):
            held, others = fold[probes] == k, points[fold != k]
            found[held] = (
                KDTree(others, balanced_tree=False).query(points[probes[held]])[0] if len(others) else 1e9
            )
        return found

    def scaled(metres: Array) -> Array:
        # Likeness falls off fastest near by, so a held-out label beside a trained one must count for most.
        return np.quantile(np.log(metres + np.median(wanted) / 50 + 1e-9), levels)

    target = scaled(wanted)

    def mismatch(fold: Array) -> float:
        return float(np.abs(scaled(distances(fold[kept])) - target).mean())

    candidates = [_deal(units, labels, count, seed)[units].astype(np.uint8)]
    if not _are_spread_out(points, units[kept], wanted):
        candidates += _clustered_candidates(units, labels, coordinates, count, seed)
    # Among near ties, fewer classes should be wholly held out, since such a class cannot be learnt.
    costs = (
        [mismatch(fold) * (1 + 3 * _unlearnable_share(fold, labels)) for fold in candidates]
        if len(candidates) > 1
        else [0]
    )
    best = candidates[int(np.argmin(costs))]
    medians = float(np.median(distances(best[kept]))), float(np.median(wanted))
    return Folds("matched", best, None, *medians)


def _are_spread_out(points: Array, units: Array, wanted: Array) -> bool:
    """Whether labels are no nearer to each other than the map is to them, so that random folds will do."""
    from scipy.spatial import KDTree
    from scipy.stats import ks_2samp

    if len(np.unique(units)) < len(units):
        return False
    nearest = KDTree(points).query(points[:_MOST_PROBES], k=2)[0][:, 1]
    return bool(ks_2samp(nearest, wanted, alternative="greater", method="asymp").pvalue >= 0.05)


def _clustered_candidates(
    units: Array, labels: Array, coordinates: Array, count: int, seed: int
) -> list[Array]:
    from scipy.cluster.hierarchy import fcluster, ward
    from scipy.spatial import KDTree

    centres = _centres(units, coordinates)
    seeds = np.unique(centres[_some(len(centres), _MOST_SEEDS, seed)], axis=0)
    if len(seeds) <= count:
        return []
    nearest_seed, tree = KDTree(seeds).query(centres)[1][units], ward(seeds)
    tally = crosstab(nearest_seed, labels, (len(seeds), labels.max() + 1))
    candidates = []
    for clusters in np.unique(np.geomspace(count, len(seeds), _CANDIDATES).round()):
        cluster = fcluster(tree, clusters, "maxclust") - 1
        merged = np.zeros((cluster.max() + 1, tally.shape[1]))
        np.add.at(merged, cluster, tally)
        candidates.append(_deal_tallies(merged, count, seed)[cluster].astype(np.uint8)[nearest_seed])
    return candidates


def confined_classes(fold: Array, labels: Array) -> Array:
    """The classes that lie in a single fold. No model that is tested on them has seen them."""
    return np.flatnonzero(
        np.count_nonzero(crosstab(fold, labels, (int(fold.max()) + 1, labels.max() + 1)), axis=0) == 1
    )


def _unlearnable_share(fold: Array, labels: Array) -> float:
    return float(np.bincount(labels)[confined_classes(fold, labels)].sum() / len(labels))


def _units(labels: Array, groups: Array | None) -> Array:
    return np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]


def _centres(units: Array, coordinates: Array) -> Array:
    return (
        np.stack([np.bincount(units, axis) for axis in coordinates.T], axis=1) / np.bincount(units)[:, None]
    )


def _some(total: int, most: int, seed: int) -> Array:
    return np.random.default_rng(seed).choice(total, min(total, most), replace=False)


def _deal(units: Array, labels: Array, count: int, seed: int) -> Array:
    """A fold for each unit."""
    if units.max() < _DEALT_ONE_BY_ONE:
        return _deal_tallies(crosstab(units, labels, (units.max() + 1, labels.max() + 1)), count, seed)
    # So many units even out when dealt in turn, class by class.
    unit_labels = np.zeros(units.max() + 1, np.int64)
    unit_labels[units] = labels
    shuffled = np.random.default_rng(seed).permutation(len(unit_labels))
    fold = np.empty(len(shuffled), np.int64)
    fold[shuffled[np.argsort(unit_labels[shuffled], kind="stable")]] = np.arange(len(shuffled)) % count
    return fold


def _deal_tallies(tally: Array, count: int, seed: int) -> Array:
    """Give each (unit, class) row, weightiest first, to the fold that has least of its classes."""
    shares = tally / np.maximum(tally.sum(axis=0), 1)
    shuffled = np.random.default_rng(seed).permutation(len(tally))
    held, fold = np.zeros((count, tally.shape[1])), np.zeros(len(tally), np.int64)
    for unit in shuffled[np.argsort(-shares.max(axis=1)[shuffled], kind="stable")]:
        fold[unit] = np.argmin(held @ shares[unit] + 1e-9 * held.sum(axis=1))
        held[fold[unit]] += shares[unit]
    return np.unique(fold, return_inverse=True)[1]
