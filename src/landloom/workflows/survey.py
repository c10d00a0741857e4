"""A quick look at the imagery: a sample of its cells, spread over the ground that it covers."""

from collections.abc import Sequence

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.features.gaps import enough_bands
from landloom.mapping.tiles import TILE, Engine, tiles
from landloom.sources.area import Area
from landloom.sources.image import ImageSource

_BLOCK = 64
_ROUND = 64
_ENOUGH_CELLS = 30_000
_MOST_VALUES = 1_000_000


def survey(sources: Sequence[ImageSource], area: Area, engine: Engine) -> Array:
    """(band, sample) values of all the sources, from cells that have enough valid bands."""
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
        return values[:, enough_bands(np.isnan(values).sum(axis=0), len(values)) & area.inside(window)]

    found: list[Array] = []
    random = np.random.default_rng(0)
    blocks = [
        block
        for tile in random.permutation(covered)[:_ROUND]
        for block in tiles(grid, [Window(*tile.tolist())], size=_BLOCK)
    ]
    first = [blocks[number] for number in np.sort(random.permutation(len(blocks))[:_ROUND])]
    # Nearly empty imagery is searched tile by tile.
    rest = [covered[number] for number in random.permutation(len(covered))] if len(blocks) > _ROUND else []
    step = max(1, _ROUND * _BLOCK**2 * 16 // TILE**2 // sum(len(source.bands) for source in sources))
    for windows in (first, *(rest[start : start + step] for start in range(0, len(rest), step))):
        found += engine.run(look, windows)
        if sum(values.shape[1] for values in found) >= _ENOUGH_CELLS:
            break
    values = np.concatenate(found, axis=1)
    if not values.size:
        raise InputError(
            f"No cell has data in {listing(source.where for source in sources)}: all are nodata, masked or"
            " outside the area."
        )
    wanted = max(_ENOUGH_CELLS, _MOST_VALUES // len(values))
    return (
        values
        if values.shape[1] <= wanted
        else values[:, random.choice(values.shape[1], wanted, replace=False)]
    )


def read_all(sources: Sequence[ImageSource], grid: Grid, window: Window) -> Array:
    layers = [source.read(grid, window) for source in sources]
    return layers[0] if len(layers) == 1 else np.concatenate(layers)
