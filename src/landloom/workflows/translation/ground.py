"""The ground that a translator learns from: where its maps overlap, less the blocks that are held out."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from landloom.assessment.confusion import crosstab
from landloom.core import lattice, lottery
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.legend import Legend, recode
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.translation.atlas import Atlas, Pair
from landloom.sources.area import Area, open_area
from landloom.sources.classes.classmap import Classes
from landloom.sources.mosaic import enclosing_grid
from landloom.workflows.areas import read_within

_BLOCK_M = 6_000
_LEAST_BLOCKS = 60
_HELD_EVERY = 10
_ATLAS_BYTES = 300_000_000


@dataclass(frozen=True)
class Blocks:
    """Squares of a grid, of which about every tenth is held out, spread evenly."""

    grid: Grid
    side: int
    seed: int

    def held(self, grid: Grid, window: Window) -> Array:
        rows, cols = (np.arange(*span) + 0.5 for span in window.ranges)
        places = lattice.interpolate(
            grid, rows, cols, lambda r, c: np.array(self.grid.to_cells(*grid.to_world(r, c), grid.crs))
        )
        row, col = (np.nan_to_num(places, posinf=0, neginf=0) // self.side).astype(np.int64)
        return (3 * row + col + self.seed) % _HELD_EVERY == 0


class Part(Area):
    """The held-out part of an area, or the rest."""

    def __init__(self, whole: Area, blocks: Blocks, is_held: bool) -> None:
        self.grid, self.footprints = whole.grid, whole.footprints
        self._whole, self._blocks, self._is_held = whole, blocks, is_held

    def inside(self, window: Window) -> Array:
        return self._whole.inside(window) & (self._blocks.held(self.grid, window) == self._is_held)


class Ground:
    def __init__(
        self,
        maps: Sequence[Classes],
        area: Any,
        crs: Any,
        resolution: float | None,
        seed: int,
        engine: Engine,
    ) -> None:
        self.maps, self._area, self._crs, self._engine, self._seed = maps, area, crs, engine, seed
        self.grid = enclosing_grid([one.grid for one in maps])
        """The working grid."""
        self.grid = self.grid if resolution is None else self.grid.at_resolution(resolution)
        self._study = self.area_on(self.grid)
        self.counts: dict[Pair, Array] = {}
        """Of (source, target) classes, for the pairs that overlap."""
        for first, second in combinations(range(len(maps)), 2):
            count = partial(_crossed, maps[first], maps[second], self._study)
            windows = engine.tiles(self.grid, *self._coverages((first, second)))
            counts = np.atleast_2d(sum(engine.spread(count, windows, "Overlaying")))
            if min(np.count_nonzero(counts.sum(axis)) for axis in (0, 1)) > 1:
                self.counts[first, second], self.counts[second, first] = (
                    np.asarray(counts),
                    np.transpose(counts),
                )
        if alone := [one.where for n, one in enumerate(maps) if not any(n in pair for pair in self.counts)]:
            spans = "; ".join(f"{one.where} spans {one.grid.extent}" for one in maps)
            raise InputError(
                f"{listing(alone)} shares no ground of two classes or more with another map, within the area:"
                f" {spans}."
            )
        sizes = {pair: counts.sum() for pair, counts in self.counts.items()}
        smallest = min(max(size for pair, size in sizes.items() if n in pair) for n in range(len(maps)))
        self.blocks = Blocks(
            self.grid,
            max(round(min(_BLOCK_M / self.grid.cell_m, math.sqrt(smallest / _LEAST_BLOCKS))), 1),
            seed,
        )
        # Maps of neighbouring regions share a sliver along their border, which teaches nothing.
        self.counts = {
            pair: self.counts[pair]
            for pair, size in sizes.items()
            if size >= min(smallest, 3 * self.blocks.side**2)
        }

    def area_on(self, grid: Grid) -> Area:
        return open_area(self._area, grid, self._crs)

    def _coverages(self, pair: Pair) -> list[list[Window]]:
        return [self._study.footprints, *(self.maps[n].footprints(self.grid) for n in pair)]

    def seen(self, own: int, others: Sequence[int] | None = None) -> Legend:
        """A map's classes where those others, by default any, overlap it."""
        cells = sum(
            counts.sum(axis=1)
            for (n, other), counts in self.counts.items()
            if n == own and (not others or other in others)
        )
        return self.maps[own].legend.subset(np.flatnonzero(cells))

    def atlas(self, window: int, holds_out: bool) -> Atlas:
        """Of a large overlap, a random part. Nothing outside the area is in it."""
        legends = [self.seen(n) for n in range(len(self.maps))]
        positions = [
            np.array([seen.by_code.get(entry.code, -1) for entry in one.legend])
            for one, seen in zip(self.maps, legends, strict=True)
        ]
        pairs = [pair for pair in self.counts if pair[0] < pair[1]]
        most = max(_ATLAS_BYTES // (4 * window**2 * (9 + 2 * len(self.maps))) // len(pairs), 8)

        def cut(square: Window) -> tuple[Array, Array, Array]:
            wide = Window(square.row - window // 2, square.col - window // 2, 2 * window, 2 * window)
            classes = [
                recode(read_within(one, self._study, wide), own)
                for one, own in zip(self.maps, positions, strict=True)
            ]
            held = self.blocks.held(self.grid, wide) & holds_out
            return np.array(classes, np.int16), held, lattice.cell_degrees(self.grid, wide).astype(np.float32)

        found: dict[Window, tuple[Array, Array, Array]] = {}
        for pair in pairs:
            corners = np.array(tiles(self.grid, *self._coverages(pair), size=window))[:, :2] // window
            squares = [
                Window(int(corners[n, 0]) * window, int(corners[n, 1]) * window, window, window)
                for n in np.argsort(lottery.draw(corners[:, 0], corners[:, 1], self._seed))
            ]
            fresh, enough = [square for square in squares if square not in found], len(found) + most
            for square, tile in zip(fresh, self._engine.run(cut, fresh), strict=True):
                if (tile[0][list(pair)] >= 0).all(axis=0).any():
                    found[square] = tile
                if len(found) >= enough:
                    break
        classes, held, degrees = (np.stack(part) for part in zip(*found.values(), strict=True))
        ratios = tuple(round(max(one.grid.cell_m / self.grid.cell_m, 1), 2) for one in self.maps)
        return Atlas(classes, held, degrees, tuple(map(len, legends)), ratios)


def _crossed(first: Classes, second: Classes, study: Area, window: Window) -> Array:
    shape = len(first.legend), len(second.legend)
    return crosstab(read_within(first, study, window), second.read(study.grid, window), shape)
