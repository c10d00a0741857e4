"""Predictions for a table of series, or for chips: a row for each sample, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import PatchClassifier
from landloom.core.progress import note
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.sources.pictures.chips import ChipSet
from landloom.workflows import pages
from landloom.workflows.inputs import Opened
from landloom.workflows.models.chip_path import ChipClassifier, ChipPath, chunks
from landloom.workflows.models.model import Model
from landloom.workflows.models.stack import FeaturePath
from landloom.workflows.prediction.fitness import Drift, check_fit
from landloom.workflows.training.table_study import Rows
from landloom.workflows.verbs import Result

_CHUNK = 2048


@dataclass(frozen=True)
class ClassCount:
    code: int
    name: str
    color: str
    samples: int


@dataclass(frozen=True, kw_only=True)
class TablePrediction(Result):
    path: Path
    samples: int
    classes: list[ClassCount]
    drift: Drift


def predict_table(
    model: Model,
    opened: Opened,
    outputs: Outputs,
    output: PathLike,
    probabilities: PathLike | None,
    report: PathLike | None,
    mismatch: str,
    engine: Engine,
) -> TablePrediction:
    staged, by_class = outputs.claim(output, [".csv"]), outputs.claim_if(probabilities, [".csv"])
    page, legend = outputs.claim_if(report, pages.SUFFIXES), model.legend
    outputs.protect(opened.paths)
    is_chips = isinstance(opened.source, ChipSet)
    sample = opened.source.survey() if isinstance(opened.source, ChipSet) else Rows(opened).survey()
    (opened,), drift = check_fit(model, [opened], sample, mismatch)
    ids, found = (_classify_chips if is_chips else _classify_rows)(model, opened, engine)
    column = "path" if is_chips else "sample_id"
    if unusable := np.isnan(found[:, 0]).sum():
        note(
            f"{unusable:,} samples have no usable {'data' if is_chips else 'series'}, so their class is left"
            " empty."
        )
    classes, names = (
        np.where(np.isnan(found[:, 0]), -1, found.argmax(axis=1)),
        [entry.label for entry in legend],
    )
    shares = np.where(np.isnan(found), None, found.round(6))  # type: ignore[call-overload]
    write_table(
        [
            {column: one, "class": names[k] if k >= 0 else None, "confidence": row[k]}
            for one, k, row in zip(ids, classes, shares, strict=True)
        ],
        staged,
    )
    if by_class:
        write_table(
            [
                {column: one, **{f"p_{name}": share for name, share in zip(names, row, strict=True)}}
                for one, row in zip(ids, shares, strict=True)
            ],
            by_class,
        )
    counts = [ClassCount(c.code, c.label, c.color, int((classes == k).sum())) for k, c in enumerate(legend)]
    result = TablePrediction(path=Path(output), samples=len(ids), classes=counts, drift=drift)
    if page:
        assert isinstance(opened.source, ChipSet)
        shown = pages.chip_gallery(opened.source, np.arange(len(ids)), found.T, legend)
        pages.write(
            page, "predict_chips", result, gallery=shown, validation=model.manifest.validation.model_dump()
        )
    return result


def _classify_rows(model: Model, opened: Opened, engine: Engine) -> tuple[Sequence[Any], Array]:
    """The samples' ids, and their (sample, class) probabilities."""
    rows, path = Rows(opened), FeaturePath(model.manifest.recipe)
    if isinstance(model.classifier, PatchClassifier):
        raise InputError(
            f"{opened.gridless}, and the model looks at the ground round each cell. Give it a cube."
        )

    def classify(chunk: Array) -> Array:
        return model.classifier.probabilities(rows.features(path, chunk)).T

    found = np.full((len(rows.table.ids), len(model.legend)), np.nan)
    parts = np.array_split(rows.usable, len(rows.usable) // _CHUNK + 1)
    found[rows.usable] = np.concatenate(list(engine.run(classify, parts, "Classifying")))
    return list(rows.table.ids), found


def _classify_chips(model: Model, opened: Opened, engine: Engine) -> tuple[Sequence[Any], Array]:
    chips, recipe = cast(ChipSet, opened.source), model.manifest.recipe
    classifier = ChipClassifier(ChipPath(recipe, model.filler), model.classifier, len(model.legend))
    if (
        chips.usual.grid
        and chips.cell_m
        and recipe.cell_m
        and not 1 / 1.5 < chips.cell_m / recipe.cell_m < 1.5
    ):
        raise InputError(
            f"The chips in {chips.where} are {chips.cell_m * chips.size:.4g} m across, and the model's were"
            f" {recipe.cell_m * chips.size:.4g} m. Give them as a mosaic with --image, which is resampled."
        )

    def classify(chunk: Array) -> Array:
        values = chips.physical(chips.decode(chunk.tolist())[0]).transpose(1, 0, 2, 3)
        return np.where(np.isnan(values).all(axis=(1, 2, 3)), np.nan, classifier.probabilities(values)).T

    found = engine.run(classify, chunks(np.arange(len(chips)), chips), "Classifying")
    return chips.files.names, np.concatenate(list(found)).astype(np.float64)
