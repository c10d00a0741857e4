"""Assessing a table of predictions."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from landloom.assessment.confusion import Accuracy, crosstab, score
from landloom.assessment.estimates import Sampling, estimate
from landloom.core.errors import InputError, listing
from landloom.core.legend import recode, unite
from landloom.core.names import key
from landloom.core.progress import note
from landloom.sources.classes.labels import Labels
from landloom.sources.classes.vector_labels import classify_rows
from landloom.sources.files import describe, is_chips, is_table
from landloom.sources.imagery.bands import identify
from landloom.sources.tables import find_column, need_column, read_table
from landloom.sources.time.observations import DATE_COLUMNS, ID_COLUMNS
from landloom.sources.vectors import coordinate_columns
from landloom.workflows.accuracy import designs
from landloom.workflows.accuracy.designs import STRATUM_COLUMNS, Stratum

_PREDICTION_COLUMNS = ("map", "map_class", "prediction", "predicted", "pred", "y_pred", "class")


def assess_table(predictions: Any, reference: Labels, sampling: Sampling) -> tuple[str, Accuracy]:
    where, table = describe(predictions), read_table(predictions)
    is_same_path = not hasattr(predictions, "columns") and describe(reference.path) == where
    if reference.path is None or reference.path is predictions or is_same_path:
        column = need_column(
            table.drop(columns=find_column(table, [reference.field or ""]) or []), _PREDICTION_COLUMNS, where
        )
        other, truth = where, table.drop(columns=column)
        if key(column) == "class":
            note(
                f"The column {column} of {where} is taken as the map's. If it is the reference, name the"
                " other column map."
            )
    else:
        column, other = need_column(table, _PREDICTION_COLUMNS, where), describe(reference.path)
        truth = _matching_rows(table, _reference_rows(reference.path), where, other)
    own, mapped = classify_rows(table[[column]], replace(reference, field=column, ignore=None), where)
    theirs, true = classify_rows(truth, reference, other)
    legend, (_, positions) = unite([own, theirs], [where, other], reference.legend is not None)
    kept = (mapped >= 0) & (true >= 0)
    mapped, true = mapped[kept], recode(true, positions)[kept]
    if not kept.any():
        raise InputError(f"No row has both a class in {where} and one in {other}.")
    keys = next(
        (rows[name] for rows in (truth, table) if (name := find_column(rows, STRATUM_COLUMNS))), table[column]
    ).to_numpy()[kept]
    if designs.carries_design(truth, sampling, other):
        sizes = designs.carried_strata(truth, other)
        designs.note_unlabelled(int((~kept).sum()))
    elif not sampling.design:
        return "table", score(crosstab(mapped, true, (len(legend), len(legend))), legend)
    elif sampling.design == "random":
        # The size of a lone stratum matters only to the finite population correction.
        keys, sizes = np.full(len(true), "all"), [Stratum(("all",), None, 1e18)]
    elif sampling.strata is None or not is_table(sampling.strata):
        raise InputError(
            f"{where} is a table, so the strata's sizes are not known. Give them with --strata TABLE."
        )
    else:
        sizes = designs.listed_strata(sampling.strata, sampling.resolution and sampling.resolution**2 / 1e4)
        if sizes[0].hectares is None:
            note(
                f"{describe(sampling.strata)} counts cells, so areas are given as shares. For hectares, add"
                " --resolution."
            )
    return "probability sample", estimate(mapped, true, legend, designs.join(keys, sizes, where))


def _reference_rows(source: Any) -> pd.DataFrame:
    """Chips are labelled by their folders."""
    if not is_chips(source):
        return read_table(source)
    from landloom.sources.pictures.chip_files import ChipFiles

    files = ChipFiles(source)
    return pd.DataFrame(
        {"path": files.names, "class": [name or None for name in files.folders]}, dtype=object
    )


def _matching_rows(table: pd.DataFrame, truth: pd.DataFrame, where: str, other: str) -> pd.DataFrame:
    """The reference's row for each prediction: by id where both have one, else in order."""
    own, theirs = (find_column(rows, (*ID_COLUMNS, "path")) for rows in (table, truth))
    identity = [theirs] if theirs else coordinate_columns(truth)
    if identity and find_column(truth, DATE_COLUMNS):
        # A long table repeats each sample, with its label, for every date.
        truth = truth.drop(columns=find_column(truth, DATE_COLUMNS)).drop_duplicates(identity)
        truth = truth.drop(columns=[name for name in truth if name != theirs and identify([name])[0].role])
    if own and theirs:
        ids, wanted = (
            pd.Index(rows[name].map(designs.stratum_key)) for rows, name in ((truth, theirs), (table, own))
        )
        if ids.has_duplicates or wanted.has_duplicates:
            raise InputError(
                f"{where} or {other} gives the same {own} to several rows:"
                f" {listing([*ids[ids.duplicated()], *wanted[wanted.duplicated()]], 5)}."
            )
        if len(strange := wanted.difference(ids)):
            raise InputError(f"{other} has no row for the {own} {listing(strange, 5)} of {where}.")
        if len(ids) > len(wanted):
            note(f"{len(ids) - len(wanted):,} samples of {other} have no prediction and are left out.")
        return truth.iloc[ids.get_indexer(wanted)]
    if len(truth) != len(table):
        raise InputError(
            f"{where} has {len(table):,} rows and {other} has {len(truth):,}. To be matched, both need a"
            " sample_id column or the same rows in the same order."
        )
    return truth
