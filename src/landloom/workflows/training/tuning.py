"""A search for a method's settings, on folds that are kept apart from those that give the reported figure."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landloom.assessment.folds import Folds
from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Job, Method
from landloom.core.legend import Legend
from landloom.core.progress import track
from landloom.workflows.training.validation import Splits, accuracy_of, hold_out, single_split

FOLDS = 6
"""Half are for the search, and half for the figure."""


@dataclass(frozen=True)
class Tuning:
    trials: int
    settings: dict[str, Any]
    default_score: float
    best_score: float
    """The mean of overall accuracy and macro F1 on the search's own folds. It is optimistic."""


def unseen_splits(folds: Folds) -> Splits:
    """The splits that test only on samples which the search never saw."""
    return list(folds)[1::2]


def tune(
    method: Method,
    batch: Batch,
    legend: Legend,
    folds: Folds,
    trials: int,
    fixed: Collection[str],
    job: Job,
) -> tuple[Method, Tuning]:
    """The first trial is the method as it stands. Settings in `fixed` are the user's and stay.

    The trials share the job's time.
    """
    import optuna

    space = {name: values for name, values in method.search_space().items() if name not in fixed}
    if not space:
        raise InputError("--tune has nothing to search: every setting that it would try is fixed with --set.")
    if len(folds) < 4:
        raise InputError(
            f"--tune needs labels in at least four separate places, and these make {len(folds)}."
        )
    searched = folds.fold % 2 == 0
    splits = [(train[searched[train]], test) for train, test in list(folds)[::2]]
    splits = single_split(splits, batch) if method.is_network else splits
    job = replace(job, seconds=job.seconds and job.seconds / trials, checkpoint=None)

    def merit(candidate: Method) -> float:
        accuracy = accuracy_of(hold_out(candidate, batch, splits, job, label="").classes, batch, legend)
        return (accuracy.overall_accuracy + accuracy.macro_f1) / 2

    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        sampler = optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=int(np.clip(trials // 3, 3, 10)))
        study = optuna.create_study(direction="maximize", sampler=sampler)
        results: list[tuple[float, dict[str, Any]]] = [(merit(method), {})]
        for _ in track(range(trials - 1), trials - 1, "Tuning"):
            trial = study.ask()
            settings: dict[str, Any] = {
                name: (
                    trial.suggest_int(name, low, high, log=log, step=step)
                    if isinstance(low, int) and isinstance(high, int)
                    else float(f"{trial.suggest_float(name, low, high, log=log):.3g}")
                )
                for name, (low, high, log, step) in space.items()
            }
            results.append((merit(method.changed(**settings)), settings))
            study.tell(trial, results[-1][0])
    finally:
        optuna.logging.set_verbosity(verbosity)
    best, settings = max(results, key=lambda result: result[0])
    return method.changed(**settings), Tuning(trials, settings, results[0][0], best)
