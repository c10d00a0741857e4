"""`compare`: several methods or feature sets on the same folds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from landloom.assessment.confusion import ClassAccuracy
from landloom.assessment.folds import confined_classes
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Method
from landloom.core.settings import as_list
from landloom.features.table import USUAL
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tiles import Engine
from landloom.report.wording import percent
from landloom.workflows import pages, tuning
from landloom.workflows.recipe import feature_names
from landloom.workflows.samples import Samples, room_for
from landloom.workflows.study import configure, open_study
from landloom.workflows.validation import (
    accuracy_of,
    by_fold,
    check_choice,
    hold_out,
    make_folds,
    summarise,
)
from landloom.workflows.verbs import Result, verb

_SHARES = (0.1, 0.25, 0.5, 0.75)
Splits = list[tuple[Array, Array]]


@dataclass(frozen=True)
class CurvePoint:
    share: float
    samples: int
    overall_accuracy: float
    macro_f1: float
    weighted_f1: float


@dataclass(frozen=True, kw_only=True)
class Candidate:
    name: str
    method: str
    features: list[str]
    settings: dict[str, Any]
    overall_accuracy: float
    overall_accuracy_sd: float
    """Across the folds."""
    macro_f1: float
    macro_f1_sd: float
    weighted_f1: float
    fold_accuracies: list[float]
    fit_s: float
    """For one fold."""
    predict_us_per_sample: float
    classes: list[ClassAccuracy]
    learning_curve: list[CurvePoint] | None


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    scheme: str
    statement: str
    folds: int
    samples: int
    candidates: list[Candidate]
    """The most accurate first."""
    verdict: str


@verb
def compare(
    sources: Any,
    labels: Any = None,
    *,
    methods: str | Sequence[str] = ("auto",),
    feature_sets: Sequence[str | Sequence[str]] | None = None,
    settings: Mapping[str, Any] | None = None,
    validation: str = "matched",
    learning_curve: bool = False,
    tune: int = 0,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    report: PathLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Validate every method with every feature set, on the same samples and folds.

    A setting goes to each method or feature that has it. `learning_curve` repeats the validation with a
    tenth to three quarters of the labels. The other arguments are those of `train`.
    """
    engine, names, settings = Engine.of(workers), list(dict.fromkeys(as_list(methods))), settings or {}
    sets = [
        feature_names(features)
        for features in ([feature_sets] if isinstance(feature_sets, str) else feature_sets or [""])
    ]
    asked = configure(names, [name for features in sets for name in features or USUAL], settings)
    check_choice(validation)
    if validation == "none" or tune < 0 or not names:
        raise InputError("compare needs a method, a --validation other than none, and no negative --tune.")
    with Outputs(overwrite) as outputs:
        page = outputs.claim_if(report, pages.SUFFIXES)
        study = open_study(sources, labels, area, like, resolution, settings, engine)
        stacks = [
            study.path(features, settings, all(method.view() == "series" for method in asked))
            for features in sets
        ]
        most = min(max(method.most_samples() for method in asked), *map(room_for, stacks))
        candidates, folds = [], None
        for stack, features in zip(stacks, sets, strict=True):
            samples = study.samples(stack, most, seed)
            batch, legend = samples.batch, samples.legend
            if folds is None:
                ground = study.ground(seed) if validation == "matched" else None
                folds = make_folds(validation, batch, ground, seed, tuning.FOLDS if tune else None)
            if len(confined_classes(folds.fold, batch.labels)) == batch.classes:
                raise InputError(
                    f"Nothing can be compared: no class of {study.where} has labels in two separate places."
                )
            splits = tuning.unseen_splits(folds) if tune else list(folds)
            for name, method in zip(names, (method.suited_to(batch) for method in asked), strict=True):
                if tune:
                    method, _ = tuning.tune(
                        method, batch, legend, folds, tune, settings, seed, engine.workers
                    )
                label = f"{name}: {','.join(features) or 'default'}" if len(sets) > 1 else name
                held = hold_out(method, batch, splits, seed, engine.workers, label)
                outcome = summarise(held, batch, legend, folds)
                curve = [
                    _curve_point(method, samples, splits, share, seed, engine)
                    for share in _SHARES * learning_curve
                ]
                curve.append(
                    CurvePoint(
                        1.0,
                        round(np.mean(held.trained_on)),
                        outcome.overall_accuracy,
                        outcome.macro_f1,
                        outcome.weighted_f1,
                    )
                )
                candidates.append(
                    Candidate(
                        name=label,
                        method=name,
                        features=list(
                            dict.fromkeys(kind for record in stack.recipe.inputs for kind in record.features)
                        ),
                        settings=method.model_dump(),
                        overall_accuracy=outcome.overall_accuracy,
                        overall_accuracy_sd=float(np.std(outcome.fold_accuracies, ddof=1)),
                        macro_f1=outcome.macro_f1,
                        macro_f1_sd=float(
                            np.std(
                                [fold.macro_f1 for fold in by_fold(held.classes, batch, legend, folds)],
                                ddof=1,
                            )
                        ),
                        weighted_f1=outcome.weighted_f1,
                        fold_accuracies=outcome.fold_accuracies,
                        fit_s=float(np.median(held.fit_s)),
                        predict_us_per_sample=float(np.median(held.predict_s)) * 1e6,
                        classes=outcome.classes,
                        learning_curve=curve if learning_curve else None,
                    )
                )
        candidates.sort(key=lambda candidate: -candidate.overall_accuracy)
        result = Comparison(
            scheme=outcome.scheme,
            statement=outcome.statement,
            folds=outcome.folds,
            samples=len(batch),
            candidates=candidates,
            verdict=_verdict(candidates),
        )
        if page:
            pages.write(page, "compare", result)
        return result


def _curve_point(
    method: Method, samples: Samples, splits: Splits, share: float, seed: int, engine: Engine
) -> CurvePoint:
    fewer = [(_thinned(samples.batch, train, share, seed), test) for train, test in splits]
    held = hold_out(method, samples.batch, fewer, seed, engine.workers, f"Learning curve, {share:.0%}")
    accuracy = accuracy_of(held.classes, samples.batch, samples.legend)
    return CurvePoint(
        share,
        round(np.mean(held.trained_on)),
        accuracy.overall_accuracy,
        accuracy.macro_f1,
        accuracy.weighted_f1,
    )


def _thinned(batch: Batch, train: Array, share: float, seed: int) -> Array:
    """That share of each class's polygons or points, at least one. A larger share contains a smaller."""
    units = train if batch.groups is None else batch.groups[train]
    random = np.random.default_rng(seed)
    own = [random.permutation(np.unique(units[batch.labels[train] == k])) for k in range(batch.classes)]
    return train[
        np.isin(units, np.concatenate([shuffled[: math.ceil(share * len(shuffled))] for shuffled in own]))
    ]


def _verdict(candidates: list[Candidate]) -> str:
    best = candidates[0]
    if len(candidates) == 1:
        return f"{best.name} scores {percent(best.overall_accuracy)}."
    second = candidates[1]
    leads = np.subtract(best.fold_accuracies, second.fold_accuracies)
    is_clear = leads.mean() > 2 * leads.std(ddof=1) / math.sqrt(len(leads))
    return (
        f"{best.name} leads {second.name} by {100 * (best.overall_accuracy - second.overall_accuracy):.1f}"
        f" points, in {(leads > 0).sum()} of {len(leads)} folds: {'more than' if is_clear else 'within'} the"
        " spread between folds."
    )
