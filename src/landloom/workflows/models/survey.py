"""A quick look at the imagery: a sample of its cells, spread over the ground that it covers."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.features.gaps import enough_bands
from landloom.mapping.tiles import TILE, Engine, tiles
from landloom.sources.area import Area
from landloom.sources.imagery.image_source import ImageSource
from landloom.workflows.inputs import Gridded

_BLOCK = 64
_ROUND = 64
_ENOUGH_CELLS = 30_000
_MOST_VALUES = 1_000_000


def survey(sources: Sequence[Gridded], area: Area, engine: Engine) -> Array:
    """(layer, sample) values of all the sources, from cells that have enough valid bands."""
    grid = area.grid
    covered = tiles(grid, area.footprints, *(source.footprints(grid) for source in sources))
    if not covered:
        spans = "; ".join(f"{source.where} spans {source.grid.extent}" for source in sources)
        raise InputError(
            f"The sources, the area and the output grid have no ground in common: {spans}; the grid spans"
            f" {grid.extent}."
        )

    def look(window: Window) -> Array:
        values = read_all(sources, grid, window)
        return values[:, valid_cells(sources, values) & area.inside(window)]

    found: list[Array] = []
    random, depth = np.random.default_rng(0), sum(source.depth for source in sources)
    # A deep stack has more values in each cell, and costs more to read.
    looks, enough = (_ROUND, _ENOUGH_CELLS) if depth <= 64 else (_ROUND // 8, _ENOUGH_CELLS // 8)
    blocks = [
        block
        for tile in random.permutation(covered)[:_ROUND]
        for block in tiles(grid, [Window(*tile.tolist())], size=_BLOCK)
    ]
    first = [blocks[number] for number in np.sort(random.permutation(len(blocks))[:looks])]
    # Nearly empty imagery is searched tile by tile.
    rest = [covered[number] for number in random.permutation(len(covered))] if len(blocks) > looks else []
    size = TILE if depth <= 64 else 2 * _BLOCK
    for windows in chain([first], (tiles(grid, [tile], size=size) for tile in rest)):
        found += engine.run(look, windows)
        if sum(values.shape[1] for values in found) >= enough:
            break
    values = np.concatenate(found, axis=1)
    if not values.size:
        raise InputError(
            f"No cell has data in {listing(source.where for source in sources)}: all are nodata, masked or"
            " outside the area."
        )
    wanted = max(enough, _MOST_VALUES // len(values))
    return (
        values
        if values.shape[1] <= wanted
        else values[:, random.choice(values.shape[1], wanted, replace=False)]
    )


def read_all(sources: Sequence[Gridded], grid: Grid, window: Window) -> Array:
    layers = [source.read(grid, window) for source in sources]
    return layers[0] if len(layers) == 1 else np.concatenate(layers)


def valid_cells(sources: Sequence[Gridded], values: Array) -> Array:
    """Those with enough of the images' bands, which come first, and with every other source."""
    bands = sum(len(source.bands) for source in sources if isinstance(source, ImageSource))
    gaps = np.isnan(values[:bands]).sum(axis=0, dtype=np.uint16)
    return enough_bands(gaps, bands) & ~np.isnan(values[bands:]).any(axis=0)
