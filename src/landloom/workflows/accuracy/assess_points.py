"""Assessing a map from the points of a probability sample."""

from typing import Any

import numpy as np
import pandas as pd
import shapely

from landloom.assessment.confusion import Accuracy
from landloom.assessment.estimates import Sampling, estimate
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Window
from landloom.core.legend import NO_CLASS, Legend, recode
from landloom.core.progress import note
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.area import Area
from landloom.sources.classes.classmap import Classes, ClassRaster
from landloom.sources.classes.labels import PlacedLabels, cells_within
from landloom.sources.classes.vector_labels import VectorLabels
from landloom.sources.files import describe, is_table
from landloom.sources.tables import find_column
from landloom.workflows.accuracy import designs
from landloom.workflows.accuracy.designs import STRATUM_COLUMNS, Stratum
from landloom.workflows.areas import ClassArea, measure

_SAME_TOTAL = 0.05


def assess_points(
    classes: Classes,
    points: PlacedLabels,
    legend: Legend,
    positions: Array,
    study: Area,
    areas: list[ClassArea],
    sampling: Sampling,
    engine: Engine,
) -> Accuracy | None:
    """Estimates, if the points are a probability sample."""
    assert isinstance(points, VectorLabels)
    where, strata = points.where, sampling.strata
    carried = designs.carries_design(points.table, sampling, where)
    if not (carried or sampling.design):
        return None
    if (shapely.get_type_id(points.vectors.geometries) % 4 != 0).any():
        raise InputError(f"{where} holds lines or polygons. A probability sample is made of points.")
    if carried and type(study) is not Area:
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
    keys: Any = (
        points.table[column].loc[rows].to_numpy() if column else [classes.legend[k].label for k in mapped]
    )
    if carried:
        sizes = designs.carried_strata(points.table, where)
        designs.note_unlabelled(len(points.table) - len(points.classes))
    elif sampling.design == "random":
        keys, sizes = (
            ["all"] * len(rows),
            [Stratum(("all",), sum(c.area_ha for c in areas), sum(c.pixels for c in areas))],
        )
    elif is_raster:
        keys = [layers[1].legend[k].code for k in found[3]]
        sizes = _as_strata(measure(layers[1], _Mapped(classes, study), engine).classes)
    elif strata is not None:
        sizes = _listed_strata(sampling, areas)
        if not column and not any(designs.stratum_key(keys[0]) in stratum.aliases for stratum in sizes):
            keys = [classes.legend[k].code for k in mapped]
    elif pd.crosstab(np.array(keys), mapped).astype(bool).sum(axis=1).max() > 1:
        raise InputError(
            f"The column {column} of {where} does not follow the map's classes. Give the strata's sizes with"
            " --strata."
        )
    else:
        keys, sizes = [classes.legend[k].code for k in mapped], _as_strata(areas)
    return estimate(mapped, recode(true, positions), legend, designs.join(keys, sizes, where))


def _listed_strata(sampling: Sampling, areas: list[ClassArea]) -> list[Stratum]:
    mapped_ha = sum(entry.area_ha for entry in areas)
    cell_ha = (
        sampling.resolution**2 / 1e4
        if sampling.resolution
        else mapped_ha / sum(entry.pixels for entry in areas)
    )
    sizes = designs.listed_strata(sampling.strata, cell_ha)
    listed_ha = sum(stratum.hectares or 0 for stratum in sizes)
    if abs(listed_ha / mapped_ha - 1) > _SAME_TOTAL:
        raise InputError(
            f"The strata of {describe(sampling.strata)} add up to {listed_ha:,.1f} ha, but {mapped_ha:,.1f}"
            " ha is assessed. They must cover the same ground: check their unit, --resolution and --area."
        )
    return sizes


class _Mapped(Area):
    """The part of an area that a map covers."""

    def __init__(self, classes: Classes, area: Area) -> None:
        self.grid, self.footprints, self._classes, self._area = area.grid, area.footprints, classes, area

    def inside(self, window: Window) -> Array:
        return self._area.inside(window) & (self._classes.read(self.grid, window) != NO_CLASS)


def _as_strata(areas: list[ClassArea]) -> list[Stratum]:
    return [Stratum((str(c.code),), c.area_ha, c.pixels) for c in areas if c.pixels]
