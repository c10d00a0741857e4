"""The methods and the folds under scikit-learn's protocols, for use on plain arrays."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from landloom.assessment import folds
from landloom.core.arrays import Array
from landloom.core.errors import unknown
from landloom.core.interfaces import Batch
from landloom.mapping.tiles import Engine
from landloom.methods.table import method_named

_CHUNK = 2**16


class TreeClassifier(ClassifierMixin, BaseEstimator):
    """`auto`, `xgboost`, `forest` or `extratrees`, predicted by landloom's compiled evaluator.

    >>> forest = TreeClassifier("forest", {"trees": 10}).fit([[0], [1], [8], [9]], list("aabb"))
    >>> forest.predict([[9]]).tolist()
    ['b']
    """

    def __init__(
        self,
        method: str = "auto",
        settings: Mapping[str, Any] | None = None,
        random_state: int = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.method, self.settings, self.random_state, self.n_jobs = method, settings, random_state, n_jobs

    def fit(self, X: Any, y: Any) -> "TreeClassifier":
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        kind = method_named(self.method)
        for key in (self.settings or {}).keys() - kind.model_fields.keys():
            raise unknown("setting", key, kind.model_fields)
        self.classes_, labels = np.unique(y, return_inverse=True)
        batch = Batch(X, labels, len(self.classes_), np.ones(len(labels)))
        method = kind.parse({"samples": max(len(batch), 10), **(self.settings or {})}).suited_to(batch)
        self.classifier_ = method.fit(batch, self.random_state, self._engine().workers)
        self.feature_importances_ = self.classifier_.importance
        return self

    def predict(self, X: Any) -> Array:
        chunks = self._chunks(X)
        return self.classes_[np.concatenate(list(self._engine().run(self.classifier_.decide, chunks)))]

    def predict_proba(self, X: Any) -> Array:
        chunks = self._chunks(X)
        return np.concatenate(list(self._engine().run(self.classifier_.probabilities, chunks)), axis=1).T

    def _engine(self) -> Engine:
        return Engine.of(None if self.n_jobs == -1 else self.n_jobs)

    def _chunks(self, X: Any) -> list[Array]:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float32, reset=False)
        return [X[start : start + _CHUNK] for start in range(0, len(X), _CHUNK)]


class SpatialFolds(BaseCrossValidator):
    """Folds for samples at (sample, 2) `coordinates`, in metres.

    With `targets`, points spread over the area to be mapped, they are `matched` folds; without, `blocks`.
    Groups stay whole, and there may be fewer folds than asked for if the samples lie in few places.
    """

    def __init__(
        self, coordinates: Any, targets: Any = None, n_splits: int = 5, random_state: int = 0
    ) -> None:
        self.coordinates, self.targets, self.n_splits, self.random_state = (
            coordinates,
            targets,
            n_splits,
            random_state,
        )

    def split(self, X: Any = None, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        points = np.asarray(self.coordinates, float)
        labels = np.zeros(len(points), int) if y is None else np.unique(y, return_inverse=True)[1]
        groups = None if groups is None else np.asarray(groups)
        if self.targets is None:
            return iter(folds.block_folds(labels, groups, points, self.n_splits, self.random_state))
        return iter(
            folds.matched_folds(
                labels, groups, points, np.asarray(self.targets, float), self.n_splits, self.random_state
            )
        )

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return len(list(self.split(X, y, groups)))
