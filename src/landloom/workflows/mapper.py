"""One window of a map: the function that the tile engine runs in prediction."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Window
from landloom.core.interfaces import Classifier
from landloom.core.legend import NO_CLASS
from landloom.mapping import smoothing
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.mosaic import Mosaic, Piece
from landloom.workflows.stack import Stack


class Tile(NamedTuple):
    classes: Array
    probabilities: Array | None
    filled: int


@dataclass(frozen=True)
class Mapper:
    stack: Stack
    classifier: Classifier
    classes: int
    area: Area
    smooth: bool
    keep_probabilities: bool

    @cached_property
    def regridded(self) -> Mosaic | None:
        """The probabilities, to be averaged onto the output's cells, if those are not the model's."""
        if self.stack.grid == self.area.grid:
            return None
        return Mosaic([Piece(self.stack.grid, partial(_probabilities_only, self))], self.classes, "smooth")

    def __call__(self, window: Window) -> Tile:
        inside = self.area.inside(window)
        if not (self.smooth or self.keep_probabilities or self.regridded):
            values, valid, filled = self._features(window, inside)
            classes = np.full(window.shape, NO_CLASS, np.int32)
            classes[valid] = self.classifier.decide(values)
            return Tile(classes, None, int(filled.sum()))
        if self.regridded:
            probabilities, count = self.regridded.read(self.area.grid, window), 0
        else:
            probabilities, count = self.probabilities(window, inside)
        np.copyto(probabilities, np.nan, where=~inside)
        classes = np.where(np.isnan(probabilities[0]), NO_CLASS, probabilities.argmax(axis=0)).astype(
            np.int32
        )
        return Tile(classes, probabilities, count)

    def probabilities(self, window: Window, inside: Array | bool = True) -> tuple[Array, int]:
        padded = window.padded(smoothing.HALO if self.smooth else 0)
        values, valid, filled = self._features(padded, True if self.smooth else inside)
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
        if not valid.any():
            return np.empty((0, len(self.stack.names)), np.float32), valid, valid
        values = self.stack.compute(layers).reshape(len(self.stack.names), -1)
        return (values if valid.all() else values.compress(valid.ravel(), axis=1)).T, valid, filled & valid


def _probabilities_only(mapper: Mapper, window: Window) -> Array:
    """In tiles, since one coarse window may cover many."""
    grid = mapper.stack.grid
    values = np.empty((mapper.classes, *window.shape), np.float32)
    for tile in Engine(1).tiles(grid, [window], layers=mapper.stack.layers):
        values[tile.within(window)] = mapper.probabilities(tile)[0]
    return values
