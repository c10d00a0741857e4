"""The sources that a verb was given, opened and named, and the grid that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, cast

from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid
from landloom.core.progress import note
from landloom.mapping.tiles import Engine
from landloom.sources.classes.maps import Map, MapSource
from landloom.sources.files import describe, is_chips, is_extract, is_local, is_table
from landloom.sources.imagery.bands import split_file_name
from landloom.sources.imagery.image import Image
from landloom.sources.imagery.image_source import ImageSource
from landloom.sources.osm.ontologies import OntologySettings
from landloom.sources.osm.source import RADIUS_M, Osm, OsmSource
from landloom.sources.pictures.chips import Chips, ChipSet
from landloom.sources.products.finding import is_product_or_catalogue
from landloom.sources.time.seasons import SeriesSettings
from landloom.sources.time.series import Series

if TYPE_CHECKING:
    from landloom.sources.time.cube import Cube
    from landloom.sources.time.series_table import SeriesTable
    from landloom.workflows.prediction.cascade import ModelSource

Gridded: TypeAlias = "ImageSource | Cube | OsmSource | MapSource | ModelSource"
Kind = Literal["chips", "image", "series", "osm", "map", "model"]


@dataclass(frozen=True)
class FromModel:
    """Another model's prediction, from the same sources. That model is stored inside the new one.

    Args:
        path: A `.loom` file, or a `Model`.
        name: Tells this source from others in the same model.
    """

    path: Any
    name: str | None = None

    crs = None


Source: TypeAlias = Chips | Image | Series | Osm | Map | FromModel
_KINDS: dict[type, Kind] = {
    Chips: "chips",
    Image: "image",
    Series: "series",
    Osm: "osm",
    Map: "map",
    FromModel: "model",
}
"""In the order that their layers are stacked in."""


@dataclass(frozen=True)
class Opened:
    """A source beside the user's description of it."""

    name: str
    given: Source
    source: "Gridded | SeriesTable | ChipSet"
    named_by_user: bool = False
    """Whether the bands were named for this job, rather than taken to be as in training."""

    @property
    def kind(self) -> Kind:
        return kind_of(self.given)

    @property
    def has_grid(self) -> bool:
        return hasattr(self.source, "rasters")

    @property
    def gridless(self) -> str:
        """For messages."""
        return f"{self.source.where} {'holds chips' if self.kind == 'chips' else 'is a table'}"

    @property
    def gridded(self) -> Gridded:
        if not self.has_grid:
            raise InputError(f"{self.gridless}, so it has no grid. Here, a source is a raster or a cube.")
        return cast(Gridded, self.source)

    @property
    def paths(self) -> list[str]:
        """The local files that open it again. For a product, those hold what its rasters do not say."""
        rasters = self.gridded.rasters if self.has_grid and self.kind != "model" else ()
        paths = [raster.origin or raster.path for raster in rasters] or [self.source.where]
        return [path for path in dict.fromkeys(paths) if is_local(str(Path(path).expanduser()))]


def kind_of(given: Source) -> Kind:
    return next(kind for noun, kind in _KINDS.items() if isinstance(given, noun))


def _wrapped(one: Any) -> Source:
    if isinstance(one, Source):
        return one
    if type(one).__name__ in ("Model", "Translator") or describe(one).lower().endswith(".loom"):
        return FromModel(one)
    if is_extract(one):
        return Osm(one)
    if is_product_or_catalogue(one):
        return Image(one)
    return Series(one) if is_table(one) else Chips(one) if is_chips(one) else Image(one)


def as_sources(sources: Any) -> list[Source]:
    """One source or several, in the order of their kinds. A bare path is the kind that it looks like."""
    several = [] if sources is None else sources if isinstance(sources, list | tuple) else [sources]
    wrapped = [_wrapped(one) for one in several]
    images = _join_band_files([one for one in wrapped if isinstance(one, Image)])
    others = (one for one in wrapped if not isinstance(one, Image))
    return sorted([*images, *others], key=lambda one: list(_KINDS.values()).index(kind_of(one)))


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


def source_names(given: Sequence[Source]) -> list[str]:
    names = []
    for position, one in enumerate(given):
        earlier = sum(kind_of(other) == kind_of(one) for other in given[:position])
        names.append(one.name or f"{kind_of(one)}{earlier + 1 if earlier else ''}")
    if len(set(names)) < len(names):
        raise InputError(f"Two sources have the same name ({listing(names)}). Give each its own: NAME=PATH.")
    return names


def open_inputs(
    sources: Any,
    settings: Mapping[str, Any],
    engine: Engine,
    field: str | None = None,
    device: str = "auto",
    area: Any = None,
    labels: Any = None,
) -> list[Opened]:
    """A catalogue is searched within the area or else round the labels."""
    given, timing = as_sources(sources), SeriesSettings.parse(settings, "series.")
    if not given:
        raise InputError("No source was given. Add --image, --series, --chips, --osm or --map.")
    if isinstance(given[0], FromModel):
        from landloom.workflows.models.model import Model
        from landloom.workflows.prediction.binding import training_sources

        given = as_sources([*training_sources(Model.load(given[0].path)), *given])
        note(f"The sources are those that the earlier model was trained on: {describe(given[0].path)}.")
    inputs: list[Opened] = []
    for name, one in zip(source_names(given), given, strict=True):
        if isinstance(one, FromModel):
            inputs.append(open_model(name, one, alone_or_gridded(inputs, 1), engine, device, "refuse"))
        elif isinstance(one, Chips):
            inputs.append(Opened(name, known := one.as_known(), known.open()))
        elif isinstance(one, Osm):
            from landloom.features.table import ENCODINGS, settle

            level = OntologySettings.parse(settings, "ontology.").level
            given_radii = [name for name in ENCODINGS if f"{name}.radius" in settings]
            inputs.append(
                Opened(
                    name, one, one.open((), level, radius_of(settle(given_radii, settings)), area is not None)
                )
            )
        elif isinstance(one, Map):
            inputs.append(Opened(name, one, one.open(engine)))
        else:
            one = one.searched_within(labels if area is None else area)
            inputs.append(
                Opened(name, one, one.open(timing, field) if isinstance(one, Series) else one.open())
            )
    return together(inputs)


def radius_of(features: Mapping[str, Mapping[str, Any]]) -> float:
    """How far from any object the ground is still mapped."""
    return max((own["radius"] for own in features.values() if "radius" in own), default=RADIUS_M)


def open_model(
    name: str, given: FromModel, beside: Sequence[Opened], engine: Engine, device: str, mismatch: str
) -> Opened:
    from landloom.workflows.models.model import Model
    from landloom.workflows.prediction.cascade import ModelSource

    model = Model.load(given.path)
    where = str(model.path or f"the model '{name}'")
    return Opened(name, given, ModelSource.open(model, where, beside, engine, device, mismatch))


def alone_or_gridded(inputs: list[Opened], more: int = 0) -> list[Opened]:
    for opened in inputs:
        if not opened.has_grid and len(inputs) + more > 1:
            raise InputError(f"{opened.gridless}, so it has no grid and cannot be joined with other sources.")
    return inputs


def together(inputs: list[Opened]) -> list[Opened]:
    for opened in alone_or_gridded(inputs):
        if note_impossible := getattr(opened.source, "note_impossible", None):
            note_impossible()
    return inputs


def input_paths(inputs: Sequence[Opened]) -> list[str]:
    return [path for opened in inputs for path in opened.paths]


def has_imagery(inputs: Sequence[Opened]) -> bool:
    return inputs[0].kind in ("image", "series")


def finest_grid(inputs: Sequence[Opened], aligned_to: Grid | None = None) -> Grid:
    """That of the imagery.

    Maps and geo-objects alone take the cells of `aligned_to`, if there is such a grid.
    """
    grids = [opened.gridded.grid for opened in inputs if has_imagery([opened]) == has_imagery(inputs)]
    if not has_imagery(inputs) and not aligned_to:
        # Geo-objects have no cells of their own.
        grids = [opened.gridded.grid for opened in inputs if opened.kind == "map"] or grids
    finest = next(grid for grid in grids if grid.cell_m < 1.05 * min(grid.cell_m for grid in grids))
    smallest = min(grids, key=lambda grid: grid.area_m2)
    if has_imagery(inputs) or not aligned_to or not (reach := smallest.footprint_in(aligned_to)):
        return finest
    return aligned_to.cut(reach)


def is_translation(sources: Any) -> bool:
    given = as_sources(sources)
    return len(given) > 1 and all(isinstance(one, Map) for one in given)
