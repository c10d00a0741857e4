"""What `train` and `compare` do with each method: samples, folds, tuning and the hold-out."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from landloom.assessment.folds import Folds, confined_classes
from landloom.core.errors import InputError
from landloom.core.interfaces import Job, Method
from landloom.core.settings import parse_duration
from landloom.mapping.outputs import PathLike
from landloom.mapping.tiles import Engine
from landloom.methods.nets.extra import check_device
from landloom.workflows.models.stack import FeaturePath, Stack
from landloom.workflows.training import tuning
from landloom.workflows.training.samples import Samples
from landloom.workflows.training.study import AnyStudy, Study
from landloom.workflows.training.validation import Splits, check_choice, make_folds, single_split

_NETWORK_FOLDS = 10
_FEW_SAMPLES = 1_000


def job_for(seed: int, engine: Engine, device: str, time_limit: str | float | None) -> Job:
    check_device(device)
    return Job(seed, engine.workers, device, None if time_limit is None else parse_duration(time_limit))


def checkpoint_for(output: PathLike | None, method: Method) -> Path | None:
    return Path(f"{Path(output).expanduser()}.checkpoint") if output and method.is_network else None


def time_left(job: Job, started: float) -> Job:
    """Networks learn for at least a quarter of the limit, however long the reading took."""
    if job.seconds is None:
        return job
    return replace(job, seconds=max(0.99 * job.seconds - (time.monotonic() - started) - 3, job.seconds / 4))


@dataclass(frozen=True)
class Plan:
    """How to validate."""

    scheme: str
    trials: int
    once: bool
    """On a single hold-out, for a network's sake."""

    def __post_init__(self) -> None:
        check_choice(self.scheme)
        if self.trials < 0:
            raise InputError(f"--tune is {self.trials}; it is a number of trials.")

    def folds(self, study: AnyStudy, samples: Samples, seed: int) -> Folds:
        ground = study.ground(seed) if self.scheme == "matched" else None
        single = _NETWORK_FOLDS // (2 if len(samples.batch) < _FEW_SAMPLES else 1) if self.once else None
        return make_folds(self.scheme, samples.batch, ground, seed, tuning.FOLDS if self.trials else single)

    def splits(self, folds: Folds, samples: Samples) -> Splits:
        """None if no class has labels in two separate places."""
        if len(confined_classes(folds.fold, samples.batch.labels)) == samples.batch.classes:
            return []
        splits = tuning.unseen_splits(folds) if self.trials else list(folds)
        return (
            [split for split in single_split(splits, samples.batch) if len(split[1])] if self.once else splits
        )


@dataclass(frozen=True)
class Trial:
    method: Method
    samples: Samples
    tuned: tuning.Tuning | None
    caveat: str


def prepare(
    study: AnyStudy,
    path: FeaturePath,
    samples: Samples,
    most: int,
    method: Method,
    plan: Plan,
    folds: Folds | None,
    fixed: Collection[str],
    job: Job,
) -> Trial:
    """The method as it will be fitted, and the samples with all that it looks at."""
    caveat = ""
    if isinstance(study, Study) and isinstance(path, Stack):
        if study.inputs[-1].kind == "model":
            from landloom.workflows.training.cross_fitting import cross_fitted

            unseeing, caveat = cross_fitted(path, samples, folds or plan.folds(study, samples, job.seed), job)
            if unseeing is not path:
                path, samples = unseeing, study.samples(unseeing, most, job.seed)
        if "patch" in method.view():
            samples = study.with_patches(path, samples, method)
    method, tuned = method.suited_to(samples.batch), None
    if plan.trials and folds:
        half = replace(job, seconds=job.seconds and job.seconds / 2)
        method, tuned = tuning.tune(method, samples.batch, samples.legend, folds, plan.trials, fixed, half)
    return Trial(method, samples, tuned, caveat)
