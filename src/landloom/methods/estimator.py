"""The methods and the folds under scikit-learn's protocols, for use on plain arrays."""

from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from landloom.assessment import folds
from landloom.core.arrays import Array
from landloom.core.errors import InputError, unknown
from landloom.core.interfaces import Batch, Job
from landloom.mapping.tiles import Engine
from landloom.methods.names import method_named

_CHUNK = 2**16


class _Estimator(ClassifierMixin, BaseEstimator):
    random_state: int
    n_jobs: int | None

    def _fit(self, X: Any, y: Any, name: str, settings: Mapping[str, Any] | None, channels: int = 0) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        check_classification_targets(y)
        kind, settings = method_named(name), settings or {}
        if kind.is_network:
            raise InputError(f"{name} is a network. Train it with landloom.train.")
        for key in settings.keys() - set(kind.setting_keys(settings)):
            raise unknown("setting", key, kind.setting_keys(settings))
        self.classes_, labels = np.unique(y, return_inverse=True)
        steps = X.shape[1] // max(channels, 1)
        series = tuple((channel * steps, steps) for channel in range(channels))
        batch = Batch(X, labels, len(self.classes_), np.ones(len(labels)), series=series)
        everything = {} if name == "kernel" else {"samples": max(len(batch), 10)}
        method = kind.parse({**everything, **settings}).suited_to(batch)
        self.classifier_ = method.fit(batch, Job(self.random_state, self._engine().workers))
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
        return np.array_split(X, min(len(X), max(self._engine().workers, len(X) // _CHUNK)))


class TreeClassifier(_Estimator):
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

    def fit(self, X: Any, y: Any) -> Self:
        return self._fit(X, y, self.method, self.settings)


class MuseClassifier(_Estimator):
    """WEASEL+MUSE for (sample, band, step) series, or (sample, step) ones of a single band.

    >>> rising, falling = np.arange(12), np.arange(12)[::-1]
    >>> muse = MuseClassifier().fit([rising, rising + 1, falling, falling + 1], list("uudd"))
    >>> muse.predict([falling + 0.5]).tolist()
    ['d']
    """

    def __init__(
        self, settings: Mapping[str, Any] | None = None, random_state: int = 0, n_jobs: int | None = None
    ) -> None:
        self.settings, self.random_state, self.n_jobs = settings, random_state, n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        shape: tuple[int, ...] = np.shape(X) if getattr(X, "ndim", None) == 3 or isinstance(X, list) else ()
        self.bands_ = shape[1] if len(shape) == 3 else 1
        return self._fit(self._flat(X), y, "muse", self.settings, self.bands_)

    def _chunks(self, X: Any) -> list[Array]:
        check_is_fitted(self)
        return super()._chunks(self._flat(X))

    def _flat(self, X: Any) -> Any:
        X = np.asarray(X) if isinstance(X, list) else X
        if getattr(X, "ndim", None) != 3:
            return X
        if X.shape[1] != self.bands_:
            raise ValueError(
                f"X has {X.shape[1]} bands, but {type(self).__name__} was fitted on {self.bands_}."
            )
        return np.reshape(X, (len(X), -1))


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
