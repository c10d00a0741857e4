import numpy as np
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from landloom import SpatialFolds, TreeClassifier
from landloom.core.interfaces import Batch, Job
from landloom.methods.binning import Binning
from landloom.methods.names import METHODS
from landloom.methods.trees.boosting import from_xgboost
from landloom.methods.trees.ensemble import Ensemble
from landloom.methods.trees.forests import from_sklearn

VALUES, LABELS = make_classification(12_000, 9, n_informative=6, n_classes=4, flip_y=0.2, random_state=0)
BINS = Binning.fit(VALUES[:3000]).apply(VALUES)


@pytest.mark.parametrize("kind", [RandomForestClassifier, ExtraTreesClassifier])
@pytest.mark.parametrize(
    "settings", [{"n_estimators": 40}, {"n_estimators": 7, "max_depth": 3}, {"n_estimators": 1}]
)
def test_the_evaluator_gives_scikit_learns_answers(kind, settings):
    forest = kind(random_state=0, **settings).fit(BINS.T[:3000], LABELS[:3000])
    ensemble = from_sklearn(forest, 4)
    np.testing.assert_allclose(ensemble.probabilities(BINS).T, forest.predict_proba(BINS.T), atol=1e-12)
    assert (ensemble.decide(BINS) == forest.predict(BINS.T)).all()


@pytest.mark.parametrize(
    ("depth", "rounds", "gamma"), [(1, 3, 0), (6, 21, 0), (8, 5, 0), (20, 5, 0), (6, 4, 1e9)]
)
def test_the_evaluator_gives_xgboosts_answers(depth, rounds, gamma):
    settings = {
        "objective": "multi:softprob",
        "num_class": 4,
        "max_depth": depth,
        "min_child_weight": 0,
        "gamma": gamma,
    }
    booster = xgboost.train(settings, xgboost.DMatrix(BINS.T[:3000], LABELS[:3000]), rounds)
    ensemble, expected = from_xgboost(booster, np.arange(4), 4), booster.inplace_predict(BINS.T)
    np.testing.assert_allclose(ensemble.probabilities(BINS).T, expected, atol=2e-6)
    assert (ensemble.decide(BINS) == expected.argmax(axis=1)).all()


@given(
    arrays(
        np.float32,
        st.tuples(st.integers(1, 600), st.just(2)),
        elements=st.floats(-(2.0**90), 2.0**90, width=32),
    )
)
def test_bins_are_those_of_a_plain_search(values):
    binning = Binning.fit(values)
    probes = np.concatenate([values, binning.edges.T, np.nextafter(binning.edges.T, np.float32(np.inf))])
    for found, edges, column in zip(binning.apply(probes), binning.edges, probes.T, strict=True):
        assert (found == np.searchsorted(edges, column)).all()


def test_few_distinct_values_never_share_a_bin():
    values = np.repeat(np.geomspace(1e-3, 1e6, 200), np.arange(200) % 7 * 30 + 1)[:, None]
    assert len(np.unique(Binning.fit(values).apply(values))) == 200


@pytest.mark.parametrize("name", [name for name, kind in METHODS.items() if not kind.is_network])
@pytest.mark.parametrize("present", [[0, 3], [2]])
def test_classes_missing_from_a_fold_do_not_stop_the_fit(name, present):
    kept = np.flatnonzero(np.isin(LABELS, present))[:200]
    batch = Batch(VALUES[kept], LABELS[kept], 4, np.ones(200), series=((0, 9),))
    classifier = METHODS[name]().suited_to(batch).fit(batch, Job(0, 1))
    assert classifier.probabilities(VALUES[:500])[present].sum(axis=0) == pytest.approx(1)
    assert (classifier.decide(batch.values) == batch.labels).mean() > 0.9


@pytest.mark.parametrize(
    ("array", "value"),
    [("left", 0), ("left", 2**30), ("feature", 9), ("vote_class", 4), ("vote_count", 7), ("tree_start", 5)],
)
def test_indices_from_a_file_are_checked_before_any_kernel_follows_them(array, value):
    stored = from_sklearn(
        RandomForestClassifier(2, max_depth=3).fit(BINS.T[:300], LABELS[:300]), 4
    ).to_arrays()
    Ensemble.from_arrays(stored, 9, 4)
    stored[array][0] = value
    with pytest.raises(ValueError, match="inconsistent"):
        Ensemble.from_arrays(stored, 9, 4)


def test_the_classifier_follows_scikit_learns_protocol():
    check_estimator(TreeClassifier("extratrees", {"trees": 5}, n_jobs=1), on_skip=None)


def test_the_folds_plug_into_cross_val_score():
    places = np.random.default_rng(0).uniform(0, 1e4, (600, 2))
    scores = cross_val_score(
        TreeClassifier("forest", {"trees": 20}), VALUES[:600], LABELS[:600], cv=SpatialFolds(places)
    )
    assert len(scores) == 5 and scores.mean() > 0.4
