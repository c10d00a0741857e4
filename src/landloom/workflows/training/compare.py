"""`compare`: several methods or feature sets on the same folds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from landloom.assessment.confusion import ClassAccuracy
from landloom.assessment.folds import Folds
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Job, Method
from landloom.core.settings import as_list
from landloom.features.table import USUAL
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tiles import Engine
from landloom.report.wording import percent
from landloom.workflows import pages
from landloom.workflows.models.recipe import feature_names
from landloom.workflows.models.stack import FeaturePath, Stack
from landloom.workflows.training.samples import Samples, room_for
from landloom.workflows.training.study import configure, open_study
from landloom.workflows.training.trial import Plan, Trial, job_for, prepare
from landloom.workflows.training.validation import (
    Splits,
    Validation,
    accuracy_of,
    by_fold,
    hold_out,
    summarise,
)
from landloom.workflows.verbs import Result, verb

_SHARES = (0.1, 0.25, 0.5, 0.75)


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
    overall_accuracy_sd: float | None
    """Across the folds, if there are several."""
    macro_f1: float
    macro_f1_sd: float | None
    weighted_f1: float
    fold_accuracies: list[float]
    fit_s: float
    """For one fold."""
    predict_us_per_sample: float
    classes: list[ClassAccuracy]
    learning_curve: list[CurvePoint] | None


@dataclass(frozen=True)
class Addition:
    """What a source adds to all the others."""

    candidate: str
    source: str
    overall_accuracy: float
    macro_f1: float


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    scheme: str
    statement: str
    folds: int
    samples: int
    candidates: list[Candidate]
    """The most accurate first."""
    verdict: str
    additions: list[Addition]
    """With `ablate`."""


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
    ablate: bool = False,
    tune: int = 0,
    time_limit: str | float | None = None,
    device: str = "auto",
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    report: PathLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Comparison:
    """Validate every method with every feature set, on the same samples and folds.

    A setting goes to each method or feature that has it. `learning_curve` repeats the validation with a
    tenth to three quarters of the labels. `ablate` also leaves out each source in turn, and tries each alone.
    With a network among the methods, all share one hold-out, and
    `time_limit` is for each fit. The other arguments are those of `train`.
    """
    engine, names, settings = (
        Engine.of(workers, None, scheduler),
        list(dict.fromkeys(as_list(methods))),
        settings or {},
    )
    sets = [
        feature_names(features)
        for features in ([feature_sets] if isinstance(feature_sets, str) else feature_sets or [""])
    ]
    job = job_for(seed, engine, device, time_limit)
    asked = configure(
        names, [name for features in sets for name in features or USUAL], settings, sources, job
    )
    plan = Plan(validation, tune, any(method.is_network for method in asked))
    if validation == "none" or not names:
        raise InputError("compare needs a method, and a --validation other than none.")
    with Outputs(overwrite) as outputs:
        page = outputs.claim_if(report, pages.SUFFIXES)
        study = open_study(sources, labels, area, like, resolution, settings, engine, device)
        views = list(dict.fromkeys(method.view() for method in asked))
        if ablate and len(study.inputs) < 2:
            raise InputError("--ablate shows what each source adds, so it needs two sources or more.")
        paths = [
            (features, view, variant, part)
            for features in sets
            for view in views
            for variant, part in _variants(study.path(features, settings, view), ablate)
        ]
        most = min(max(method.most_samples() for method in asked), *(room_for(path) for *_, path in paths))
        candidates, folds = [], None
        for features, view, variant, path in paths:
            samples = study.samples(path, most, seed)
            folds = folds or plan.folds(study, samples, seed)
            if not (splits := plan.splits(folds, samples)):
                raise InputError(
                    f"Nothing can be compared: no class of {study.where} has labels in two separate places."
                )
            for name, method in zip(names, asked, strict=True):
                if method.view() == view:
                    label = f"{name}: {','.join(features) or 'default'}" if len(sets) > 1 else name
                    label += variant and f", {variant}"
                    trial = prepare(study, path, samples, most, method, plan, folds, settings, job)
                    outcome, scores = _scores(trial, folds, splits, job, label, learning_curve)
                    kinds = dict.fromkeys(kind for record in path.recipe.inputs for kind in record.features)
                    candidates.append(Candidate(name=label, method=name, features=list(kinds), **scores))
        additions = _additions(candidates, [opened.name for opened in study.inputs] if ablate else [])
        candidates.sort(key=lambda candidate: -candidate.overall_accuracy)
        result = Comparison(
            scheme=outcome.scheme,
            statement=outcome.statement,
            folds=outcome.folds,
            samples=len(samples.batch),
            candidates=candidates,
            verdict=_verdict(candidates),
            additions=additions,
        )
        if page:
            pages.write(page, "compare", result)
        return result


def _variants(path: FeaturePath, ablate: bool) -> Iterator[tuple[str, FeaturePath]]:
    """A source that is left out still limits the ground, so all have the same samples."""
    yield "", path
    names = [record.name for record in path.recipe.inputs] * ablate
    subsets = {f"without {name}": set(names) - {name} for name in names}
    subsets |= {f"{name} alone": {name} for name in names if len(names) > 2}
    for label, kept in subsets.items():
        assert isinstance(path, Stack)
        records = [
            one if one.name in kept else one.model_copy(update={"features": {}}) for one in path.recipe.inputs
        ]
        if any(record.features for record in records):
            yield (
                label,
                Stack(
                    path.recipe.model_copy(update={"inputs": tuple(records)}),
                    path.filler,
                    path.sources,
                    path.grid,
                ),
            )


def _additions(candidates: list[Candidate], sources: list[str]) -> list[Addition]:
    by_name = {candidate.name: candidate for candidate in candidates}
    return [
        Addition(
            whole.name, source, whole.overall_accuracy - less.overall_accuracy, whole.macro_f1 - less.macro_f1
        )
        for whole in candidates
        for source in sources
        if (less := by_name.get(f"{whole.name}, without {source}"))
    ]


def _scores(
    trial: Trial, folds: Folds, splits: Splits, job: Job, label: str, learning_curve: bool
) -> tuple[Validation, dict[str, Any]]:
    batch, legend = trial.samples.batch, trial.samples.legend
    held = hold_out(trial.method, batch, splits, job, label)
    outcome, by_folds = (
        summarise(held, batch, legend, folds, trial.caveat),
        by_fold(held.classes, batch, legend, folds),
    )
    figures = {key: getattr(outcome, key) for key in ("overall_accuracy", "macro_f1", "weighted_f1")}
    spreads = {
        f"{key}_sd": (
            float(np.std([getattr(fold, key) for fold in by_folds], ddof=1)) if len(by_folds) > 1 else None
        )
        for key in ("overall_accuracy", "macro_f1")
    }
    curve = [
        _curve_point(trial.method, trial.samples, splits, share, job) for share in _SHARES * learning_curve
    ]
    return outcome, {
        **figures,
        **spreads,
        "settings": trial.method.model_dump(),
        "fold_accuracies": outcome.fold_accuracies,
        "fit_s": float(np.median(held.fit_s)),
        "predict_us_per_sample": float(np.median(held.predict_s)) * 1e6,
        "classes": outcome.classes,
        "learning_curve": (
            [*curve, CurvePoint(1.0, round(np.mean(held.trained_on)), **figures)] if curve else None
        ),
    }


def _curve_point(method: Method, samples: Samples, splits: Splits, share: float, job: Job) -> CurvePoint:
    fewer = [(_thinned(samples.batch, train, share, job.seed), test) for train, test in splits]
    held = hold_out(method, samples.batch, fewer, job, f"Learning curve, {share:.0%}")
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
    if len(best.fold_accuracies) == 1:
        lead = 100 * (best.overall_accuracy - second.overall_accuracy)
        return f"{best.name} leads {second.name} by {lead:.1f} points on one hold-out, which shows no spread."
    leads = np.subtract(best.fold_accuracies, second.fold_accuracies)
    is_clear = leads.mean() > 2 * leads.std(ddof=1) / math.sqrt(len(leads))
    return (
        f"{best.name} leads {second.name} by {100 * (best.overall_accuracy - second.overall_accuracy):.1f}"
        f" points, in {(leads > 0).sum()} of {len(leads)} folds: {'more than' if is_clear else 'within'} the"
        " spread between folds."
    )
