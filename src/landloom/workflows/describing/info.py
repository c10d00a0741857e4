"""`info`: what landloom sees in an input, a model or a map."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from landloom.core import builtin
from landloom.core.errors import InputError
from landloom.core.grid import WGS84, Grid, crs_name, describe_extent
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.features.profile import Profile
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area, open_area
from landloom.sources.classes.classmap import ClassRaster
from landloom.sources.classes.labels import Labels
from landloom.sources.classes.legends import read_legend, stored_legend
from landloom.sources.files import describe, is_chips, is_extract, is_raster, is_table
from landloom.sources.imagery.image import Image
from landloom.sources.imagery.image_source import ImageSource
from landloom.sources.osm.source import Osm
from landloom.sources.pictures.chips import Chips
from landloom.sources.products.finding import is_product_or_catalogue
from landloom.sources.time.series import Series
from landloom.workflows.areas import Areas, ClassArea, ZoneAreas, measure
from landloom.workflows.describing.info_model import ModelInfo, TranslatorInfo, describe_model
from landloom.workflows.describing.info_series import SeriesInfo, band_ranges, describe_series, is_series
from landloom.workflows.models.survey import survey
from landloom.workflows.verbs import Result, plain, verb

_MOST_GUESSED_CLASSES = 64
"""A single band of whole numbers with more values than this is taken for imagery."""


@dataclass(frozen=True, kw_only=True)
class RasterInfo(Result):
    kind: str
    crs: str
    width: int
    height: int
    resolution_m: float
    extent: str
    files: list[str]


@dataclass(frozen=True, kw_only=True)
class MapInfo(RasterInfo):
    nodata: float | None
    classes: list[ClassArea]
    zones: list[ZoneAreas] | None
    tags: dict[str, str]


@dataclass(frozen=True)
class BandInfo:
    name: str
    role: str
    dtype: str
    scale: float
    offset: float
    low: float | None
    """The 2% quantile of a sample of cells, in physical units."""
    median: float | None
    high: float | None
    """98%."""


@dataclass(frozen=True, kw_only=True)
class ImageInfo(RasterInfo):
    bands: list[BandInfo]
    masks: list[str]


@dataclass(frozen=True, kw_only=True)
class ChipsInfo(Result):
    kind: str = "chips"
    samples: int
    size: int
    resolution_m: float | None
    bands: list[dict[str, Any]]
    classes: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class TableInfo(Result):
    kind: str
    """`labels`, `vectors`, `legend` or `table`."""
    rows: int
    columns: list[str]
    crs: str | None = None
    extent: str | None = None
    classes: list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True)
class OsmInfo(Result):
    kind: str = "osm"
    objects: int
    extent: str
    classes: list[dict[str, Any]]
    """The commonest first."""


Info = MapInfo | ImageInfo | SeriesInfo | ChipsInfo | OsmInfo | ModelInfo | TranslatorInfo | TableInfo


@verb
def info(
    path: Any,
    *,
    area: Any = None,
    zones: Any = None,
    table: PathLike | None = None,
    workers: int | None = None,
    overwrite: bool = False,
) -> Info:
    """Describe a file or folder. Wrap it in `Image` or `Labels` to say how it is to be read.

    For a map, `area` and `zones` say where to measure, and `table` writes the areas as CSV.
    """
    engine = Engine.of(workers)
    with Outputs(overwrite) as outputs:
        table_path, source = (
            outputs.claim_if(table, [".csv"]),
            path.path if isinstance(path, Image | Series | Chips | Osm | Labels) else path,
        )
        outputs.protect([source, area, getattr(zones, "path", zones), getattr(path, "legend", None)])
        found: Info
        if describe(source).lower().endswith(".loom"):
            found = describe_model(source)
        elif isinstance(path, Osm) or is_extract(source):
            found = _objects(path if isinstance(path, Osm) else Osm(source))
        elif not isinstance(path, Series) and is_product_or_catalogue(source):
            given = path if isinstance(path, Image) else Image(source, crs=Labels.of(path).crs)
            found, area = _image(given.searched_within(area).open(), engine), None
        elif builtin.is_builtin(source) and not Path(source).exists():
            found = _legend(source)
        elif isinstance(path, Chips) or (not isinstance(path, Image | Series) and is_chips(source)):
            found = _chips(path if isinstance(path, Chips) else Chips(source), Labels.of(path))
        elif isinstance(path, Series) or (not isinstance(path, Image) and is_series(source)):
            series = path if isinstance(path, Series) else Series(source, crs=Labels.of(path).crs)
            found = describe_series(series, path if isinstance(path, Labels) else Labels(), engine)
        elif not (isinstance(path, Image) or is_raster(source)):
            found = _table(Labels.of(path))
        else:
            image = (path if isinstance(path, Image) else Image(source, crs=Labels.of(path).crs)).open()
            is_map = zones is not None or Labels.of(path).legend is not None or _holds_classes(image, engine)
            found = (
                _map(Labels.of(path), area, zones, engine)
                if is_map and not isinstance(path, Image)
                else _image(image, engine)
            )
        if table_path and isinstance(found, MapInfo):
            write_table(Areas(found.classes, found.zones).rows(), table_path)
        elif not isinstance(found, MapInfo) and (table_path or zones is not None or area is not None):
            raise InputError(
                f"--area, --zones and --table are for class maps, and {describe(source)} is read as"
                f" {found.kind}."
            )
        return found


def _holds_classes(image: ImageSource, engine: Engine) -> bool:
    if len(image.channels) > 1:
        return False
    if stored_legend(image.rasters[0]) or image.rasters[0].bands[0].color == "palette":
        return True
    values = np.unique(survey([image], Area(image.grid), engine))
    return len(values) <= _MOST_GUESSED_CLASSES and not (values % 1).any()


def _placement(grid: Grid) -> dict[str, Any]:
    return {
        "crs": crs_name(grid.crs),
        "width": grid.width,
        "height": grid.height,
        "resolution_m": grid.cell_m,
        "extent": grid.extent,
    }


def _map(labels: Labels, area: Any, zones: Any, engine: Engine) -> MapInfo:
    raster = ClassRaster(labels.path, labels.crs)
    classes = raster.classified(engine, legend=labels.legend, ignore=as_list(labels.ignore))
    areas, first, tags = (
        measure(classes, open_area(area, raster.grid, labels.crs), engine, zones),
        raster.rasters[0],
        {},
    )
    if first.array is None:
        stored = first.ask(lambda dataset: dataset.tags())
        tags = {
            name: text
            for name, text in stored.items()
            if name.startswith("LANDLOOM_") and "LEGEND" not in name
        }
    nodata = first.bands[0].nodata
    return MapInfo(
        kind="map",
        **_placement(raster.grid),
        files=[tile.path for tile in raster.rasters],
        nodata=nodata if nodata is not None and np.isfinite(nodata) else None,
        classes=areas.classes,
        zones=areas.zones,
        tags=tags,
    )


def _image(image: ImageSource, engine: Engine) -> ImageInfo:
    bands = []
    for used, values in zip(image.used, survey([image], Area(image.grid), engine), strict=True):
        channel, profile = image.channels[used], None if np.isnan(values).all() else Profile.of(values)
        raster, index = channel.stored.parts[0]
        levels = (profile.dark, profile.median, profile.bright) if profile else (None, None, None)
        bands.append(
            BandInfo(
                channel.band.name, channel.band.role, raster.bands[index].dtype, *channel.scaling(0), *levels
            )
        )
    masks = [mask.band.role for mask in image.masks]
    return ImageInfo(
        kind="image",
        **_placement(image.grid),
        files=[raster.path for raster in image.rasters],
        bands=bands,
        masks=masks,
    )


def _chips(given: Chips, labels: Labels) -> ChipsInfo:
    from landloom.sources.classes.vector_labels import count_classes
    from landloom.workflows.training.chip_study import chip_classes

    chips = given.as_known().open()
    return ChipsInfo(
        samples=len(chips),
        size=chips.size,
        resolution_m=chips.cell_m,
        bands=band_ranges(chips.bands, chips.survey()),
        classes=count_classes(*chip_classes(chips, labels)) if any(chips.files.folders) else [],
    )


def _objects(given: Osm) -> OsmInfo:
    source = given.open()
    classes = [
        {
            "name": c.name,
            "objects": c.count,
            "length_km": round(c.length_m / 1e3, 1),
            "area_ha": round(c.area_m2 / 1e4, 1),
        }
        for c in sorted(source.classes, key=lambda entry: -entry.count)
    ]
    extent = describe_extent(source.box[::2] + source.objects.meridian, source.box[1::2], WGS84)
    return OsmInfo(objects=len(source.objects.kinds), extent=extent, classes=classes)


def _legend(source: Any) -> TableInfo:
    legend = read_legend(source)
    return TableInfo(
        kind="legend",
        rows=len(legend),
        columns=["code", "name", "color", "parent"],
        classes=plain(legend.classes),
    )


def _table(labels: Labels) -> TableInfo:
    from landloom.sources.classes.vector_labels import classify_rows, count_classes
    from landloom.sources.tables import find_column, read_table
    from landloom.sources.vectors import has_geometry, read_vectors

    where = describe(labels.path)
    place: dict[str, Any] = {}
    rows = read_table(labels.path) if is_table(labels.path) else None
    if where.lower().endswith(".qml") or (
        rows is not None and not has_geometry(rows) and find_column(rows, ["code"])
    ):
        return _legend(labels.path)
    if rows is None or has_geometry(rows):
        vectors = read_vectors(labels.path, labels.crs)
        rows, place = (
            vectors.attributes,
            {"crs": vectors.crs and crs_name(vectors.crs), "extent": vectors.extent},
        )
    try:
        legend, classes = classify_rows(rows, labels, where)
    except InputError as problem:
        if labels.field or labels.legend is not None:
            raise
        note(f"As labels, it would be refused: {problem}")
        return TableInfo(
            kind="vectors" if place else "table", rows=len(rows), columns=list(rows), classes=[], **place
        )
    counted = count_classes(legend, classes)
    return TableInfo(
        kind="labels" if place else "table", rows=len(rows), columns=list(rows), classes=counted, **place
    )
