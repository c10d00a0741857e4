import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.kernel_ridge import KernelRidge

from landloom.core.interfaces import Batch, Job
from landloom.methods.auto import Auto
from landloom.methods.kernel import Kernel
from landloom.methods.stack import Stacking

VALUES, LABELS = make_classification(1500, 37, n_informative=8, n_classes=3, random_state=0)
BATCH = Batch(VALUES[:601].astype(np.float32), LABELS[:601], 3, np.ones(601))


def test_the_kernel_is_scikit_learns_kernel_ridge():
    fitted = Kernel(sharpness=2, l2=0.1).fit(BATCH, Job(0, 2))
    bins = fitted.binning.apply(VALUES).T.astype(float)
    ridge = KernelRidge(alpha=0.1, kernel="laplacian", gamma=2 / 32 / 37).fit(
        bins[:601], np.eye(3)[BATCH.labels]
    )
    expected = ridge.predict(bins).clip(0)
    found = fitted.probabilities(VALUES)
    assert pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-3) == found.T
    assert (found[:, 300:407] == fitted.probabilities(VALUES[300:407])).all()


def test_the_stack_is_not_fooled_by_a_member_that_only_memorises():
    """One deep random tree is right on all its training samples and poor on others."""
    settings = {
        "members": "extratrees,kernel",
        "extratrees.trees": 1,
        "extratrees.feature_share": 0.03,
        "kernel.l2": 1,
    }
    stacked = Stacking.parse(settings).fit(BATCH, Job(0, 1))
    memoriser, kernel, both = (
        (one.decide(VALUES[601:]) == LABELS[601:]).mean() for one in (*stacked.members, stacked)
    )
    assert memoriser < kernel - 0.15 and both > kernel - 0.03


def test_auto_adds_trees_where_the_kernel_cannot_hold_the_labels():
    def chosen(count):
        return Auto().suited_to(
            Batch(np.zeros((count, 4)), np.arange(count) % 2, 2, np.ones(count), series=((0, 4),))
        )

    assert isinstance(chosen(9_000), Kernel) and chosen(9_000).samples >= 9_000
    assert chosen(50_000).members == ("kernel", "extratrees")
