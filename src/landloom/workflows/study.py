"""What `train` and `compare` share: sources, labels and area on one grid, and the user's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from landloom.core import lottery
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Method
from landloom.features.context import ContextSettings
from landloom.features.gaps import enough_bands
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.table import method_named
from landloom.sources.area import Area, open_area
from landloom.sources.files import is_raster, open_rasters
from landloom.sources.labels import Labels, PlacedLabels, cells_within
from landloom.workflows.inputs import choose_grid, finest_grid, input_paths, open_inputs
from landloom.workflows.recipe import Opened, check_settings
from landloom.workflows.samples import ground_positions
from landloom.workflows.stack import Stack
from landloom.workflows.survey import read_all
from landloom.workflows.validation import Ground

_PLACES_FOR_WIDE_WINDOWS = 200
_GROUND_TILES = 64
_GROUND_POINTS = 8_000


def configure(methods: Sequence[str], features: Sequence[str], settings: Mapping[str, Any]) -> list[Method]:
    kinds = [method_named(name) for name in methods]
    check_settings(settings, features, [key for kind in kinds for key in kind.model_fields])
    return [kind.parse(settings) for kind in kinds]


@dataclass(frozen=True)
class Study:
    inputs: list[Opened]
    grid: Grid
    labels: PlacedLabels
    area: Area
    engine: Engine

    @classmethod
    def open(
        cls, sources: Any, labels: Any, area: Any, like: Any, resolution: float | None, engine: Engine
    ) -> "Study":
        if labels is None:
            raise InputError("An image needs labels to learn from. Add --labels PATH.")
        inputs, labels = open_inputs(sources), Labels.of(labels)
        if is_raster(labels.path):
            _refuse_labels_as_band(labels, inputs)
        grid = choose_grid(finest_grid(inputs), like, resolution, labels.crs)
        return cls(inputs, grid, labels.place(grid, engine), open_area(area, grid, labels.crs), engine)

    def stack(self, features: Sequence[str], settings: Mapping[str, Any]) -> Stack:
        suited = {"context.windows": self._context_windows(), **settings}
        return Stack.learn(self.inputs, self.grid, features, suited, self.engine)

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

    def ground(self, stack: Stack, seed: int) -> Ground:
        """Points spread over the valid cells of the area. Of a large area, only some tiles are read."""
        windows = tiles(self.grid, self.area.footprints, *stack.coverages())
        rate = min(1, _GROUND_POINTS / sum(window.cells for window in windows))
        step = len(windows) // _GROUND_TILES + 1
        spread = [windows[n] for n in np.random.default_rng(seed).permutation(len(windows))[::step]]

        def probe(window: Window) -> tuple[Array, Array]:
            values = read_all(stack.sources, self.grid, window)
            valid = enough_bands(
                np.isnan(values).sum(axis=0, dtype=np.uint16), len(values)
            ) & self.area.inside(window)
            labelled = np.zeros(window.shape, bool)
            cells = self.labels.cells(window)
            labelled[cells.rows - window.row, cells.cols - window.col] = True
            rows, cols = np.nonzero(valid)
            rows, cols = rows + window.row, cols + window.col
            drawn = lottery.draw(rows, cols, seed + 1) < 4 * rate * step
            return ground_positions(stack, rows[drawn], cols[drawn]), np.array(
                [(labelled & valid).sum(), len(rows)]
            )

        found = list(self.engine.run(probe, spread))
        points, (labelled, valid) = (
            np.concatenate([points for points, _ in found]),
            np.sum([counts for _, counts in found], axis=0),
        )
        return Ground(points, labelled / valid if len(points) else 1.0)


def _refuse_labels_as_band(labels: Labels, inputs: Sequence[Opened]) -> None:
    images = {Path(path).resolve() for path in input_paths(inputs)}
    for raster in open_rasters(labels.path, labels.crs):
        if raster.array is None and Path(raster.path).resolve() in images:
            raise InputError(
                f"{raster.path} is both the labels and a band of the imagery, so the model would only copy"
                " it. Choose the bands with a quoted glob."
            )
