import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import wasserstein_distance

from landloom.assessment.folds import block_folds, confined_classes, matched_folds, random_folds

RANDOM = np.random.default_rng(0)
TARGETS = RANDOM.uniform(0, 10_000, (1500, 2))
CLUSTER = np.repeat(np.arange(40), 20)
CLUSTERED = RANDOM.uniform(0, 10_000, (40, 2))[CLUSTER] + RANDOM.normal(0, 20, (800, 2))
LABELS = np.where(CLUSTER < 2, 3, CLUSTER % 3)
SCHEMES = {
    "random": lambda groups: random_folds(LABELS, groups, 5, 0),
    "blocks": lambda groups: block_folds(LABELS, groups, CLUSTERED, 5, 0),
    "matched": lambda groups: matched_folds(LABELS, groups, CLUSTERED, TARGETS, 5, 0),
}


def mismatch(folds, points):
    held = np.concatenate([cdist(points[test], points[train]).min(axis=1) for train, test in folds])
    return wasserstein_distance(held, cdist(TARGETS, points).min(axis=1))


@pytest.mark.parametrize("make", SCHEMES.values(), ids=SCHEMES)
def test_polygons_stay_whole_and_a_rare_class_is_spread(make):
    folds = make(CLUSTER)
    assert len(folds) == 5
    assert all(not set(CLUSTER[train]) & set(CLUSTER[test]) for train, test in folds)
    assert not len(confined_classes(folds.fold, LABELS))


def test_matched_folds_find_the_clusters_unaided():
    assert mismatch(SCHEMES["matched"](None), CLUSTERED) < mismatch(SCHEMES["random"](None), CLUSTERED) / 4


def test_matched_folds_are_no_harsher_than_random_ones_for_spread_labels():
    points = np.random.default_rng(1).uniform(0, 10_000, (800, 2))
    matched = mismatch(matched_folds(LABELS, None, points, TARGETS, 10, 0), points)
    assert matched < 20 < mismatch(block_folds(LABELS, None, points, 10, 0), points)


def test_a_million_labels():
    cluster = np.repeat(np.arange(100), 10_000)
    points = TARGETS[cluster] + np.random.default_rng(2).uniform(-20, 20, (len(cluster), 2))
    folds = matched_folds(cluster % 4, None, points, TARGETS, 5, 0)
    assert folds.test_distance_m == pytest.approx(folds.map_distance_m, rel=0.25)
