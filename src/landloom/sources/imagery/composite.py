"""Several scenes as one image: each band's median where the ground was seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.progress import note
from landloom.sources.imagery import bands
from landloom.sources.imagery.image_source import ImageSource, rescale
from landloom.sources.mosaic import enclosing_grid
from landloom.sources.raster import Raster


@dataclass(frozen=True)
class Composite(ImageSource):
    """Its own channels are the first scene's, and show how the files are laid out."""

    scenes: tuple[ImageSource, ...] = ()

    @property
    def depth(self) -> int:
        return len(self.used) * len(self.scenes)

    @property
    def rasters(self) -> list[Raster]:
        return [raster for scene in self.scenes for raster in scene.rasters]

    @cached_property
    def grid(self) -> Grid:
        return enclosing_grid(list(dict.fromkeys(scene.grid for scene in self.scenes)))

    def using(self, positions: Sequence[int]) -> "Composite":
        scenes = tuple(scene.using(positions) for scene in self.scenes)
        return replace(self, used=scenes[0].used, scenes=scenes)

    def footprints(self, grid: Grid) -> list[Window]:
        return list(dict.fromkeys(window for scene in self.scenes for window in scene.footprints(grid)))

    def read(self, grid: Grid, window: Window) -> Array:
        near = [
            scene for scene in self.scenes if any(map(window.overlap, scene.footprints(grid)))
        ] or self.scenes[:1]
        seen = np.stack([scene.read(grid, window) for scene in near], axis=-1)
        seen.sort()  # NaN goes last.
        count = np.count_nonzero(~np.isnan(seen), axis=-1, keepdims=True)
        values = (np.take_along_axis(seen, (count - 1) // 2, -1) + np.take_along_axis(seen, count // 2, -1))[
            ..., 0
        ] / 2
        rescale(values, self.adjustment)
        return values


def composite(scenes: Sequence[ImageSource]) -> ImageSource:
    first = scenes[0]
    if len(scenes) == 1:
        return first
    masked = sum(bool(scene.masks) for scene in scenes)
    note(f"{first.where} is the median of {len(scenes)} scenes, {masked} of them with a cloud mask.")
    aligned = (
        scene.using(bands.find_all(first.bands, scene.bands, "The first scene has", scene.rasters[0].path))
        for scene in scenes
    )
    return Composite(first.where, first.channels, first.used, first.nodata, scenes=tuple(aligned))
