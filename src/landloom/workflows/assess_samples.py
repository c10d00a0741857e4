"""Assessment from single samples: the points of a probability sample, or rows of a table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from landloom.assessment.confusion import Accuracy, crosstab, score
from landloom.assessment.estimates import estimate
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Window
from landloom.core.legend import NO_CLASS, Legend, recode, unite
from landloom.core.progress import note
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.area import Area
from landloom.sources.classmap import ClassMap, ClassRaster
from landloom.sources.files import describe, is_table
from landloom.sources.labels import Labels, PlacedLabels, cells_within
from landloom.sources.tables import find_column, need_column, read_table
from landloom.sources.vector_labels import VectorLabels, classify_rows
from landloom.workflows import designs
from landloom.workflows.areas import ClassArea, measure
from landloom.workflows.designs import STRATUM_COLUMNS, Stratum

_PREDICTION_COLUMNS = ("map", "map_class", "prediction", "predicted", "class")
_ID_COLUMNS = ("sample_id", "path")


def assess_points(
    classes: ClassMap,
    points: PlacedLabels,
    legend: Legend,
    positions: Array,
    study: Area,
    areas: list[ClassArea],
    design: str | None,
    strata: Any,
    engine: Engine,
) -> Accuracy | None:
    """Estimates, if the points are a probability sample."""
    assert isinstance(points, VectorLabels)
    where, stated = points.where, designs.stated_kind(points.table, points.where)
    if stated == "uncertain" and not design:
        note(
            f"{where} holds places chosen for being doubtful, so these figures are far below the map's"
            " accuracy."
        )
        return None
    if stated and (strata is not None or design not in (None, stated)):
        raise InputError(
            f"{where} was drawn by `landloom sample` as '{stated}', and cannot be taken for anything else."
            " Leave out --design and --strata."
        )
    if not (stated or design):
        return None
    if (shapely.get_type_id(points.vectors.geometries) % 4 != 0).any():
        raise InputError(f"{where} holds lines or polygons. A probability sample is made of points.")
    if stated and type(study) is not Area:
        raise InputError(
            f"{where} stands for the whole area that it was drawn from. For a part of it, draw a sample with"
            " --area."
        )

    def look(window: Window) -> Array:
        cells = cells_within(points, study, window)
        return np.array(
            [
                cells.groups,
                cells.classes,
                *(cells.pick(layer.read(study.grid, window), window) for layer in layers),
            ]
        )

    is_raster = strata is not None and not is_table(strata)
    layers = [classes, ClassRaster(strata).classified(engine, study.grid)] if is_raster else [classes]
    found = np.concatenate(list(engine.run(look, tiles(study.grid, points.footprints), "Assessing")), axis=1)
    rows, true, mapped, *_ = found = found[:, (found[2:] >= 0).all(axis=0)]
    if not len(rows):
        raise InputError(f"No point of {where} lies on a mapped cell of {classes.where}.")
    if lost := len(points.classes) - len(rows):
        note(
            f"{lost:,} points lie outside the map or the area and are left out. The estimates take that"
            " ground to be like the rest."
        )
    column = find_column(points.table, STRATUM_COLUMNS)
    keys: Any = [classes.legend[k].code for k in mapped]
    if stated:
        keys, sizes = points.table[column].loc[rows], designs.carried_strata(points.table, where)
        _note_unlabelled(len(points.table) - len(points.classes))
    elif design == "random":
        keys, sizes = (
            ["all"] * len(rows),
            [Stratum(("all",), sum(c.area_ha for c in areas), sum(c.pixels for c in areas))],
        )
    elif is_raster:
        keys, sizes = (
            [layers[1].legend[k].code for k in found[3]],
            _as_strata(measure(layers[1], _Mapped(classes, study), engine).classes),
        )
    elif strata is not None:
        sizes = designs.listed_strata(strata, sum(c.area_ha for c in areas) / sum(c.pixels for c in areas))
        named = any(
            designs.stratum_key(entry.label) in stratum.aliases
            for entry in classes.legend
            for stratum in sizes
        )
        keys = (
            points.table[column].loc[rows]
            if column
            else [classes.legend[k].label for k in mapped]
            if named
            else keys
        )
    else:
        sizes = _as_strata(areas)
        if (
            column
            and pd.crosstab(points.table[column].loc[rows].to_numpy(), mapped).astype(bool).sum(axis=1).max()
            > 1
        ):
            raise InputError(
                f"The column {column} of {where} does not follow the map's classes. Give the strata's sizes"
                " with --strata."
            )
    return estimate(mapped, recode(true, positions), legend, designs.join(keys, sizes, where))


class _Mapped(Area):
    """The part of an area that a map covers."""

    def __init__(self, classes: ClassMap, area: Area) -> None:
        self.grid, self.footprints, self._classes, self._area = area.grid, area.footprints, classes, area

    def inside(self, window: Window) -> Array:
        return self._area.inside(window) & (self._classes.read(self.grid, window) != NO_CLASS)


def _as_strata(areas: list[ClassArea]) -> list[Stratum]:
    return [
        Stratum((designs.stratum_key(c.name), str(c.code)), c.area_ha, c.pixels) for c in areas if c.pixels
    ]


def _note_unlabelled(count: int) -> None:
    if count:
        note(
            f"{count:,} points of the sample have no label. The estimates hold only if those were not skipped"
            " for being hard."
        )


def assess_table(
    predictions: Any, reference: Labels, design: str | None, strata: Any, resolution: float | None
) -> tuple[str, Accuracy]:
    where, table = describe(predictions), read_table(predictions)
    column = need_column(table, _PREDICTION_COLUMNS, where)
    is_one_file = (
        reference.path is None
        or reference.path is predictions
        or (not hasattr(predictions, "columns") and describe(reference.path) == where)
    )
    other = where if is_one_file else describe(reference.path)
    truth = (
        table.drop(columns=column)
        if is_one_file
        else _matching_rows(table, read_table(reference.path), where, other)
    )
    own, mapped = classify_rows(table[[column]], replace(reference, field=column, ignore=None), where)
    theirs, true = classify_rows(truth, reference, other)
    legend, (_, positions) = unite([own, theirs], [where, other], reference.legend is not None)
    kept = (mapped >= 0) & (true >= 0)
    mapped, true = mapped[kept], recode(true, positions)[kept]
    if not kept.any():
        raise InputError(f"No row has both a class in {where} and one in {other}.")
    if not design:
        return "table", score(crosstab(mapped, true, (len(legend), len(legend))), legend)
    if design == "random":
        return "probability sample", estimate(
            mapped, true, legend, designs.join(["all"] * len(true), [Stratum(("all",), None, np.inf)], where)
        )
    if strata is None or not is_table(strata):
        raise InputError(
            f"{where} is a table, so the strata's sizes are not known. Give them with --strata TABLE."
        )
    sizes = designs.listed_strata(strata, resolution**2 / 1e4 if resolution else None)
    if sizes[0].hectares is None:
        note(
            f"{describe(strata)} counts cells, so areas are given as shares. For hectares, add --resolution."
        )
    keys = next(
        (rows[name] for rows in (truth, table) if (name := find_column(rows, STRATUM_COLUMNS))), table[column]
    )
    return "probability sample", estimate(mapped, true, legend, designs.join(keys[kept], sizes, where))


def _matching_rows(table: pd.DataFrame, truth: pd.DataFrame, where: str, other: str) -> pd.DataFrame:
    """The reference's row for each prediction: by id where both have one, else in order."""
    own, theirs = (find_column(rows, (*_ID_COLUMNS, "id")) for rows in (table, truth))
    if theirs:
        # A long table repeats each sample, with its label, for every date.
        steady = [
            name for name in truth if name == theirs or truth.groupby(theirs)[name].nunique().max() <= 1
        ]
        truth = truth[steady].drop_duplicates(theirs) if find_column(truth, _ID_COLUMNS) else truth
    if own and theirs and find_column(truth, [own]):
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
