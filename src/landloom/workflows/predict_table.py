"""Predictions for a table of series: a row for each sample, in order."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from landloom.core.progress import note
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.workflows.fitness import Drift, check_fit
from landloom.workflows.inputs import Opened
from landloom.workflows.model import Model
from landloom.workflows.stack import FeaturePath
from landloom.workflows.table_study import Rows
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
    mismatch: str,
    engine: Engine,
) -> TablePrediction:
    staged, by_class = outputs.claim(output, [".csv"]), outputs.claim_if(probabilities, [".csv"])
    outputs.protect(opened.paths)
    (opened,), drift = check_fit(model, [opened], Rows(opened).survey(), mismatch)
    rows, path, legend = Rows(opened), FeaturePath(model.manifest.recipe), model.legend
    ids, chunks = rows.table.ids, np.array_split(rows.usable, len(rows.usable) // _CHUNK + 1)
    found = np.full((len(ids), len(legend)), np.nan)
    found[rows.usable] = np.concatenate(
        list(
            engine.run(
                lambda chunk: model.classifier.probabilities(rows.features(path, chunk)).T,
                chunks,
                "Classifying",
            )
        )
    )
    if unusable := len(ids) - len(rows.usable):
        note(f"{unusable:,} samples have no usable series, so their class is left empty.")
    classes, names = (
        np.where(np.isnan(found[:, 0]), -1, found.argmax(axis=1)),
        [entry.label for entry in legend],
    )
    shares = np.where(np.isnan(found), None, found.round(6))  # type: ignore[call-overload]
    write_table(
        [
            {"sample_id": one, "class": names[k] if k >= 0 else None, "confidence": row[k]}
            for one, k, row in zip(ids, classes, shares, strict=True)
        ],
        staged,
    )
    if by_class:
        write_table(
            [
                {"sample_id": one, **{f"p_{name}": share for name, share in zip(names, row, strict=True)}}
                for one, row in zip(ids, shares, strict=True)
            ],
            by_class,
        )
    counts = [ClassCount(c.code, c.label, c.color, int((classes == k).sum())) for k, c in enumerate(legend)]
    return TablePrediction(path=Path(output), samples=len(ids), classes=counts, drift=drift)
