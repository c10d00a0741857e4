"""From results and previews to the report's page."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.colors import rgb
from landloom.core.errors import without_secrets
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.legend import NO_CLASS, Legend
from landloom.core.progress import invocation
from landloom.mapping.tiles import Engine, tiles
from landloom.report import pictures
from landloom.report.page import render
from landloom.sources.area import Area
from landloom.sources.classes.labels import PlacedLabels, cells_within
from landloom.sources.osm.source import OsmSource
from landloom.sources.pictures.chips import ChipSet
from landloom.workflows.inputs import Gridded
from landloom.workflows.previews import Previews
from landloom.workflows.verbs import Result

SUFFIXES = (".html", ".htm")
_CHIP_RADIUS = 24
_THUMBNAIL_PX = 160
_SHELF, _MOST_SHELVES = 10, 60


class Pane(NamedTuple):
    """One layer, as a picture for each view."""

    label: str
    pictures: list[str]


def write(path: Path, command: str, result: Result, **content: Any) -> None:
    render(path, command, result=result.to_dict(), invocation=without_secrets(invocation.get()), **content)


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


def _shown_bands(bands: Sequence[Band], steps: int) -> list[int]:
    roles = [band.role for band in bands]
    for colours in (("red", "green", "blue"), ("nir", "red", "green")):
        if set(colours) <= set(roles):
            return [roles.index(role) for role in colours]
    return [2, 1, 0] if len(roles) >= 3 and steps == 1 else [roles.index("ndvi") if "ndvi" in roles else 0]


def visible(source: Gridded) -> Callable[[Grid, Window], Array]:
    """Three layers to show: true colour if the bands allow it, else false colour, else the first bands.

    A series is averaged over time or, if it has no colours, shown at three times of its season. A map is
    shown in its classes' colours.
    """
    if isinstance(source, OsmSource):
        return source.sketch
    if hasattr(source, "legend"):
        palette = np.array([rgb(entry.color) for entry in source.legend], np.float32).T
        return lambda grid, window: np.tensordot(palette, source.read(grid, window), 1)
    shown = source.using(_shown_bands(source.bands, source.steps))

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


def source_pane(source: Gridded, previews: Previews, engine: Engine) -> Pane:
    views = imagery_views(source, previews, engine)
    return imagery_pane(views)._replace(label="Imagery" if hasattr(source, "scaling") else "Source")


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


def chip_pictures(chips: ChipSet, numbers: Sequence[int]) -> list[str]:
    """All in one stretch, and no larger than a page can show."""
    if not len(numbers):
        return []
    shown, step = chips.using(_shown_bands(chips.bands, 1)), chips.size // _THUMBNAIL_PX + 1
    values = np.stack([shown.physical(shown.decode([n])[0])[:, 0, ::step, ::step] for n in numbers], axis=1)
    limits = pictures.stretch_limits(values.reshape(len(values), -1, values.shape[-1]))
    limits = np.stack([limits[0] * 0 + limits[0].min(), limits[1] * 0 + limits[1].max()])
    return [
        pictures.data_uri(pictures.paint_imagery(one, limits), photograph=True)
        for one in values.swapaxes(0, 1)
    ]


def chip_gallery(
    chips: ChipSet, numbers: Array, probabilities: Array, legend: Legend, truth: Array | None = None
) -> list[tuple[dict[str, str], list[dict[str, Any]]]]:
    """For each predicted class, a few chips from the surest to the least sure."""
    confidence, classes = probabilities.max(axis=0), probabilities.argmax(axis=0)
    shelves = {}
    for k in np.unique(classes[~np.isnan(confidence)])[:_MOST_SHELVES]:
        own = np.flatnonzero((classes == k) & ~np.isnan(confidence))
        ranks = np.linspace(0, len(own) - 1, min(len(own), _SHELF)).round().astype(int)
        shelves[k] = own[np.argsort(-confidence[own], kind="stable")[ranks]]
    drawn = iter(chip_pictures(chips, [int(numbers[n]) for own in shelves.values() for n in own]))

    def card(n: int) -> dict[str, Any]:
        wrong = legend[truth[n]].label if truth is not None and truth[n] != classes[n] else None
        return {
            "picture": next(drawn),
            "path": chips.files.names[numbers[n]],
            "confidence": confidence[n],
            "truth": wrong,
        }

    return [
        ({"name": legend[k].label, "color": legend[k].color}, list(map(card, own)))
        for k, own in shelves.items()
    ]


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
