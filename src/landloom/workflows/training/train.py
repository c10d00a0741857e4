"""`train`: a validated model from imagery and labels."""

import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from landloom.assessment.folds import Folds, confined_classes
from landloom.assessment.suspects import doubts
from landloom.core.errors import InputError
from landloom.core.grid import parse_crs
from landloom.core.progress import track
from landloom.core.settings import as_list
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tiles import Engine, tiles
from landloom.report import pictures
from landloom.sources.classes.labels import Labels
from landloom.sources.files import describe
from landloom.workflows import pages
from landloom.workflows.inputs import input_paths, is_translation
from landloom.workflows.models.model import (
    LabelRecord,
    Model,
    Target,
)
from landloom.workflows.models.recipe import feature_names
from landloom.workflows.previews import Previews
from landloom.workflows.training import tuning
from landloom.workflows.training.chip_study import ChipStudy
from landloom.workflows.training.profiles import SeasonalSummary, describe_seasons
from landloom.workflows.training.samples import Samples
from landloom.workflows.training.study import AnyStudy, Study, configure, open_study
from landloom.workflows.training.trial import Plan, checkpoint_for, job_for, prepare, time_left
from landloom.workflows.training.validation import (
    HeldOut,
    NoValidation,
    Validation,
    hold_out,
    summarise,
)
from landloom.workflows.verbs import Result, verb

if TYPE_CHECKING:
    from landloom.workflows.translation.training import TranslatorTraining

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
    cell: tuple[int, int] = field(repr=False)
    row: int | None = None
    """In the labels' file, counted from 1."""
    path: str | None = None
    """Of a chip."""
    longitude: float | None = None
    latitude: float | None = None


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
    curve: list[dict[str, float | None]] | None
    """A network's loss and accuracy as it learnt."""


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
) -> "Training | TranslatorTraining":
    """Fit a model and estimate how accurate its map will be.

    Args:
        sources: `Chips`; or an `Image`, `Series`, `Osm`, `Map` or `FromModel`, or a list of them. Several
            maps with no labels train a translator between them; see `docs/translation.md`.
        labels: `Labels`, or what that takes as its path. Chips and tables of series have their own.
        output: The `.loom` file to write. The result's `model` can be used without one.
        method: `auto`, `xgboost`, `forest`, `extratrees`, `kernel`, `muse`, `stack`, or a network; see
            `docs/networks.md`.
        features: `bands`, `indices`, `neo`, single indices, `context`, `shape`, `glcm`, `position`; and of a
            series, `differences`, `dynamics` and `seasons`.
        settings: Of the method or a feature, such as `{"trees": 100, "glcm.window": 65}`.
        validation: `matched` folds estimate the accuracy over the area; see `docs/accuracy.md`.
        tune: The number of Optuna trials.
        time_limit, device: For networks: such as "10m", or seconds; and `auto`, `cpu`, `cuda` or `mps`.
        area: Polygons, or a raster's valid cells. It limits the labels, and is what `matched` estimates for.
        like, resolution: The grid to work on: that of a raster, or cells of so many metres.
        report: One HTML page.
    """
    started, engine, chosen, settings = (
        time.monotonic(),
        Engine.of(workers, None, scheduler),
        feature_names(features),
        settings or {},
    )
    job = job_for(seed, engine, device, time_limit)
    if Labels.of(labels).path is None and is_translation(sources):
        from landloom.workflows.translation.training import Brief, train_translator

        if tune or like is not None or validation not in ("matched", "blocks", "none"):
            raise InputError(
                "A translator takes no --tune or --like, and is validated on blocks or not at all."
            )
        brief = Brief(
            method, chosen, settings, validation != "none", area, resolution, time_left(job, started)
        )
        return train_translator(sources, Labels.of(labels), brief, output, report, engine, overwrite)
    (asked,) = configure([method], chosen, settings, sources, job)
    plan, most = Plan(validation, tune, asked.is_network), asked.most_samples()
    checkpoint = checkpoint_for(output, asked)
    with Outputs(overwrite) as outputs:
        staged, page = outputs.claim_if(output), outputs.claim_if(report, pages.SUFFIXES)
        study = open_study(sources, labels, area, like, resolution, settings, engine, device)
        outputs.protect(
            [*input_paths(study.inputs), Labels.of(labels).path, Labels.of(labels).legend, area, like]
        )
        stack = study.path(chosen, settings, asked.view())
        samples = study.samples(stack, most, seed)
        folds = plan.folds(study, samples, seed) if tune or validation != "none" else None
        trial = prepare(study, stack, samples, most, asked, plan, folds, settings, time_left(job, started))
        samples, fitting, job = (
            trial.samples,
            trial.method,
            replace(time_left(job, started), checkpoint=checkpoint),
        )
        batch, legend, held, suspects = samples.batch, samples.legend, None, []
        outcome: Validation | NoValidation = NoValidation("The model was not validated.")
        if folds and validation != "none":
            outcome = NoValidation(
                "The model could not be validated: no class has labels in two separate places."
            )
            if splits := plan.splits(folds, samples):
                held = hold_out(fitting, batch, splits, job)
                outcome = summarise(held, batch, legend, folds, trial.caveat)
                suspects = _suspects(held, samples, folds, study)
        if plan.once and held and held.classifier:
            classifier = held.classifier
        else:
            (classifier,) = (fitting.fit(batch, job) for _ in track([0], 1, "" if plan.once else "Fitting"))
        model = Model.of(
            stack,
            method,
            fitting,
            classifier,
            Target.of(legend, study.grid),
            outcome,
            samples=len(batch),
            provenance={
                "labels": study.where,
                "area": None if area is None else describe(area),
                "seed": seed,
            },
            labelling=_labelling(Labels.of(labels), area, most, seed),
        )
        earlier = tuple(cast(Any, opened.source).model for opened in study.inputs if opened.kind == "model")
        model = replace(model, path=None if output is None else Path(output), earlier=earlier)
        counts = zip(legend, samples.labelled.tolist(), np.bincount(batch.labels).tolist(), strict=True)
        result = Training(
            model=model,
            path=model.path,
            method=method,
            fitted=model.manifest.method.name,
            settings=model.manifest.method.settings,
            samples=len(batch),
            classes=[
                TrainedClass(entry.code, entry.label, entry.color, labelled, drawn)
                for entry, labelled, drawn in counts
            ],
            features=stack.learnt,
            importance=(
                {} if plan.once else dict(zip(stack.learnt, classifier.importance.tolist(), strict=True))
            ),
            validation=outcome,
            tuning=trial.tuned,
            suspects=suspects,
            seasons=describe_seasons(stack, samples, classifier),
            curve=getattr(classifier, "curve", None),
        )
        if staged:
            model.write(staged)
        if page:
            _write_page(page, result, study, samples, held)
    if checkpoint:
        checkpoint.unlink(missing_ok=True)
    return result


def _labelling(labels: Labels, area: Any, most: int, seed: int) -> LabelRecord | None:
    """None unless all of it came from files."""
    given = {"path": labels.path, "legend": labels.legend, "area": area}
    if labels.path is None or not all(isinstance(path, str | os.PathLike | None) for path in given.values()):
        return None
    return LabelRecord(
        **{name: path and str(Path(path).expanduser().resolve()) for name, path in given.items()},
        field=labels.field,
        ignore=tuple(map(str, as_list(labels.ignore))),
        crs=None if labels.crs is None else parse_crs(labels.crs),
        most=most,
        seed=seed,
    )


def _suspects(held: HeldOut, samples: Samples, folds: Folds, study: AnyStudy) -> list[Suspect]:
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
        cell = int(samples.rows[sample]), int(samples.cols[sample])
        found.append(Suspect(label, other, confidence, count, cell, **study.whereabouts(samples, sample)))
    return found


def _write_page(
    page: Path, result: Training, study: AnyStudy, samples: Samples, held: HeldOut | None
) -> None:
    if isinstance(study, ChipStudy):
        suspects = pages.chip_pictures(study.chips, [suspect.cell[0] for suspect in result.suspects])
        gallery = held and pages.chip_gallery(
            study.chips, samples.rows, held.probabilities, samples.legend, samples.batch.labels
        )
        pages.write(page, "train", result, figures=[], chips=suspects, gallery=gallery)
        return
    if not isinstance(study, Study):
        pages.write(page, "train", result, figures=[], chips=[], gallery=None)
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
    pages.write(page, "train", result, figures=figures, chips=chips, gallery=None)
