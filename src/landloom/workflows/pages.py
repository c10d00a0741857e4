"""From results and previews to the report's page."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.legend import NO_CLASS, Legend
from landloom.core.progress import invocation
from landloom.mapping.tiles import Engine, tiles
from landloom.report import pictures
from landloom.report.page import render
from landloom.sources.area import Area
from landloom.sources.labels import PlacedLabels, cells_within
from landloom.workflows.inputs import Gridded
from landloom.workflows.previews import Previews
from landloom.workflows.verbs import Result

SUFFIXES = (".html", ".htm")
_CHIP_RADIUS = 24


class Pane(NamedTuple):
    """One layer, as a picture for each view."""

    label: str
    pictures: list[str]


def write(path: Path, command: str, result: Result, **content: Any) -> None:
    render(path, command, result=result.to_dict(), invocation=invocation.get(), **content)


def class_pane(
    label: str, views: Sequence[Array], legend: Legend, ground: Sequence[Array] | None = None
) -> Pane:
    """Where there is no class, the RGBA `ground` shows through in pale grey."""
    painted = [pictures.paint_classes(classes, legend) for classes in views]
    if ground:
        painted = [
            np.where(over[..., 3:] > 0, over, pictures.paled(under))
            for over, under in zip(painted, ground, strict=True)
        ]
    return Pane(label, [pictures.data_uri(picture) for picture in painted])


def visible(source: Gridded) -> Callable[[Grid, Window], Array]:
    """Three layers to show: true colour if the bands allow it, else false colour, else the first bands.

    A series is averaged over time or, if it has no colours, shown at three times of its season.
    """
    roles = [band.role for band in source.bands]
    colours = next(
        (
            wanted
            for wanted in (("red", "green", "blue"), ("nir", "red", "green"))
            if set(wanted) <= set(roles)
        ),
        None,
    )
    plain = (
        [2, 1, 0]
        if len(roles) >= 3 and source.steps == 1
        else [roles.index("ndvi") if "ndvi" in roles else 0]
    )
    shown = source.using([roles.index(role) for role in colours] if colours else plain)

    def read(grid: Grid, window: Window) -> Array:
        layers = shown.read(grid, window)
        return np.stack(
            [
                part.mean(axis=0)
                for part in np.array_split(layers if len(layers) >= 3 else layers[[0, -1, -1]], 3)
            ]
        )

    return read


def imagery_views(source: Gridded, previews: Previews, engine: Engine) -> list[Array]:
    return previews.of(partial(visible(source), previews.grid), engine, np.nan, 3)


def imagery_pane(views: Sequence[Array]) -> Pane:
    limits = pictures.stretch_limits(views[0])
    return Pane(
        "Imagery",
        [pictures.data_uri(pictures.paint_imagery(bands, limits), photograph=True) for bands in views],
    )


def figures(previews: Previews, over: Pane, under: Pane | None = None) -> list[pictures.Figure]:
    tall, wide = previews.grid.cell_sides_m
    return [
        pictures.Figure(
            view.caption,
            over.label,
            over.pictures[n],
            view.window.width * wide,
            view.window.height * tall,
            *((under.label, under.pictures[n]) if under else ()),
        )
        for n, view in enumerate(previews.views)
    ]


def chip(source: Gridded, grid: Grid, cell: tuple[int, int], limits: Array) -> str:
    """The imagery round one cell, which a small frame marks."""
    picture = pictures.paint_imagery(visible(source)(grid, Window(*cell, 1, 1).padded(_CHIP_RADIUS)), limits)
    mark = picture[_CHIP_RADIUS - 3 : _CHIP_RADIUS + 4, _CHIP_RADIUS - 3 : _CHIP_RADIUS + 4]
    mark[[0, -1]] = mark[:, [0, -1]] = (255, 235, 0, 255)
    return pictures.data_uri(picture)


def label_views(labels: PlacedLabels, area: Area, previews: Previews, engine: Engine) -> list[Array]:
    """The labels in the area. Lone points are drawn large enough to see."""
    views = previews.blank(NO_CLASS)

    for cells in engine.run(
        partial(cells_within, labels, area),
        tiles(area.grid, labels.footprints, [previews.views[0].window]),
        "Drawing",
    ):
        is_point = (cells.groups >= 0) & (np.bincount(cells.groups + 1)[cells.groups + 1] == 1)
        for (window, step, _), view in zip(previews.views, views, strict=True):
            rows, cols = (cells.rows - window.row) // step, (cells.cols - window.col) // step
            radius = max(view.shape) // 250
            spots = [(rows, cols, cells.classes)]
            spots += [
                (rows[is_point] + down - radius, cols[is_point] + across - radius, cells.classes[is_point])
                for down, across in np.ndindex(2 * radius + 1, 2 * radius + 1)
            ]
            for row, col, classes in spots:
                shown = (row >= 0) & (row < view.shape[0]) & (col >= 0) & (col < view.shape[1])
                view[row[shown], col[shown]] = classes[shown]
    return views
