"""The one path from sources to features, for training and prediction alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Feature, Layers, View
from landloom.core.lattice import cell_degrees
from landloom.core.objects import GeoObjects
from landloom.features import table
from landloom.features.chips import statistic_names
from landloom.features.gaps import GapFiller, shadows
from landloom.features.objects.encodings import Encoding
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.workflows.inputs import Gridded, Opened
from landloom.workflows.models.recipe import draw_up
from landloom.workflows.models.records import Recipe
from landloom.workflows.models.survey import read_all, survey

_SPARSE_WIDTH = 2_000


class _Step(NamedTuple):
    feature: Feature
    source: int
    layers: slice
    names: list[str]
    steps: int
    """The length of the series that it gives, or 1."""


class FeaturePath:
    """What a recipe does with any layers, from a grid or from a table."""

    def __init__(self, recipe: Recipe, filler: GapFiller | None = None) -> None:
        self.recipe, self.filler, self._plan = recipe, filler, []
        for source, (record, layers) in enumerate(recipe.layers()):
            prefix = f"{record.name}." if len(recipe.inputs) > 1 else ""
            for kind, feature in table.build(record.features, record.spectrum).items():
                steps = record.steps if table.FEATURES[kind].per_step else 1
                self._plan.append(
                    _Step(feature, source, layers, [prefix + name for name in feature.names], steps)
                )
        self.names = [name for step in self._plan for name in step.names]
        self.encoder = self._encoder()
        self.names = self.encoder.classes if self.encoder else self.names
        self.width = _SPARSE_WIDTH if self.encoder else len(self.names)
        """The room that one cell's features take."""
        self._objects: list[GeoObjects | None] = [None] * len(recipe.inputs)
        self.halo = max(step.feature.halo for step in self._plan)
        limits.check("Features", len(self.names), limits.FEATURES, "Use fewer bands, steps or windows.")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"Two features would be called {listing(twice)}. Rename the band, or give each window once."
            )

    def _encoder(self) -> Encoding | None:
        """The one feature of a sparse path."""
        encoders = [step.feature for step in self._plan if isinstance(step.feature, Encoding)]
        if not self.recipe.sparse:
            if not all(encoder.is_dense_too for encoder in encoders):
                raise InputError(
                    "cube is too large to be dense. It is for --method perceiver, or `features -o x.npz`."
                )
            return None
        if not len(encoders) == len(self._plan) == 1:
            raise InputError(
                f"The perceiver and .npz take one --osm, and one of {listing(table.ENCODINGS)} as --features."
            )
        return encoders[0]

    @property
    def encoding(self) -> tuple[str, int] | None:
        return (next(iter(self.recipe.inputs[0].features)), self.encoder.slots) if self.encoder else None

    @property
    def learnt(self) -> list[str]:
        """The names of what the classifier takes."""
        return statistic_names(self.names) if self.recipe.chip and self.recipe.chip.summarised else self.names

    @property
    def series(self) -> tuple[tuple[int, int], ...]:
        """Each series among the features: its first feature, and its steps."""
        starts = accumulate((len(step.names) for step in self._plan), initial=0)
        return tuple(
            (first, step.steps)
            for step, start in zip(self._plan, starts, strict=False)
            for first in range(start, start + len(step.names), step.steps)
            if step.steps > 1
        )

    def compute(self, layers: Layers) -> Array:
        """(feature, row, column). Values at cells that are not valid mean nothing."""
        features = np.empty((len(self.names), *layers.window.shape), np.float32)
        start = 0
        with np.errstate(invalid="ignore"):
            for feature, source, part, names, _ in self._plan:
                own = layers._replace(values=layers.values[part], objects=self._objects[source]).with_halo(
                    feature.halo
                )
                feature.compute(own, features[start : start + len(names)])
                start += len(names)
        return features

    def rows(self, layers: Layers, cells: Array) -> Array:
        """(sample, feature) for those cells of the window: a mask, or their numbers."""
        cells = np.flatnonzero(cells) if cells.dtype == bool else cells
        if self.encoder:
            assert self._objects[0] is not None
            return self.encoder.sparse(self._objects[0], *layers.locate().reshape(2, -1)[:, cells])
        if not len(cells):
            return np.empty((0, len(self.names)), np.float32)
        values = self.compute(layers).reshape(len(self.names), -1)
        is_whole = len(cells) == values.shape[1] and (np.diff(cells) == 1).all()
        return (values if is_whole else values.take(cells, axis=1)).T


class Stack(FeaturePath):
    """The path, fed by sources on a grid."""

    def __init__(
        self, recipe: Recipe, filler: GapFiller | None, sources: Sequence[Gridded], grid: Grid
    ) -> None:
        super().__init__(recipe, filler)
        self.sources, self.grid = sources, grid
        self.layers = self.width + sum(source.depth for source in sources)
        self._objects = [getattr(source, "objects", None) for source in sources]

    @classmethod
    def learn(
        cls,
        inputs: Sequence[Opened],
        grid: Grid,
        features: Sequence[str],
        settings: Mapping[str, Any],
        engine: Engine,
        view: View = "pixel",
    ) -> "Stack":
        sources = [opened.gridded for opened in inputs]
        sample = survey(sources, Area(grid), engine)
        recipe = draw_up(inputs, grid.cell_m, sample, features, settings, view)
        return cls(
            recipe,
            GapFiller.fit(sample[: len(recipe.image_bands)]) if recipe.image_bands else None,
            sources,
            grid,
        )

    def coverages(self, grid: Grid | None = None) -> list[list[Window]]:
        return [source.footprints(grid or self.grid) for source in self.sources]

    def tiles(
        self, engine: Engine, grid: Grid, *coverages: list[Window], more_layers: int = 0
    ) -> list[Window]:
        """Where the sources and the coverages meet, in the shape that the files are stored in."""
        striped = any(
            raster.striped for raster in max(self.sources, key=lambda source: source.depth).rasters[:1]
        )
        striped &= not any(self._objects)
        return engine.tiles(
            grid,
            *coverages,
            *self.coverages(grid),
            layers=self.layers + more_layers,
            strip_halo=self.halo if striped else None,
        )

    def picture(self, window: Window) -> Array:
        """The features, with NaN at the cells that are not valid. For a chip model, the bands."""
        layers, _ = self.read(window, self.halo)
        values = layers.values if self.recipe.chip else self.compute(layers)
        np.copyto(values, np.nan, where=~layers.with_halo(0).valid)
        return values

    def read(self, window: Window, halo: int = 0) -> tuple[Layers, Array]:
        """The cleaned layers, and which of the window's own cells had bands estimated."""
        padded, bands = window.padded(halo), self.recipe.image_bands
        values = read_all(self.sources, self.grid, padded)
        for layer, band in zip(values, bands, strict=False):
            if band.limit:
                np.copyto(layer, np.nan, where=np.abs(layer) > band.limit)
        valid, filled = (
            self.filler.fill(values[: len(bands)])
            if self.filler
            else (np.ones(padded.shape, bool), np.zeros(padded.shape, bool))
        )
        for record, own in self.recipe.layers():
            if not record.is_image:
                valid &= ~np.isnan(values[own.start])
            elif self.recipe.masking.shadows and "red" in record.spectrum.roles:
                valid &= ~shadows(values[own], record.spectrum, self.recipe.masking.shadow_level)
        return (
            Layers(values, valid, window, halo, partial(cell_degrees, self.grid, window), self.grid),
            filled[window.within(padded)],
        )
