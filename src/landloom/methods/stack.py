"""Several methods as one: their mean, or a forest on their out-of-fold probabilities."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from landloom.assessment.folds import block_folds, random_folds
from landloom.core.arrays import Array
from landloom.core.errors import unknown
from landloom.core.interfaces import Batch, Classifier, Job, Method, SearchRange
from landloom.core.settings import Several, as_list
from landloom.methods.scores import part
from landloom.methods.table import SINGLE_METHODS
from landloom.methods.trees.forests import Forest

_USUAL_MEMBERS = ("muse", "forest")
_LIGHTER: dict[str, dict[str, Any]] = {"forest": {"trees": 200}}
"""Each member is fitted once more for every fold."""


@dataclass(frozen=True)
class Stacked:
    members: Sequence[Classifier]
    combiner: Classifier | None

    def probabilities(self, values: Array) -> Array:
        found = [member.probabilities(values) for member in self.members]
        return (
            self.combiner.probabilities(np.concatenate(found).T)
            if self.combiner
            else np.asarray(sum(found), np.float64) / len(found)
        )

    def decide(self, values: Array) -> Array:
        return self.probabilities(values).argmax(axis=0)

    @property
    def importance(self) -> Array:
        return np.mean([member.importance for member in self.members], axis=0)

    def telling_words(self, names: Sequence[str], most: int) -> Any:
        return next(
            (
                member.telling_words(names, most)
                for member in self.members
                if hasattr(member, "telling_words")
            ),
            None,
        )

    def to_arrays(self) -> dict[str, Array]:
        parts = {**{str(n): member for n, member in enumerate(self.members)}, "combiner": self.combiner}
        return {
            f"{place}/{name}": array
            for place, one in parts.items()
            if one
            for name, array in one.to_arrays().items()
        }


class Stacking(Method):
    """A member's own settings go by its name: `muse.word_length=6`."""

    members: Several[str] = Field(default=_USUAL_MEMBERS, min_length=2, max_length=10)
    combine: Literal["forest", "mean"] = "forest"
    folds: int = Field(default=5, ge=2, le=100)
    member_settings: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @classmethod
    def setting_keys(cls, settings: Mapping[str, object]) -> list[str]:
        members = as_list(settings.get("members", _USUAL_MEMBERS))
        return [
            "members",
            "combine",
            "folds",
            *(f"{name}.{key}" for name in members for key in _kind(name).model_fields),
        ]

    @classmethod
    def parse(cls, given: Mapping[str, object], prefix: str = "") -> Self:
        stacking = super().parse(given, prefix)
        own = {
            name: _kind(name).parse(given, f"{name}.").model_dump(exclude_unset=True)
            for name in stacking.members
        }
        return stacking.changed(member_settings=own)

    def changed(self, **settings: object) -> Self:
        nested = {name: dict(own) for name, own in self.member_settings.items()}
        for key in [key for key in settings if "." in key]:
            nested.setdefault(key.partition(".")[0], {})[key.partition(".")[2]] = settings.pop(key)
        return super().changed(**{"member_settings": nested, **settings})

    @property
    def _methods(self) -> list[Method]:
        return [
            _kind(name)(**_LIGHTER.get(name, {}) | self.member_settings.get(name, {}))
            for name in self.members
        ]

    def most_samples(self) -> int:
        return max(method.most_samples() for method in self._methods)

    def suited_to(self, batch: Batch) -> Method:
        own = zip(self.members, self._methods, strict=True)
        return self.changed(
            member_settings={name: method.suited_to(batch).model_dump() for name, method in own}
        )

    def search_space(self) -> Mapping[str, SearchRange]:
        own = zip(self.members, self._methods, strict=True)
        return {
            f"{name}.{key}": values for name, method in own for key, values in method.search_space().items()
        }

    def fit(self, batch: Batch, job: Job) -> Stacked:
        members = [method.fit(batch, job) for method in self._methods]
        if self.combine == "mean":
            return Stacked(members, None)
        if batch.groups is None and batch.coordinates is not None:
            folds = block_folds(batch.labels, None, batch.coordinates, self.folds, job.seed)
        else:
            folds = random_folds(batch.labels, batch.groups, self.folds, job.seed)
        if len(folds) < 2:
            return Stacked(members, None)
        # On their own training samples the members are always right, which teaches the combiner nothing.
        unseen = np.empty((len(members) * batch.classes, len(batch)), np.float32)
        for train, test in folds:
            fitted = (method.fit(batch.take(train), job) for method in self._methods)
            unseen[:, test] = np.concatenate([member.probabilities(batch.values[test]) for member in fitted])
        return Stacked(
            members, _COMBINER.fit(Batch(unseen.T, batch.labels, batch.classes, batch.weights), job)
        )

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> Stacked:
        members = [
            method.restore(part(arrays, f"{n}/"), features, classes) for n, method in enumerate(self._methods)
        ]
        combiner = part(arrays, "combiner/")
        return Stacked(
            members, _COMBINER.restore(combiner, len(members) * classes, classes) if combiner else None
        )


_COMBINER = Forest(trees=200, min_leaf=3, balance=0)


def _kind(name: str) -> type[Method]:
    if name not in SINGLE_METHODS:
        raise unknown("member of a stack", name, SINGLE_METHODS)
    return SINGLE_METHODS[name]
