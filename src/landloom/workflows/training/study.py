"""What `train` and `compare` share: sources, labels and area on one grid, and the user's settings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from landloom.core import lottery
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84, Grid, Window
from landloom.core.interfaces import Job, Method, View
from landloom.core.progress import note
from landloom.features.context import ContextSettings
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.names import resolve
from landloom.methods.nets.extra import device_named
from landloom.sources.area import Area, open_area
from landloom.sources.classes.classmap import ClassRaster
from landloom.sources.classes.labels import Labels, PlacedLabels, cells_within
from landloom.sources.files import check_resolution, choose_grid, is_raster, open_rasters
from landloom.sources.pictures.chips import Chips
from landloom.workflows.inputs import (
    Opened,
    as_sources,
    finest_grid,
    has_imagery,
    input_paths,
    open_inputs,
)
from landloom.workflows.models.recipe import check_settings
from landloom.workflows.models.stack import FeaturePath, Stack
from landloom.workflows.models.survey import read_all, valid_cells
from landloom.workflows.training.chip_study import ChipStudy
from landloom.workflows.training.samples import Samples, gather, ground_positions
from landloom.workflows.training.scene_patches import ScenePatches
from landloom.workflows.training.validation import Ground

if TYPE_CHECKING:
    from landloom.workflows.training.table_study import TableStudy

_PLACES_FOR_WIDE_WINDOWS = 200
_SUSPECT_BLOCK = 64
_GROUND_TILES = 64
_GROUND_POINTS = 8_000


def configure(
    methods: Sequence[str], features: Sequence[str], settings: Mapping[str, Any], sources: Any, job: Job
) -> list[Method]:
    chips = any(isinstance(one, Chips) for one in as_sources(sources))
    resolved = [resolve(name, chips, job) for name in methods]
    check_settings(settings, features, [key for kind, _ in resolved for key in kind.setting_keys(settings)])
    if any(kind.is_network for kind, _ in resolved):
        device_named(job.device)
    elif job.seconds:
        note("--time-limit is for networks; other methods take the time that they need.")
    return [kind.parse({**own, **settings}) for kind, own in resolved]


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

    def path(self, features: Sequence[str], settings: Mapping[str, Any], view: View) -> Stack:
        windows = self._context_windows
        if view == "objects" and [opened.kind for opened in self.inputs] != ["osm"]:
            raise InputError("The perceiver looks at one --osm alone. Trees and dense networks join sources.")
        suited = {
            "context.windows": windows,
            "fractions.windows": settings.get("context.windows", windows),
            **settings,
        }
        return Stack.learn(self.inputs, self.grid, features, suited, self.engine, view)

    def samples(self, path: FeaturePath, most: int, seed: int) -> Samples:
        assert isinstance(path, Stack)
        return gather(path, self.labels, self.area, most, seed, self.engine)

    def with_patches(self, path: Stack, samples: Samples, method: Method) -> Samples:
        dense = method.view() == "dense patch"
        patches = ScenePatches.gather(
            path, samples, self.labels, self.area, method.reach(), dense, self.engine
        )
        return replace(samples, batch=replace(samples.batch, patches=patches))

    def units(self, samples: Samples) -> Array:
        """What a label is judged by: its polygon or point, or else its class in its block."""
        batch = samples.batch
        blocks = samples.rows // _SUSPECT_BLOCK << 24 | samples.cols // _SUSPECT_BLOCK
        return blocks * batch.classes + batch.labels if batch.groups is None else batch.groups

    def whereabouts(self, samples: Samples, number: int) -> dict[str, Any]:
        """A sample's row in the labels' file, its longitude and its latitude."""
        longitude, latitude = self.grid.to_world(
            samples.rows[number] + 0.5, samples.cols[number] + 0.5, WGS84
        )
        groups = samples.batch.groups
        row = None if groups is None else int(groups[number])
        return {"row": row, "longitude": float(longitude), "latitude": float(latitude)}

    @cached_property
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


AnyStudy: TypeAlias = "Study | TableStudy | ChipStudy"


def open_study(
    sources: Any,
    labels: Any,
    area: Any,
    like: Any,
    resolution: float | None,
    settings: Mapping[str, Any],
    engine: Engine,
    device: str,
) -> "AnyStudy":
    labels = Labels.of(labels)
    inputs = open_inputs(sources, settings, engine, labels.field, device, area, labels)
    if not inputs[0].has_grid:
        for_grids = {"labels": labels.path, "area": area, "like": like}
        for_grids |= {"field": labels.field} if inputs[0].kind == "chips" else {"resolution": resolution}
        if given := [f"--{option}" for option, value in for_grids.items() if value is not None]:
            raise InputError(
                f"{inputs[0].gridless} and carries its own labels. It takes no {listing(given)}."
            )
        if inputs[0].kind == "chips":
            return ChipStudy(inputs, labels, check_resolution(resolution), engine)
        from landloom.workflows.training.table_study import TableStudy

        return TableStudy(inputs, labels, engine)
    if labels.path is None:
        raise InputError(
            "There is nothing to learn from. Add --labels PATH or, for a translator, a second --map."
        )
    own = None
    if is_raster(labels.path):
        _refuse_labels_as_band(labels, inputs)
        own = None if has_imagery(inputs) else ClassRaster(labels.path, labels.crs).grid
    grid = choose_grid(finest_grid(inputs, own), like, resolution, labels.crs)
    return Study(inputs, grid, labels.place(grid, engine), open_area(area, grid, labels.crs), engine)


def _refuse_labels_as_band(labels: Labels, inputs: Sequence[Opened]) -> None:
    images = {Path(path).resolve() for path in input_paths(inputs)}
    for raster in open_rasters(labels.path, labels.crs):
        if raster.array is None and Path(raster.path).resolve() in images:
            raise InputError(
                f"{raster.path} is both the labels and a band or map among the sources, so the model would"
                " only copy it. Choose the bands with a quoted glob."
            )
