"""Cross-validation, and the sentence that says what its figure estimates."""

import time
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from landloom.assessment import folds as folding
from landloom.assessment.confusion import Accuracy, crosstab, score
from landloom.assessment.folds import Folds
from landloom.core.arrays import Array
from landloom.core.errors import listing, unknown
from landloom.core.interfaces import Batch, Classifier, Job, Method, PatchClassifier
from landloom.core.legend import Legend
from landloom.core.progress import track
from landloom.report.wording import distance, percent

Splits = list[tuple[Array, Array]]
_CHOICES = ("matched", "blocks", "random", "none")
_WHOLE_AREA = 0.9
"""Labels that cover this share of the area leave no distances to match."""


class Ground(NamedTuple):
    """The area to be mapped."""

    points: Array
    """A uniform sample of it, in the batch's coordinates."""
    labelled_share: float


@dataclass(frozen=True, kw_only=True)
class Validation(Accuracy):
    scheme: str
    statement: str
    folds: int
    fold_accuracies: list[float]
    unassessed: list[str]
    """Classes whose labels are too few or too close together to be both learnt and tested."""


@dataclass(frozen=True)
class NoValidation:
    statement: str
    scheme: str = "none"
    overall_accuracy: None = None
    macro_f1: None = None


@dataclass
class HeldOut:
    """What models that had not seen a sample made of it. Samples that were not tested have NaN."""

    probabilities: Array
    fit_s: list[float] = field(default_factory=list)
    predict_s: list[float] = field(default_factory=list)
    trained_on: list[int] = field(default_factory=list)
    classifier: Classifier | None = None
    """The last that was fitted."""

    @property
    def classes(self) -> Array:
        return np.where(np.isnan(self.probabilities[0]), -1, self.probabilities.argmax(axis=0))


def check_choice(choice: str) -> None:
    if choice not in _CHOICES:
        raise unknown("--validation", choice, _CHOICES)


def make_folds(
    choice: str, batch: Batch, ground: Ground | None, seed: int, count: int | None = None
) -> Folds:
    # Few samples need many folds, or each model would know far less than the final one. Many cost time.
    count = count or (10 if len(batch) <= 5_000 else 5 if len(batch) <= 50_000 else 3)
    if choice == "random" or batch.coordinates is None:
        why = "The samples have no coordinates." * (choice != "random")
        return replace(folding.random_folds(batch.labels, batch.groups, count, seed), unmatched=why)
    if choice == "blocks" or ground is None or ground.labelled_share >= _WHOLE_AREA:
        why = (
            ""
            if choice == "blocks"
            else "The labels cover the whole area."
            if ground
            else "The area to be mapped is not known."
        )
        return replace(
            folding.block_folds(batch.labels, batch.groups, batch.coordinates, count, seed), unmatched=why
        )
    return folding.matched_folds(batch.labels, batch.groups, batch.coordinates, ground.points, count, seed)


def single_split(splits: Splits, batch: Batch) -> Splits:
    """For networks: the fold that tests most classes. A class that lies wholly in it is learnt instead."""

    def learnable(train: Array, test: Array) -> tuple[Array, Array]:
        stays = np.isin(batch.labels[test], batch.labels[train])
        return np.union1d(train, test[~stays]), test[stays]

    usual = np.median([len(test) for _, test in splits])
    candidates = [learnable(*split) for split in splits]
    return [
        max(
            candidates,
            key=lambda split: (len(np.unique(batch.labels[split[1]])), -abs(len(split[1]) - usual)),
        )
    ]


def hold_out(method: Method, batch: Batch, splits: Splits, job: Job, label: str = "Validating") -> HeldOut:
    held = HeldOut(np.full((batch.classes, len(batch)), np.nan, np.float32))
    for train, test in track(splits, len(splits), "" if method.is_network else label):
        start, unseen = time.perf_counter(), batch.take(test)
        held.classifier = classifier = method.fit(batch.take(train), replace(job, watched=unseen))
        fitted = time.perf_counter()
        held.probabilities[:, test] = (
            unseen.patches.classify(classifier, job.workers)
            if unseen.patches and isinstance(classifier, PatchClassifier)
            else classifier.probabilities(unseen.values)
        )
        held.fit_s.append(fitted - start)
        held.predict_s.append((time.perf_counter() - fitted) / len(test))
        held.trained_on.append(len(train))
    return held


def accuracy_of(predicted: Array, batch: Batch, legend: Legend) -> Accuracy:
    """Weighted back to the labels' own class shares."""
    shape = batch.classes, batch.classes
    return score(
        crosstab(predicted, batch.labels, shape),
        legend,
        crosstab(predicted, batch.labels, shape, batch.weights),
    )


def by_fold(predicted: Array, batch: Batch, legend: Legend, folds: Folds) -> list[Accuracy]:
    tested = np.unique(folds.fold[predicted >= 0])
    return [accuracy_of(np.where(folds.fold == k, predicted, -1), batch, legend) for k in tested]


def summarise(held: HeldOut, batch: Batch, legend: Legend, folds: Folds, caveat: str = "") -> Validation:
    predicted = held.classes
    accuracy = accuracy_of(predicted, batch, legend)
    confined = folding.confined_classes(folds.fold, batch.labels)
    unassessed = sorted(
        {*confined.tolist(), *(k for k, entry in enumerate(accuracy.classes) if not entry.samples)}
    )
    blank: dict[str, Any] = dict.fromkeys(("users_accuracy", "producers_accuracy", "f1", "iou"))
    classes = [
        replace(entry, **blank) if k in unassessed else entry for k, entry in enumerate(accuracy.classes)
    ]
    scores = [entry.f1 for entry in classes if entry.f1 is not None]
    names = [legend[k].label for k in unassessed]
    statement = f"{folds.unmatched} {_statement(folds, batch)}".strip()
    if names:
        lost = (
            batch.weights[np.isin(batch.labels, confined) & (predicted >= 0)].sum()
            / batch.weights[predicted >= 0].sum()
        )
        statement += f" Not assessed, for want of labels in separate places: {listing(names)}"
        statement += f" (counted as errors, {percent(lost)} of the labels)." if lost else "."
    if len(held.fit_s) == 1:
        statement += f" It rests on one hold-out, of {accuracy.samples:,} samples."
    statement = f"{statement} {caveat}".strip()
    return Validation(
        **vars(replace(accuracy, classes=classes, macro_f1=float(np.mean(scores or [0])))),
        scheme=folds.scheme,
        statement=statement,
        folds=len(held.fit_s),
        fold_accuracies=[fold.overall_accuracy for fold in by_fold(predicted, batch, legend, folds)],
        unassessed=names,
    )


def _statement(folds: Folds, batch: Batch) -> str:
    places = len(batch) if batch.coordinates is None else len(np.unique(batch.coordinates[:5000], axis=0))
    has_polygons = batch.groups is not None and len(np.unique(batch.groups[:5000])) < places
    if folds.scheme == "random":
        return (
            "This estimates accuracy on labels like these, held out at"
            f" random{' by whole polygon' if has_polygons else ''}; where labels lie close together it"
            " overstates the map's."
        )
    if folds.scheme == "blocks":
        return (
            f"This estimates accuracy on unseen ground nearby: blocks {distance(folds.block_m or 0)} across"
            " were held out."
        )
    tested, mapped = folds.test_distance_m or 0, folds.map_distance_m or 0
    statement = (
        "This estimates the map's accuracy over the area, if the labels are typical of it: held-out labels"
        f" lay a median {distance(tested)} from training labels, and the map's cells lie {distance(mapped)}"
        " from them."
    )
    if mapped > 2 * tested:
        statement += " The labels are too clustered to match that distance, so the figure is optimistic."
    if has_polygons:
        statement += " Polygons drawn round clear cases are easier than the ground between them."
    return statement
