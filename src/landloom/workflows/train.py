"""`train`: a validated model from imagery and labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landloom.assessment.folds import Folds, confined_classes
from landloom.assessment.suspects import doubts
from landloom.core.errors import InputError
from landloom.core.progress import track
from landloom.core.version import __version__
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.names import name_of
from landloom.report import pictures
from landloom.sources.files import describe
from landloom.sources.labels import Labels
from landloom.workflows import pages, tuning
from landloom.workflows.inputs import input_paths
from landloom.workflows.model import FORMAT_VERSION, Manifest, MethodRecord, Model, Target, ValidationRecord
from landloom.workflows.previews import Previews
from landloom.workflows.profiles import SeasonalSummary, describe_seasons
from landloom.workflows.recipe import feature_names
from landloom.workflows.samples import Samples
from landloom.workflows.study import Study, configure, open_study
from landloom.workflows.validation import (
    HeldOut,
    NoValidation,
    Validation,
    check_choice,
    hold_out,
    make_folds,
    summarise,
)
from landloom.workflows.verbs import Result, plain, verb

if TYPE_CHECKING:
    from landloom.workflows.table_study import TableStudy

_MOST_SUSPECTS = 12


@dataclass(frozen=True)
class TrainedClass:
    code: int
    name: str
    color: str
    labelled: int
    """Usable labelled cells."""
    samples: int


@dataclass(frozen=True)
class Suspect:
    """A label that is probably wrong."""

    label: str
    suggested: str
    confidence: float
    samples: int
    row: int | None
    """In the labels' file, counted from 1."""
    longitude: float | None
    latitude: float | None
    cell: tuple[int, int] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Training(Result):
    model: Model = field(repr=False)
    path: Path | None
    method: str
    fitted: str
    """The method that was fitted, which `auto` chooses."""
    settings: dict[str, Any]
    samples: int
    classes: list[TrainedClass]
    features: list[str]
    importance: dict[str, float]
    validation: Validation | NoValidation
    tuning: tuning.Tuning | None
    suspects: list[Suspect]
    seasons: SeasonalSummary | None


@verb
def train(
    sources: Any,
    labels: Any = None,
    *,
    output: PathLike | None = None,
    method: str = "auto",
    features: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    validation: str = "matched",
    tune: int = 0,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    report: PathLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    overwrite: bool = False,
) -> Training:
    """Fit a model and estimate how accurate its map will be.

    Args:
        sources: An `Image` or `Series`, or a list of them. A bare raster is an `Image`.
        labels: `Labels`, or what that takes as its path. A table of series has its own.
        output: The `.loom` file to write. The result's `model` can be used without one.
        method: `auto`, `xgboost`, `forest`, `extratrees`, `kernel`, `muse` or `stack`.
        features: `bands`, `indices`, `neo`, single indices, `context`, `shape`, `glcm`, `position`; and of a
            series, `differences`, `dynamics` and `seasons`.
        settings: Of the method or a feature, such as `{"trees": 100, "glcm.window": 65}`.
        validation: `matched` folds estimate the accuracy over the area; see `docs/accuracy.md`.
        tune: The number of Optuna trials.
        area: Polygons, or a raster's valid cells. It limits the labels, and is what `matched` estimates for.
        like, resolution: The grid to work on: that of a raster, or cells of so many metres.
        report: One HTML page.
    """
    engine, chosen, settings = Engine.of(workers), feature_names(features), settings or {}
    (asked,) = configure([method], chosen, settings)
    check_choice(validation)
    if tune < 0:
        raise InputError(f"--tune is {tune}; it is a number of trials.")
    with Outputs(overwrite) as outputs:
        staged, page = outputs.claim_if(output), outputs.claim_if(report, pages.SUFFIXES)
        study = open_study(sources, labels, area, like, resolution, settings, engine)
        outputs.protect(
            [*input_paths(study.inputs), Labels.of(labels).path, Labels.of(labels).legend, area, like]
        )
        stack = study.path(chosen, settings, asked.view() == "series")
        samples = study.samples(stack, asked.most_samples(), seed)
        batch, legend = samples.batch, samples.legend
        fitting, tuned, suspects = asked.suited_to(batch), None, []
        outcome: Validation | NoValidation = NoValidation("The model was not validated.")
        if tune or validation != "none":
            ground = study.ground(seed) if validation == "matched" else None
            folds = make_folds(validation, batch, ground, seed, tuning.FOLDS if tune else None)
            if tune:
                fitting, tuned = tuning.tune(
                    fitting, batch, legend, folds, tune, settings, seed, engine.workers
                )
            if len(confined_classes(folds.fold, batch.labels)) == batch.classes:
                outcome = NoValidation(
                    "The model could not be validated: no class has labels in two separate places."
                )
            elif validation != "none":
                held = hold_out(
                    fitting, batch, tuning.unseen_splits(folds) if tune else list(folds), seed, engine.workers
                )
                outcome, suspects = (
                    summarise(held, batch, legend, folds),
                    _suspects(held, samples, folds, study),
                )
        (classifier,) = (fitting.fit(batch, seed, engine.workers) for _ in track([0], 1, "Fitting"))
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            software=f"landloom {__version__}",
            recipe=stack.recipe,
            features=tuple(stack.names),
            method=MethodRecord(asked=method, name=name_of(fitting), settings=fitting.model_dump()),
            targets=(Target.of(legend, study.grid),),
            samples=len(batch),
            validation=ValidationRecord(**plain(outcome)),
            provenance={
                "labels": study.where,
                "area": None if area is None else describe(area),
                "seed": seed,
            },
        )
        model = Model(
            manifest, getattr(stack, "filler", None), classifier, None if output is None else Path(output)
        )
        counts = zip(legend, samples.labelled.tolist(), np.bincount(batch.labels).tolist(), strict=True)
        result = Training(
            model=model,
            path=model.path,
            method=method,
            fitted=manifest.method.name,
            settings=manifest.method.settings,
            samples=len(batch),
            classes=[
                TrainedClass(entry.code, entry.label, entry.color, labelled, drawn)
                for entry, labelled, drawn in counts
            ],
            features=stack.names,
            importance=dict(zip(stack.names, classifier.importance.tolist(), strict=True)),
            validation=outcome,
            tuning=tuned,
            suspects=suspects,
            seasons=describe_seasons(stack, samples, classifier),
        )
        if staged:
            model.write(staged)
        if page:
            _write_page(page, result, study)
        return result


def _suspects(held: HeldOut, samples: Samples, folds: Folds, study: "Study | TableStudy") -> list[Suspect]:
    batch, legend = samples.batch, samples.legend
    # A class that no model could learn is contradicted whether it is right or not.
    probabilities = np.where(
        np.isin(batch.labels, confined_classes(folds.fold, batch.labels)), np.nan, held.probabilities
    )
    found = []
    for sample, count, suggested, confidence in doubts(
        probabilities, batch.labels, study.units(samples), _MOST_SUSPECTS
    ):
        label, other = legend[batch.labels[sample]].label, legend[suggested].label
        row, longitude, latitude = study.whereabouts(samples, sample)
        cell = int(samples.rows[sample]), int(samples.cols[sample])
        found.append(Suspect(label, other, confidence, count, row, longitude, latitude, cell))
    return found


def _write_page(page: Path, result: Training, study: "Study | TableStudy") -> None:
    if not isinstance(study, Study):
        pages.write(page, "train", result, figures=[], chips=[])
        return
    source, engine = study.inputs[0].gridded, study.engine
    previews = Previews(study.grid, tiles(study.grid, study.area.footprints, source.footprints(study.grid)))
    imagery = pages.imagery_views(source, previews, engine)
    ground = [pictures.paint_imagery(bands) for bands in imagery]
    labelled = pages.label_views(study.labels, study.area, previews, engine)
    figures = pages.figures(
        previews,
        pages.class_pane("Labels", labelled, study.labels.legend, ground),
        pages.imagery_pane(imagery),
    )
    chips = [
        pages.chip(source, study.grid, suspect.cell, pictures.stretch_limits(imagery[0]))
        for suspect in result.suspects
    ]
    pages.write(page, "train", result, figures=figures, chips=chips)
