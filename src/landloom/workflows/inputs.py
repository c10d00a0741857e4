"""The sources that a verb was given, opened and named, and the grid that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid
from landloom.sources.bands import split_file_name
from landloom.sources.files import is_table, open_rasters
from landloom.sources.image import Image, ImageSource
from landloom.sources.mosaic import enclosing_grid
from landloom.sources.seasons import SeriesSettings
from landloom.sources.series import Series

if TYPE_CHECKING:
    from landloom.sources.cube import Cube
    from landloom.sources.series_table import SeriesTable

Gridded: TypeAlias = "ImageSource | Cube"


@dataclass(frozen=True)
class Opened:
    """A source beside the user's description of it."""

    name: str
    given: Image | Series
    source: "Gridded | SeriesTable"
    named_by_user: bool = False
    """Whether the bands were named for this job, rather than taken to be as in training."""

    @property
    def kind(self) -> Literal["image", "series"]:
        return kind_of(self.given)

    @property
    def is_table(self) -> bool:
        return not hasattr(self.source, "rasters")

    @property
    def gridded(self) -> Gridded:
        if self.is_table:
            raise InputError(
                f"{self.source.where} is a table, so it has no grid. Here, --series takes a cube."
            )
        return cast(Gridded, self.source)

    @property
    def paths(self) -> list[str]:
        paths = [self.source.where] if self.is_table else [raster.path for raster in self.gridded.rasters]
        return [path for path in dict.fromkeys(paths) if Path(path).exists()]


def kind_of(given: Image | Series) -> Literal["image", "series"]:
    return "series" if isinstance(given, Series) else "image"


def as_sources(sources: Any) -> list[Image | Series]:
    """One source or several, images first. A bare table is a `Series`, and anything else an `Image`."""
    several = [] if sources is None else sources if isinstance(sources, list | tuple) else [sources]
    wrapped = [
        one if isinstance(one, Image | Series) else Series(one) if is_table(one) else Image(one)
        for one in several
    ]
    return [
        *_join_band_files([one for one in wrapped if isinstance(one, Image)]),
        *(one for one in wrapped if isinstance(one, Series)),
    ]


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


def open_inputs(sources: Any, settings: Mapping[str, Any], field: str | None = None) -> list[Opened]:
    given, timing = as_sources(sources), SeriesSettings.parse(settings, "series.")
    if not given:
        raise InputError("No source was given. Add --image PATH or --series PATH.")
    names = []
    for position, one in enumerate(given):
        earlier = sum(type(other) is type(one) for other in given[:position])
        names.append(one.name or f"{kind_of(one)}{earlier + 1 if earlier else ''}")
    if len(set(names)) < len(names):
        raise InputError(f"Two sources have the same name ({listing(names)}). Give each its own: NAME=PATH.")
    return together(
        [
            Opened(name, one, one.open(timing, field) if isinstance(one, Series) else one.open())
            for name, one in zip(names, given, strict=True)
        ]
    )


def together(inputs: list[Opened]) -> list[Opened]:
    for opened in inputs:
        if opened.is_table and len(inputs) > 1:
            raise InputError(
                f"{opened.source.where} is a table, so it has no grid and cannot be joined with other"
                " sources."
            )
        if note_impossible := getattr(opened.source, "note_impossible", None):
            note_impossible()
    return inputs


def input_paths(inputs: Sequence[Opened]) -> list[str]:
    return [path for opened in inputs for path in opened.paths]


def finest_grid(inputs: Sequence[Opened]) -> Grid:
    grids = [opened.gridded.grid for opened in inputs]
    return next(grid for grid in grids if grid.cell_m < 1.05 * min(grid.cell_m for grid in grids))


def choose_grid(default: Grid, like: Any, resolution: float | None, crs: Any = None) -> Grid:
    grid = default if like is None else enclosing_grid([raster.grid for raster in open_rasters(like, crs)])
    if resolution is not None and not 0 < resolution < 1e7:
        raise InputError(f"--resolution is {resolution:g}; it must be a cell size in metres.")
    return grid if resolution is None else grid.at_resolution(resolution)
