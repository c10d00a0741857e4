import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import landloom
from landloom.assessment.allocation import allocate
from landloom.assessment.confusion import crosstab, score
from landloom.assessment.estimates import Design, estimate
from landloom.assessment.transitions import summarise
from landloom.core.legend import LandClass, Legend

LEGEND = Legend.of(LandClass(code) for code in range(4))


@given(st.integers(0, 10**6))
def test_figures_agree_with_scikit_learn(seed):
    random = np.random.default_rng(seed)
    mapped, true, weights = random.integers(0, 4, 60), random.integers(0, 3, 60), random.uniform(1, 9, 60)
    found = score(crosstab(mapped, true, (4, 4)), LEGEND, crosstab(mapped, true, (4, 4), weights))
    pair, options = (true, mapped), {"sample_weight": weights}
    assert found.confusion == metrics.confusion_matrix(*pair, labels=range(4)).T.tolist()
    assert found.overall_accuracy == pytest.approx(metrics.accuracy_score(*pair, **options))
    assert found.kappa == pytest.approx(metrics.cohen_kappa_score(*pair, **options))
    assert found.macro_f1 == pytest.approx(metrics.f1_score(*pair, average="macro", **options))
    assert found.weighted_f1 == pytest.approx(metrics.f1_score(*pair, average="weighted", **options))
    scorers = {
        "users_accuracy": metrics.precision_score,
        "producers_accuracy": metrics.recall_score,
        "iou": metrics.jaccard_score,
    }
    for name, scorer in scorers.items():
        expected = scorer(*pair, labels=range(3), average=None, **options)
        assert [getattr(entry, name) for entry in found.classes[:3]] == pytest.approx(expected)


@pytest.mark.parametrize("example", ["olofsson2014", "stehman2014"])
def test_the_papers_worked_examples(data, example):
    samples, strata, expected = (
        data / "accuracy" / f"{example}_{part}.csv" for part in ("samples", "strata", "expected")
    )
    result = landloom.assess(samples, strata=strata, resolution=30)
    classes = {entry.name: entry for entry in result.classes}
    names = {"area_ha": ("area_ha", "area_se_ha"), "area_proportion": ("area_share", "area_share_se")}
    for quantity, name, value, error, *_ in pd.read_csv(expected).itertuples(index=False):
        found = [
            getattr(classes.get(name, result), key)
            for key in names.get(quantity, (quantity, f"{quantity}_se"))
        ]
        assert found == pytest.approx([value, error], rel=1e-6), (quantity, name)


@pytest.mark.parametrize("strata_are_classes", [True, False])
def test_intervals_cover_the_truth_95_times_in_100(strata_are_classes):
    random = np.random.default_rng(0)
    true = random.choice(4, 200_000, p=[0.45, 0.3, 0.17, 0.08])
    mapped = np.where(random.random(len(true)) < 0.72, true, random.integers(0, 4, len(true)))
    strata = mapped if strata_are_classes else np.where(random.random(len(true)) < 0.6, mapped, 0)
    members, hits = [np.flatnonzero(strata == k) for k in range(4)], []
    for _ in range(1000):
        drawn = np.concatenate([random.choice(cells, 200, replace=False) for cells in members])
        sizes = np.bincount(strata)
        found = estimate(mapped[drawn], true[drawn], LEGEND, Design(strata[drawn], sizes, sizes, len(true)))
        first = found.classes[1]
        errors = [
            (found.overall_accuracy - (mapped == true).mean(), found.overall_accuracy_se),
            (first.users_accuracy - (true[mapped == 1] == 1).mean(), first.users_accuracy_se),
            (first.producers_accuracy - (mapped[true == 1] == 1).mean(), first.producers_accuracy_se),
            *(
                (entry.area_ha - area, entry.area_se_ha)
                for entry, area in zip(found.classes, np.bincount(true), strict=True)
            ),
        ]
        hits.append([abs(error) <= 1.96 * deviation for error, deviation in errors])
    assert np.mean(hits, axis=0) == pytest.approx(0.95, abs=0.025)


@given(st.lists(st.integers(1, 10**7), min_size=1, max_size=12), st.integers(2, 60), st.integers(0, 3000))
def test_allocations_add_up_and_keep_their_bounds(cells, floor, more):
    cells = np.array(cells)
    total = floor * len(cells) + more
    points = allocate(total, cells * 0.09, floor, cells)
    assert points.sum() == min(total, cells.sum())
    assert (points <= cells).all() and (points >= np.minimum(floor, cells)).all()


@pytest.mark.parametrize(
    ("moves", "components"),
    [
        ([(0, 1, 5)], (5, 0, 0)),
        ([(0, 1, 5), (1, 0, 3)], (2, 6, 0)),
        ([(0, 1, 2), (1, 2, 2), (2, 0, 2)], (0, 0, 6)),
        ([(0, 1, 4), (1, 2, 4)], (4, 0, 4)),
    ],
)
def test_quantity_exchange_and_shift(moves, components):
    matrix = np.eye(4) * 10
    for before, after, area in moves:
        matrix[before, after] = area
    found = summarise(matrix, LEGEND)
    assert (found.quantity_ha, found.exchange_ha, found.shift_ha) == components
    assert found.changed_ha == sum(components)
