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
from landloom.features import table
from landloom.features.chips import statistic_names
from landloom.features.gaps import GapFiller, shadows
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.workflows.inputs import Gridded, Opened
from landloom.workflows.recipe import draw_up
from landloom.workflows.records import Recipe
from landloom.workflows.survey import read_all, survey


class _Step(NamedTuple):
    feature: Feature
    layers: slice
    names: list[str]
    steps: int
    """The length of the series that it gives, or 1."""


class FeaturePath:
    """What a recipe does with any layers, from a grid or from a table."""

    def __init__(self, recipe: Recipe, filler: GapFiller | None = None) -> None:
        self.recipe, self.filler, self._plan = recipe, filler, []
        for record, layers in recipe.layers():
            prefix = f"{record.name}." if len(recipe.inputs) > 1 else ""
            for kind, feature in table.build(record.features, record.spectrum).items():
                steps = record.steps if table.FEATURES[kind].per_step else 1
                self._plan.append(_Step(feature, layers, [prefix + name for name in feature.names], steps))
        self.names = [name for step in self._plan for name in step.names]
        self.halo = max(step.feature.halo for step in self._plan)
        limits.check("Features", len(self.names), limits.FEATURES, "Use fewer bands, steps or windows.")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"Two features would be called {listing(twice)}. Rename the band, or give each window once."
            )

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
            for feature, part, names, _ in self._plan:
                own = layers._replace(values=layers.values[part]).with_halo(feature.halo)
                feature.compute(own, features[start : start + len(names)])
                start += len(names)
        return features


class Stack(FeaturePath):
    """The path, fed by sources on a grid."""

    def __init__(
        self, recipe: Recipe, filler: GapFiller | None, sources: Sequence[Gridded], grid: Grid
    ) -> None:
        super().__init__(recipe, filler)
        self.sources, self.grid = sources, grid
        self.layers = len(self.names) + sum(source.depth for source in sources)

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
        striped = max(self.sources, key=lambda source: source.depth).rasters[0].striped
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
            Layers(values, valid, window, halo, partial(cell_degrees, self.grid, window)),
            filled[window.within(padded)],
        )
