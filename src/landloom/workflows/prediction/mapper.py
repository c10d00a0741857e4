"""One window of a map: the function that the tile engine runs in prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import cast

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Classifier, PatchClassifier
from landloom.core.legend import NO_CLASS
from landloom.core.progress import note
from landloom.mapping import smoothing
from landloom.mapping.scanning import Scanner
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.area import Area
from landloom.sources.mosaic import Mosaic, Piece
from landloom.workflows.inputs import Opened, finest_grid
from landloom.workflows.models.chip_path import ChipClassifier, ChipPath
from landloom.workflows.models.model import Model
from landloom.workflows.models.stack import Stack
from landloom.workflows.painting import Tile

_SAME_CELL = 1.2
"""Cells within this factor of the model's are used as they are."""


@dataclass(frozen=True)
class Mapper:
    stack: Stack
    classifier: Classifier
    classes: int
    area: Area
    smooth: bool
    keep_probabilities: bool

    @classmethod
    def of(
        cls,
        model: Model,
        inputs: Sequence[Opened],
        grid: Grid,
        area: Area,
        smooth: bool = False,
        keep_probabilities: bool = False,
    ) -> "Mapper":
        """It classifies on `grid`, and gives the cells of the area's."""
        recipe, classes, classifier = model.manifest.recipe, len(model.legend), model.classifier
        if recipe.chip:
            classifier = cast(Classifier, ChipClassifier(ChipPath(recipe, model.filler), classifier, classes))
        stack = Stack(recipe, model.filler, [opened.gridded for opened in inputs], grid)
        return cls(stack, classifier, classes, area, smooth, keep_probabilities)

    @cached_property
    def scanner(self) -> Scanner | None:
        return (
            Scanner(self.classifier, self.stack.picture)
            if isinstance(self.classifier, PatchClassifier)
            else None
        )

    def tiles(self, engine: Engine) -> list[Window]:
        if not self.scanner:
            return self.stack.tiles(
                engine, self.area.grid, self.area.footprints, more_layers=2 * self.classes
            )
        size = engine.tile_size or self.scanner.tile_size
        return tiles(self.area.grid, self.area.footprints, *self.stack.coverages(self.area.grid), size=size)

    def as_mosaic(self) -> Mosaic:
        """The probabilities, to be read on any grid."""
        return Mosaic([Piece(self.stack.grid, partial(_probabilities_only, self))], self.classes, "smooth")

    @cached_property
    def regridded(self) -> Mosaic | None:
        """The probabilities, to be averaged onto the output's cells, if those are not the model's."""
        return None if self.stack.grid == self.area.grid else self.as_mosaic()

    def __call__(self, window: Window) -> Tile:
        inside = self.area.inside(window)
        if not (self.smooth or self.keep_probabilities or self.regridded or self.scanner):
            values, valid, filled = self._features(window, inside)
            classes = np.full(window.shape, NO_CLASS, np.int16)
            classes[valid] = self.classifier.decide(values)
            return Tile(classes, None, int(filled.sum()))
        if self.regridded:
            probabilities, count = self.regridded.read(self.area.grid, window), 0
        else:
            probabilities, count = self.probabilities(window, inside)
        np.copyto(probabilities, np.nan, where=~inside)
        return Tile(most_probable(probabilities), probabilities if self.keep_probabilities else None, count)

    def probabilities(self, window: Window, inside: Array | bool = True) -> tuple[Array, int]:
        padded = window.padded(smoothing.HALO if self.smooth else 0)
        wanted = True if self.smooth else inside
        if self.scanner:
            layers, filled = self.stack.read(padded)
            probabilities, filled = self.scanner(padded, layers.valid & wanted), filled & layers.valid
        else:
            values, valid, filled = self._features(padded, wanted)
            found = self.classifier.probabilities(values)
            probabilities = np.full((self.classes, *padded.shape), np.nan, found.dtype)
            for plane, row in zip(probabilities, found, strict=True):
                plane[valid] = row
        return smoothing.smooth(probabilities) if self.smooth else probabilities, int(
            (filled[window.within(padded)] & inside).sum()
        )

    def _features(self, window: Window, wanted: Array | bool) -> tuple[Array, Array, Array]:
        """(sample, feature) values of the valid cells, which cells those are, and which had gaps."""
        layers, filled = self.stack.read(window, self.stack.halo)
        valid = layers.with_halo(0).valid & wanted
        return self.stack.rows(layers, valid), valid, filled & valid


def most_probable(probabilities: Array) -> Array:
    return np.where(np.isnan(probabilities[0]), NO_CLASS, probabilities.argmax(axis=0)).astype(np.int16)


def _probabilities_only(mapper: Mapper, window: Window) -> Array:
    """In tiles, since one coarse window may cover many."""
    grid = mapper.stack.grid
    values = np.empty((mapper.classes, *window.shape), np.float32)
    for tile in Engine(1).tiles(grid, [window], layers=mapper.stack.layers):
        values[tile.within(window)] = mapper.probabilities(tile)[0]
    return values


def has_model_cells(model: Model, grid: Grid) -> bool:
    cell_m = model.manifest.recipe.cell_m
    return cell_m is None or 1 / _SAME_CELL < grid.cell_m / cell_m < _SAME_CELL


def working_grid(model: Model, inputs: Sequence[Opened], own: Grid | None) -> Grid:
    """The grid to classify on, whose cells are the size that the model knows."""
    cell_m, grid = model.manifest.recipe.cell_m, own or finest_grid(inputs, model.grid)
    if cell_m is None or has_model_cells(model, grid):
        return grid
    note(
        f"The imagery has {grid.cell_m:.3g} m cells and the model was trained on {cell_m:.3g} m, so it is"
        " resampled to that."
    )
    # Map metres and ground metres differ, in Web Mercator by far.
    nominal = cell_m * cell_m / grid.at_resolution(cell_m).cell_m
    return grid.at_resolution(float(f"{nominal:.3g}"))
