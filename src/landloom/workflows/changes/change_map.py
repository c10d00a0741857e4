"""The from-to map, and its pictures."""

import json
from pathlib import Path

import numpy as np

from landloom.core import colors, limits
from landloom.core.arrays import Array
from landloom.core.legend import NO_CLASS, LandClass, Legend
from landloom.mapping.writers import MapWriter
from landloom.report.pictures import Figure, paint_classes
from landloom.workflows import pages
from landloom.workflows.changes.dates import Dates
from landloom.workflows.previews import Previews


def _from_to_legend(legend: Legend, pairs: Array) -> Legend:
    """Codes read as from-to (312 is 3 to 12) where that fits a colour table; else they count the pairs."""
    limits.check("Kinds of transition", len(pairs), limits.MAP_CLASSES, "Merge classes first.")
    readable = legend.codes.min() >= 0 and legend.codes.max() < 100
    classes: list[LandClass] = []
    for first, second in pairs.tolist():
        old, new = legend[first], legend[second]
        code = 100 * old.code + new.code if readable else len(classes) + 1
        color = (
            colors.mix(old.color, "#f0f0f0", 0.8)
            if first == second
            else colors.mix(new.color, old.color, 0.2)
        )
        classes.append(LandClass(code, f"{old.label} → {new.label}", color))
    return Legend(tuple(classes))


def write_change_map(
    dates: Dates, matrix: Array, staged: Path, previews: Previews, names: list[str]
) -> tuple[list[Array], list[Array]]:
    """Returns views of the first and the last date."""
    pairs = np.argwhere(matrix > 0)
    # The last row and column are where nodata, -1, lands.
    position = np.full((len(matrix) + 1, len(matrix) + 1), NO_CLASS, np.int32)
    position[tuple(pairs.T)] = np.arange(len(pairs))
    writer = MapWriter(staged, dates.study.grid, _from_to_legend(dates.legend, pairs))
    views = previews.blank(NO_CLASS), previews.blank(NO_CLASS)
    for window, classes, *states in dates.each(
        0, len(names) - 1, lambda window, old, new, _: (window, position[old, new], old, new)
    ):
        writer.write(window, classes)
        for view, state in zip(views, states, strict=True):
            previews.add(view, window, state)
    writer.finish(
        dates.engine, {"LANDLOOM_INPUTS": json.dumps([Path(dates.maps[date].where).name for date in (0, -1)])}
    )
    return views


def change_figures(
    previews: Previews, views: tuple[list[Array], list[Array]], legend: Legend, names: list[str]
) -> list[Figure]:
    before, after = views
    changed = [np.where(old != new, new, NO_CLASS) for old, new in zip(before, after, strict=True)]
    swiped = pages.figures(
        previews, pages.class_pane(names[-1], after, legend), pages.class_pane(names[0], before, legend)
    )
    where = pages.figures(
        previews,
        pages.class_pane("Changed to", changed, legend, [paint_classes(view, legend) for view in after]),
    )
    return [figure for pair in zip(swiped, where, strict=True) for figure in pair]
