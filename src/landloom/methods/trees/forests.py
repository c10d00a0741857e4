"""Random forests and extremely randomised trees, fitted by scikit-learn."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, Method, SearchRange
from landloom.mapping.tiles import Engine
from landloom.methods.trees.classifier import TreeMethod
from landloom.methods.trees.ensemble import Ensemble, Tree


class Forest(TreeMethod):
    extremely_random: ClassVar[bool] = False

    trees: int = Field(default=100, ge=1, le=10_000)
    depth: int = Field(default=25, ge=1)
    min_leaf: int = Field(default=1, ge=1)
    feature_share: float | None = Field(default=None, gt=0, le=1)
    """The share of features tried at each split. By default, the square root of their number."""

    def suited_to(self, batch: Batch) -> Method:
        """Series get the thousand trees of Schäfer et al., and the class shares of their labels."""
        usual = {"trees": 1000, "balance": 0} if batch.series and type(self) is Forest else {}
        return self.with_defaults(usual)

    def search_space(self) -> Mapping[str, SearchRange]:
        return {
            "depth": SearchRange(6, 40),
            "min_leaf": SearchRange(1, 20, log=True),
            "feature_share": SearchRange(0.05, 0.8, log=True),
        }

    def grow(
        self, bins: Array, batch: Batch, weights: Array, seed: int, workers: int
    ) -> tuple[Ensemble, Array]:
        # Tree by tree: on a few hundred samples, scikit-learn's forests spend most of their time on checks.
        import sklearn.tree

        kind = (
            sklearn.tree.ExtraTreeClassifier if self.extremely_random else sklearn.tree.DecisionTreeClassifier
        )
        values, chances = bins.astype(np.float32, order="F"), weights / weights.sum()
        settings = {
            "max_depth": self.depth,
            "min_samples_leaf": self.min_leaf,
            "max_features": self.feature_share or "sqrt",
        }

        def grow_some(numbers: Array) -> list[tuple[Tree, Array]]:
            grown, state = [], np.random.RandomState(0)
            with sklearn.config_context(assume_finite=True, skip_parameter_validation=True):
                for number in numbers:
                    state.seed([seed, number])
                    counts = weights if self.extremely_random else state.multinomial(len(chances), chances)
                    fitted = kind(random_state=state, **settings).fit(
                        values, batch.labels, counts, check_input=False
                    )
                    grown.append(
                        (_as_tree(fitted, fitted.classes_), fitted.tree_.compute_feature_importances())
                    )
            return grown

        engine, chunks = (
            Engine(workers if bins.size > 50_000 else 1),
            np.array_split(np.arange(self.trees), self.trees // 10 + 1),
        )
        trees, importances = zip(
            *(one for grown in engine.run(grow_some, chunks) for one in grown), strict=True
        )
        return Ensemble.from_trees(trees, np.zeros(batch.classes), boosted=False), np.sum(importances, axis=0)


class ExtraTrees(Forest):
    extremely_random: ClassVar[bool] = True


def from_sklearn(forest: Any, classes: int) -> Ensemble:
    """A scikit-learn forest that was fitted on bins, with classes counted from 0."""
    trees = [_as_tree(estimator, forest.classes_) for estimator in forest.estimators_]
    return Ensemble.from_trees(trees, np.zeros(classes), boosted=False)


def _as_tree(estimator: Any, present: Array) -> Tree:
    tree = estimator.tree_
    node, column = np.nonzero(tree.value[:, 0] * (tree.children_left < 0)[:, None])
    # scikit-learn goes left on "at most the threshold". Copies let its larger arrays go.
    left, right, feature = tree.children_left.copy(), tree.children_right.copy(), tree.feature.copy()
    return Tree(
        left, right, feature, np.floor(tree.threshold), node, present[column], tree.value[node, 0, column]
    )
