"""The one path from sources to features, for training and prediction alike."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Feature, Layers
from landloom.features import table
from landloom.features.gaps import GapFiller, shadows
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.image import ImageSource
from landloom.workflows.recipe import Opened, Recipe, draw_up
from landloom.workflows.survey import read_all, survey


class _Step(NamedTuple):
    feature: Feature
    bands: slice
    names: list[str]


def plan(recipe: Recipe) -> list[_Step]:
    steps = []
    for record, end in zip(
        recipe.inputs, accumulate(len(record.bands) for record in recipe.inputs), strict=True
    ):
        prefix = f"{record.name}.{{}}" if len(recipe.inputs) > 1 else "{}"
        for feature in table.build(record.features, record.spectrum).values():
            steps.append(
                _Step(
                    feature,
                    slice(end - len(record.bands), end),
                    [prefix.format(name) for name in feature.names],
                )
            )
    return steps


def feature_names_of(recipe: Recipe) -> list[str]:
    return [name for step in plan(recipe) for name in step.names]


class Stack:
    def __init__(self, recipe: Recipe, filler: GapFiller, sources: Sequence[ImageSource], grid: Grid) -> None:
        self.recipe, self.filler, self.sources, self.grid = recipe, filler, sources, grid
        self._steps = plan(recipe)
        self.names = [name for step in self._steps for name in step.names]
        self.halo = max(step.feature.halo for step in self._steps)
        self.layers = len(self.names) + len(recipe.bands)
        limits.check("Features", len(self.names), limits.FEATURES, "Use fewer bands or windows.")
        if twice := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(
                f"Two features would be called {listing(twice)}. Rename the band, or give each window once."
            )

    @classmethod
    def learn(
        cls,
        inputs: Sequence[Opened],
        grid: Grid,
        features: Sequence[str],
        settings: Mapping[str, Any],
        engine: Engine,
    ) -> "Stack":
        sources = [opened.source for opened in inputs]
        sample = survey(sources, Area(grid), engine)
        recipe = draw_up(inputs, grid, sample, features, settings)
        return cls(recipe, GapFiller.fit(sample), sources, grid)

    def coverages(self, grid: Grid | None = None) -> list[list[Window]]:
        return [source.footprints(grid or self.grid) for source in self.sources]

    def read(self, window: Window, halo: int = 0) -> tuple[Layers, Array]:
        """The cleaned bands, and which of the window's own cells had gaps filled."""
        padded = window.padded(halo)
        values = read_all(self.sources, self.grid, padded)
        for band, record in zip(values, self.recipe.bands, strict=True):
            if record.limit:
                np.copyto(band, np.nan, where=np.abs(band) > record.limit)
        valid, filled = self.filler.fill(values)
        if self.recipe.masking.shadows:
            start = 0
            for spectrum in (record.spectrum for record in self.recipe.inputs):
                if "red" in spectrum.roles:
                    valid &= ~shadows(values[start:], spectrum, self.recipe.masking.shadow_level)
                start += len(spectrum.bands)
        return Layers(values, valid, window, halo), filled[window.within(padded)]

    def compute(self, layers: Layers) -> Array:
        """(feature, row, column). Values at cells that are not valid mean nothing."""
        features = np.empty((len(self.names), *layers.window.shape), np.float32)
        start = 0
        with np.errstate(invalid="ignore"):
            for feature, bands, names in self._steps:
                own = layers._replace(values=layers.values[bands]).with_halo(feature.halo)
                feature.compute(own, features[start : start + len(names)])
                start += len(names)
        return features
