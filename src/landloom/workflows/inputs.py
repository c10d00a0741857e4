"""The sources that a verb was given, opened and named, and the grid that they make."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid
from landloom.sources.bands import split_file_name
from landloom.sources.files import open_rasters
from landloom.sources.image import Image
from landloom.sources.mosaic import enclosing_grid
from landloom.workflows.recipe import Opened


def as_images(sources: Any) -> list[Image]:
    """One source or several, each an `Image` or what `Image` takes as its path."""
    several = [] if sources is None else sources if isinstance(sources, list | tuple) else [sources]
    images = [source if isinstance(source, Image) else Image(source) for source in several]
    return _join_band_files(images)


def _join_band_files(images: list[Image]) -> list[Image]:
    """`--image B04.tif --image B08.tif` is one image of two bands."""
    paths = [image.path for image in images if image.name is None and isinstance(image.path, str | Path)]
    splits = [split_file_name(Path(path).stem) for path in paths if Path(path).is_file()]
    if (
        len(images) < 2
        or len(splits) < len(images)
        or not all(splits)
        or len({split[1] for split in splits if split}) > 1
    ):
        return images
    joined = replace(images[0], path=paths)
    return [joined] if all(replace(image, path=paths) == joined for image in images) else images


def open_inputs(sources: Any) -> list[Opened]:
    images = as_images(sources)
    if not images:
        raise InputError("No source was given. Add --image PATH.")
    names = [image.name or f"image{number if number > 1 else ''}" for number, image in enumerate(images, 1)]
    if len(set(names)) < len(names):
        raise InputError(
            f"Two sources have the same name ({listing(names)}). Give each its own: --image NAME=PATH."
        )
    return [Opened(name, image, image.open()) for name, image in zip(names, images, strict=True)]


def input_paths(inputs: Sequence[Opened]) -> list[str]:
    return [raster.path for opened in inputs for raster in opened.source.rasters]


def finest_grid(inputs: Sequence[Opened]) -> Grid:
    grids = [opened.source.grid for opened in inputs]
    return next(grid for grid in grids if grid.cell_m < 1.05 * min(grid.cell_m for grid in grids))


def choose_grid(default: Grid, like: Any, resolution: float | None, crs: Any = None) -> Grid:
    grid = default if like is None else enclosing_grid([raster.grid for raster in open_rasters(like, crs)])
    if resolution is not None and not 0 < resolution < 1e7:
        raise InputError(f"--resolution is {resolution:g}; it must be a cell size in metres.")
    return grid if resolution is None else grid.at_resolution(resolution)
