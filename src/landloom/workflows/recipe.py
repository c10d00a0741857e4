"""How imagery becomes features. A model stores its recipe, so training and prediction cannot differ."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field
from rasterio.crs import CRS

from landloom.core.arrays import Array
from landloom.core.errors import InputError, unknown
from landloom.core.grid import Grid, parse_crs
from landloom.core.interfaces import Band
from landloom.core.progress import note
from landloom.core.settings import Settings, as_list
from landloom.features import indices, table
from landloom.features.gaps import index_limit
from landloom.features.profile import INDEX_ROLES, Profile, Spectrum
from landloom.sources.image import Image, ImageSource

Wkt = Annotated[str, AfterValidator(lambda text: CRS.from_wkt(text).to_wkt())]
"""Only WKT will do: GDAL fetches a CRS that is given as an address."""


class Masking(Settings):
    shadows: bool = False
    """Treat near-black cells as nodata. Dark water would go too, so this is never on by default."""
    shadow_level: float = Field(default=0.15, gt=0, lt=1)


class BandRecord(Settings):
    name: str
    role: str
    profile: Profile
    limit: float | None
    """Values larger than this, of either sign, are gaps."""


class FileRecord(Settings):
    """The training files, and what the user said about them."""

    paths: tuple[str, ...]
    stated_names: tuple[str, ...]
    dtype: str
    states_scaling: bool
    masked: bool
    bands: tuple[str, ...]
    scale: tuple[float, ...]
    offset: tuple[float, ...]
    crs: Wkt | None
    nodata: float | None


class InputRecord(Settings):
    kind: Literal["image"]
    name: str
    bands: tuple[BandRecord, ...] = Field(min_length=1)
    files: FileRecord
    features: dict[str, dict[str, Any]]

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(
            [Band(band.name, band.role) for band in self.bands], [band.profile for band in self.bands]
        )


class Recipe(Settings):
    inputs: tuple[InputRecord, ...] = Field(min_length=1)
    masking: Masking
    cell_m: float = Field(gt=0)

    @property
    def bands(self) -> list[BandRecord]:
        return [band for record in self.inputs for band in record.bands]


@dataclass(frozen=True)
class Opened:
    """A source beside the user's description of it."""

    name: str
    image: Image
    source: ImageSource
    named_by_user: bool = False
    """Whether the bands were named for this job, rather than taken to be as in training."""


def feature_names(features: Any) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in as_list(features)))
    table.check_names(names)
    groups = {"indices": ("neo", *indices.USUAL), "neo": indices.NEO_CHANNELS}
    return [name for name in names if not any(name in groups.get(other, ()) for other in names)]


def check_settings(
    settings: Mapping[str, Any], features: Sequence[str], method_keys: Sequence[str] = ()
) -> None:
    """Refuse unknown keys and bad values before any work."""
    valid = list(
        dict.fromkeys([*method_keys, *Masking.model_fields, *table.setting_keys(features or table.USUAL)])
    )
    for key in settings:
        if key not in valid:
            raise unknown("setting", key, valid)
    table.settle(features or table.USUAL, settings)
    Masking.parse(settings)


def draw_up(
    inputs: Sequence[Opened],
    grid: Grid,
    sample: Array,
    features: Sequence[str],
    settings: Mapping[str, object],
) -> Recipe:
    """Fix every constant from a (band, sample) survey, whose impossible values become NaN."""
    records, columns = [], iter(sample)
    for opened in inputs:
        bands = tuple(_band_record(band, next(columns), opened.source.where) for band in opened.source.bands)
        record = InputRecord(
            kind="image", name=opened.name, bands=bands, files=file_record(opened), features={}
        )
        chosen = table.settle(features or table.defaults(record.spectrum, grid.cell_m), settings)
        usable = table.build(chosen, record.spectrum)
        records.append(record.model_copy(update={"features": {name: chosen[name] for name in usable}}))
    for name in features:
        if not any(name in record.features for record in records):
            raise indices.missing_bands(name, [record.spectrum for record in records])
    masking = Masking.parse(settings)
    if masking.shadows and not any(
        {"red", "green", "blue"} <= record.spectrum.roles.keys() for record in records
    ):
        raise InputError("shadows=true needs the bands red, green and blue. Name them with --bands.")
    return Recipe(inputs=tuple(records), masking=masking, cell_m=grid.cell_m)


def _band_record(band: Band, values: Array, where: str) -> BandRecord:
    if np.isnan(values).all():
        raise InputError(
            f"Band {band.name} of {where} has no data where the others do. Leave it out with --use."
        )
    limit = index_limit(values) if band.role in INDEX_ROLES else None
    discard_impossible(values, limit, band.name, where)
    return BandRecord(name=band.name, role=band.role, profile=Profile.of(values), limit=limit)


def discard_impossible(values: Array, limit: float | None, band: str, where: str) -> None:
    if limit and (impossible := np.abs(values) > limit).any():
        note(
            f"{where}: {impossible.sum():,} of {len(values):,} sampled cells have an impossible {band} "
            f"(such as {values[impossible][0]:g}). Such values are treated as gaps."
        )
        values[impossible] = np.nan


def file_record(opened: Opened) -> FileRecord:
    image, source = opened.image, opened.source
    rasters = source.rasters
    stored = [
        raster.bands[index]
        for raster, index in (source.channels[used].stored.parts[0] for used in source.used)
    ]
    return FileRecord(
        paths=tuple(str(Path(raster.path).resolve()) for raster in rasters if raster.array is None),
        stated_names=tuple(channel.stored.name for channel in source.channels),
        dtype=stored[0].dtype,
        states_scaling=any((band.scale, band.offset) != (1, 0) for band in stored),
        masked=any(mask.band.role != "alpha" for mask in source.masks),
        bands=tuple(as_list(image.bands)),
        scale=tuple(as_list(image.scale)),
        offset=tuple(as_list(image.offset)),
        crs=None if image.crs is None else parse_crs(image.crs),
        nodata=source.nodata,
    )
