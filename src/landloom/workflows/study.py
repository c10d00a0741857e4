"""What `train` and `compare` share: sources, labels and area on one grid, and the user's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landloom.core import lottery
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import WGS84, Grid, Window
from landloom.core.interfaces import Method
from landloom.features.context import ContextSettings
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.names import method_named
from landloom.sources.area import Area, open_area
from landloom.sources.files import is_raster, open_rasters
from landloom.sources.labels import Labels, PlacedLabels, cells_within
from landloom.workflows.inputs import Opened, choose_grid, finest_grid, input_paths, open_inputs
from landloom.workflows.recipe import check_settings
from landloom.workflows.samples import Samples, gather, ground_positions
from landloom.workflows.stack import FeaturePath, Stack
from landloom.workflows.survey import read_all, valid_cells
from landloom.workflows.validation import Ground

if TYPE_CHECKING:
    from landloom.workflows.table_study import TableStudy

_PLACES_FOR_WIDE_WINDOWS = 200
_SUSPECT_BLOCK = 64
_GROUND_TILES = 64
_GROUND_POINTS = 8_000


def configure(methods: Sequence[str], features: Sequence[str], settings: Mapping[str, Any]) -> list[Method]:
    kinds = [method_named(name) for name in methods]
    check_settings(settings, features, [key for kind in kinds for key in kind.setting_keys(settings)])
    return [kind.parse(settings) for kind in kinds]


@dataclass(frozen=True)
class Study:
    inputs: list[Opened]
    grid: Grid
    labels: PlacedLabels
    area: Area
    engine: Engine

    @property
    def where(self) -> str:
        return self.labels.where

    def path(self, features: Sequence[str], settings: Mapping[str, Any], series_only: bool) -> Stack:
        suited = {"context.windows": self._context_windows(), **settings}
        return Stack.learn(self.inputs, self.grid, features, suited, self.engine, series_only)

    def samples(self, path: FeaturePath, most: int, seed: int) -> Samples:
        assert isinstance(path, Stack)
        return gather(path, self.labels, self.area, most, seed, self.engine)

    def units(self, samples: Samples) -> Array:
        """What a label is judged by: its polygon or point, or else its class in its block."""
        batch = samples.batch
        blocks = samples.rows // _SUSPECT_BLOCK << 24 | samples.cols // _SUSPECT_BLOCK
        return blocks * batch.classes + batch.labels if batch.groups is None else batch.groups

    def whereabouts(self, samples: Samples, number: int) -> tuple[int | None, float | None, float | None]:
        """A sample's row in the labels' file, its longitude and its latitude."""
        longitude, latitude = self.grid.to_world(
            samples.rows[number] + 0.5, samples.cols[number] + 0.5, WGS84
        )
        groups = samples.batch.groups
        return None if groups is None else int(groups[number]), float(longitude), float(latitude)

    def _context_windows(self) -> list[int]:
        """Wide windows are left out for labels in few patches.

        There they tell the patches apart, not the classes, and cost the map up to ten points. Validation
        cannot see that, since it too looks only inside patches.
        """
        usual, labelled = ContextSettings().windows, 0
        places: dict[int, set[int]] = {size: set() for size in usual}
        groups: set[int] = set()
        for window in tiles(self.grid, self.labels.footprints, self.area.footprints):
            cells = cells_within(self.labels, self.area, window)
            labelled += len(cells.rows)
            groups.update(np.unique(cells.groups).tolist())
            for size, found in places.items():
                found.update(np.unique(cells.rows // size << 32 | cells.cols // size).tolist())
            counts = [
                len(found) if -1 in groups else min(len(found), len(groups)) for found in places.values()
            ]
            if min(counts) >= _PLACES_FOR_WIDE_WINDOWS:
                return list(usual)
        if labelled < 2 * len(places[usual[1]]) or not labelled:
            return list(usual)
        return [
            size
            for size, count in zip(usual, counts, strict=True)
            if size <= usual[1] or count >= _PLACES_FOR_WIDE_WINDOWS
        ]

    def ground(self, seed: int) -> Ground | None:
        """Points spread over the valid cells of the area. Of a large area, only some tiles are read."""
        sources = [opened.gridded for opened in self.inputs]
        coverages, depth = (
            [source.footprints(self.grid) for source in sources],
            sum(source.depth for source in sources),
        )
        windows = self.engine.tiles(self.grid, self.area.footprints, *coverages, layers=depth)
        rate = min(1, _GROUND_POINTS / sum(window.cells for window in windows))
        step = len(windows) // _GROUND_TILES + 1
        spread = [windows[n] for n in np.random.default_rng(seed).permutation(len(windows))[::step]]

        def probe(window: Window) -> tuple[Array, Array]:
            valid = valid_cells(sources, read_all(sources, self.grid, window)) & self.area.inside(window)
            labelled = np.zeros(window.shape, bool)
            cells = self.labels.cells(window)
            labelled[cells.rows - window.row, cells.cols - window.col] = True
            rows, cols = np.nonzero(valid)
            rows, cols = rows + window.row, cols + window.col
            drawn = lottery.draw(rows, cols, seed + 1) < 4 * rate * step
            return ground_positions(self.grid, rows[drawn], cols[drawn]), np.array(
                [(labelled & valid).sum(), len(rows)]
            )

        found = list(self.engine.run(probe, spread))
        points, (labelled, valid) = (
            np.concatenate([points for points, _ in found]),
            np.sum([counts for _, counts in found], axis=0),
        )
        return Ground(points, labelled / valid if len(points) else 1.0)


def open_study(
    sources: Any,
    labels: Any,
    area: Any,
    like: Any,
    resolution: float | None,
    settings: Mapping[str, Any],
    engine: Engine,
) -> "Study | TableStudy":
    labels = Labels.of(labels)
    inputs = open_inputs(sources, settings, labels.field)
    if inputs[0].is_table:
        from landloom.workflows.table_study import TableStudy

        if not all(given is None for given in (labels.path, area, like, resolution)):
            raise InputError(
                f"{inputs[0].source.where} is a table and carries its own labels. It takes no --labels,"
                " --area, --like or --resolution."
            )
        return TableStudy(inputs, labels, engine)
    if labels.path is None:
        raise InputError("Imagery needs labels to learn from. Add --labels PATH.")
    if is_raster(labels.path):
        _refuse_labels_as_band(labels, inputs)
    grid = choose_grid(finest_grid(inputs), like, resolution, labels.crs)
    return Study(inputs, grid, labels.place(grid, engine), open_area(area, grid, labels.crs), engine)


def _refuse_labels_as_band(labels: Labels, inputs: Sequence[Opened]) -> None:
    images = {Path(path).resolve() for path in input_paths(inputs)}
    for raster in open_rasters(labels.path, labels.crs):
        if raster.array is None and Path(raster.path).resolve() in images:
            raise InputError(
                f"{raster.path} is both the labels and a band of the imagery, so the model would only copy"
                " it. Choose the bands with a quoted glob."
            )
