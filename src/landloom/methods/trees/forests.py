"""Random forests and extremely randomised trees, fitted by scikit-learn."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, Method, SearchRange
from landloom.methods.trees.classifier import TreeMethod
from landloom.methods.trees.ensemble import Ensemble, Tree


class Forest(TreeMethod):
    estimator: ClassVar[str] = "RandomForestClassifier"

    trees: int = Field(default=100, ge=1, le=10_000)
    depth: int = Field(default=25, ge=1)
    min_leaf: int = Field(default=1, ge=1)
    feature_share: float | None = Field(default=None, gt=0, le=1)
    """The share of features tried at each split. By default, the square root of their number."""

    def suited_to(self, batch: Batch) -> Method:
        """Series get the thousand trees of Schäfer et al., and the class shares of their labels."""
        usual = {"trees": 1000, "balance": 0} if batch.series and type(self) is Forest else {}
        return self.changed(
            **{name: value for name, value in usual.items() if name not in self.model_fields_set}
        )

    def search_space(self) -> Mapping[str, SearchRange]:
        return {
            "depth": SearchRange(6, 40),
            "min_leaf": SearchRange(1, 20, log=True),
            "feature_share": SearchRange(0.05, 0.8, log=True),
        }

    def grow(
        self, bins: Array, batch: Batch, weights: Array, seed: int, workers: int
    ) -> tuple[Ensemble, Array]:
        import sklearn.ensemble

        forest = getattr(sklearn.ensemble, self.estimator)(
            self.trees,
            max_depth=self.depth,
            min_samples_leaf=self.min_leaf,
            max_features=self.feature_share or "sqrt",
            random_state=seed,
            n_jobs=workers if bins.size > 50_000 else 1,
        )
        forest.fit(bins.astype(np.float32, order="F"), batch.labels, weights)
        importance = sum(tree.tree_.compute_feature_importances() for tree in forest.estimators_)
        return from_sklearn(forest, batch.classes), np.asarray(importance)


class ExtraTrees(Forest):
    estimator: ClassVar[str] = "ExtraTreesClassifier"


def from_sklearn(forest: Any, classes: int) -> Ensemble:
    """A scikit-learn forest that was fitted on bins, with classes counted from 0."""
    trees = []
    for tree in (estimator.tree_ for estimator in forest.estimators_):
        votes = np.zeros((tree.node_count, classes))
        votes[:, forest.classes_] = tree.value[:, 0]
        # scikit-learn goes left on "at most the threshold".
        trees.append(
            Tree(tree.children_left, tree.children_right, tree.feature, np.floor(tree.threshold), votes)
        )
    return Ensemble.from_trees(trees, np.zeros(classes), boosted=False)
