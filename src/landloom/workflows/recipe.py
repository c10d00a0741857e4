"""How imagery becomes features. A model stores its recipe, so training and prediction cannot differ."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, Field
from rasterio.crs import CRS

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing, unknown
from landloom.core.grid import parse_crs
from landloom.core.interfaces import Band
from landloom.core.settings import Settings, as_list
from landloom.features import indices, table
from landloom.features.profile import Profile, Spectrum, by_band
from landloom.sources.ranges import discard_impossible, index_limit
from landloom.sources.seasons import Calendar, SeriesSettings
from landloom.sources.series import Series
from landloom.workflows.inputs import Opened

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
    dates: str | None
    season_start: str | None


class InputRecord(Settings):
    kind: Literal["image", "series"]
    name: str
    bands: tuple[BandRecord, ...] = Field(min_length=1)
    calendar: Calendar | None
    files: FileRecord
    features: dict[str, dict[str, Any]]

    @property
    def steps(self) -> int:
        return len(self.calendar.days) if self.calendar else 1

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(
            [Band(band.name, band.role) for band in self.bands],
            [band.profile for band in self.bands],
            self.steps,
        )


class Recipe(Settings):
    inputs: tuple[InputRecord, ...] = Field(min_length=1)
    """Images come before series."""
    masking: Masking
    cell_m: Annotated[float, Field(gt=0)] | None
    """None if the model was trained on a table."""
    local_positions: bool
    """`position` was a table's own x and y, which are on no map."""

    @property
    def image_bands(self) -> list[BandRecord]:
        return [band for record in self.inputs if record.steps == 1 for band in record.bands]

    def layers(self) -> list[tuple[InputRecord, slice]]:
        """Each input, with its part of all the inputs' layers."""
        ends = list(accumulate(len(record.bands) * record.steps for record in self.inputs))
        return list(zip(self.inputs, map(slice, [0, *ends], ends), strict=False))


def feature_names(features: Any) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in as_list(features)))
    table.check_names(names)
    groups = {"indices": ("neo", *indices.USUAL), "neo": indices.NEO_CHANNELS}
    return [name for name in names if not any(name in groups.get(other, ()) for other in names)]


def check_settings(
    settings: Mapping[str, Any], features: Sequence[str], method_keys: Sequence[str] = ()
) -> None:
    """Refuse unknown keys and bad values before any work."""
    features = features or table.USUAL
    general = [*Masking.model_fields, *(f"series.{name}" for name in SeriesSettings.model_fields)]
    valid = list(dict.fromkeys([*method_keys, *table.setting_keys(features), *general]))
    for key in settings:
        if key not in valid:
            raise unknown("setting", key, valid)
    table.settle(features, settings)
    Masking.parse(settings)


def draw_up(
    inputs: Sequence[Opened],
    cell_m: float | None,
    sample: Array,
    features: Sequence[str],
    settings: Mapping[str, object],
    series_only: bool = False,
) -> Recipe:
    """Fix every constant from a (layer, sample) survey, whose impossible values become NaN.

    `series_only` leaves out the default features that a method which looks at series has no use for.
    """
    records: list[InputRecord] = []
    start = 0
    for opened in inputs:
        source = opened.source
        values = by_band(sample[start : (start := start + len(source.bands) * source.steps)], source.steps)
        record = InputRecord(
            kind=opened.kind,
            name=opened.name,
            bands=tuple(
                _band_record(band, own, source.where) for band, own in zip(source.bands, values, strict=True)
            ),
            calendar=getattr(source, "calendar", None),
            files=file_record(opened),
            features={},
        )
        usual = [
            name
            for name in table.defaults(record.spectrum, cell_m)
            if table.FEATURES[name].per_step or not series_only
        ]
        # All sources are in the same place.
        chosen = table.settle(
            [name for name in features or usual if name != "position" or not records], settings
        )
        usable = table.build(chosen, record.spectrum)
        records.append(record.model_copy(update={"features": {name: chosen[name] for name in usable}}))
    for name in features:
        if not any(name in record.features or name in record.spectrum.roles for record in records):
            raise table.unavailable(name, [record.spectrum for record in records])
    if not any(record.features for record in records):
        raise InputError(f"The imagery has {listing(features)} as bands already. Use --features bands.")
    masking = Masking.parse(settings)
    if masking.shadows and not any(
        {"red", "green", "blue"} <= record.spectrum.roles.keys() for record in records if record.steps == 1
    ):
        raise InputError(
            "shadows=true needs an --image with the bands red, green and blue. Name them with --bands."
        )
    return Recipe(inputs=tuple(records), masking=masking, cell_m=cell_m, local_positions=False)


def _band_record(band: Band, values: Array, where: str) -> BandRecord:
    """From (step, sample) values. A series has dealt with impossible ones before it filled its gaps."""
    if np.isnan(values).all():
        raise InputError(
            f"Band {band.name} of {where} has no data where the others do. Leave it out with --use."
        )
    limit = index_limit(band, values) if len(values) == 1 else None
    discard_impossible(values, limit, band.name, where)
    return BandRecord(name=band.name, role=band.role, profile=Profile.of(values), limit=limit)


def file_record(opened: Opened) -> FileRecord:
    given, source = opened.given, opened.source
    layout: dict[str, Any] = {
        "stated_names": [band.name for band in source.bands],
        "dtype": "table",
        "states_scaling": False,
        "masked": False,
    }
    names = as_list(given.bands)
    if example := getattr(source, "example", None):
        stored = [
            raster.bands[index]
            for raster, index in (example.channels[used].stored.parts[0] for used in example.used)
        ]
        # A mask that was recognised by its file's name must be known in a file of another name too.
        if names or any(not mask.stored.name and mask.band.role != "alpha" for mask in example.masks):
            names = [channel.band.name for channel in example.channels]
        layout = {
            "stated_names": [channel.stored.name for channel in example.channels],
            "dtype": stored[0].dtype,
            "states_scaling": any((band.scale, band.offset) != (1, 0) for band in stored),
            "masked": any(mask.band.role != "alpha" for mask in example.masks),
        }
    period = given.period if isinstance(given, Series) else None
    return FileRecord(
        **layout,
        paths=tuple(str(Path(path).resolve()) for path in opened.paths),
        bands=tuple(names),
        scale=tuple(as_list(given.scale)),
        offset=tuple(as_list(given.offset)),
        crs=None if given.crs is None else parse_crs(given.crs),
        nodata=None if given.nodata is None else float(given.nodata),
        dates=period and f"{period[0]}/{period[1]}",
        season_start=given.start if isinstance(given, Series) else None,
    )
