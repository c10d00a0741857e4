"""How sources become features: drawing up the recipe that a model stores."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing, unknown
from landloom.core.grid import parse_crs
from landloom.core.interfaces import Band, View
from landloom.core.settings import as_list
from landloom.features import indices, table
from landloom.features.objects.cover import RADII_IN_CELLS
from landloom.features.profile import Profile, by_band
from landloom.sources.imagery.image import READERS, Imagery
from landloom.sources.imagery.ranges import discard_impossible, index_limit
from landloom.sources.osm.source import OsmSource
from landloom.sources.pictures.chips import ChipSet
from landloom.sources.raster import is_remote
from landloom.sources.time.seasons import SeriesSettings
from landloom.sources.time.series import Series
from landloom.workflows.inputs import Opened
from landloom.workflows.models.records import (
    BandRecord,
    FileRecord,
    InputRecord,
    LegendRecord,
    Masking,
    Recipe,
)


def feature_names(features: Any) -> list[str]:
    names = list(dict.fromkeys(name.lower() for name in as_list(features)))
    table.check_names(names)
    groups = {"indices": ("neo", *indices.USUAL), "neo": indices.NEO_CHANNELS}
    return [name for name in names if not any(name in groups.get(other, ()) for other in names)]


def check_settings(
    settings: Mapping[str, Any], features: Sequence[str], method_keys: Sequence[str] = ()
) -> None:
    """Refuse unknown keys and bad values before any work."""
    for_objects = {table.FEATURES[name].needs == "osm" for name in features}
    kept = [name for name in table.USUAL if (table.FEATURES[name].needs == "osm") not in for_objects]
    features = [*features, *["fractions"] * ("context" in features), *kept]
    general = [
        *Masking.model_fields,
        "ontology.level",
        *(f"series.{name}" for name in SeriesSettings.model_fields),
    ]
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
    view: View = "pixel",
) -> Recipe:
    """Fix every constant from a (layer, sample) survey, whose impossible values become NaN."""
    records: list[InputRecord] = []
    start = 0
    if cell_m:
        settings = {"cover.radii": [float(f"{cell_m * cells:.2g}") for cells in RADII_IN_CELLS], **settings}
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
            ontology=tuple(source.classes) if isinstance(source, OsmSource) else (),
            classes=LegendRecord.fields_of(source.legend) if hasattr(source, "legend") else None,  # type: ignore[arg-type]
        )
        names = table.for_source(features, record.spectrum, cell_m, view)
        # All sources are in the same place.
        chosen = table.settle([name for name in names if name != "position" or not records], settings)
        usable = table.build(chosen, record.spectrum)
        records.append(record.model_copy(update={"features": {name: chosen[name] for name in usable}}))
    for name in features:
        given = (name, "fractions") if name == "context" else (name,)
        if not any(record.features.keys() & given or name in record.spectrum.roles for record in records):
            raise table.unavailable(name, [record.spectrum for record in records])
    if not any(record.features for record in records):
        raise InputError(f"The imagery has {listing(features)} as bands already. Use --features bands.")
    masking = Masking.parse(settings)
    if masking.shadows and not any(
        {"red", "green", "blue"} <= record.spectrum.roles.keys() for record in records if record.is_image
    ):
        raise InputError(
            "shadows=true needs an --image with the bands red, green and blue. Name them with --bands."
        )
    return Recipe(
        inputs=tuple(records), masking=masking, cell_m=cell_m, local_positions=False, sparse=view == "objects"
    )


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
    # What a search finds depends on more than its address, so it is not repeated unasked.
    is_searched = isinstance(given, Imagery) and (
        given.max_cloud is not None or any(is_remote(r.path) for r in getattr(source, "rasters", ()))
    )
    place: dict[str, Any] = {
        "paths": [
            str(Path(path).expanduser().resolve())
            for path in opened.paths
            if opened.kind != "model" and not is_searched
        ],
        "crs": None if given.crs is None else parse_crs(given.crs),
    }
    if not isinstance(given, Imagery):
        ignored = [str(code) for code in as_list(getattr(given, "nodata", None))]
        return FileRecord.model_validate(
            {**place, "dtype": "classes", "ignored": ignored, "field": getattr(given, "field", None)}
        )
    layout: dict[str, Any] = {"stated_names": [band.name for band in source.bands], "dtype": "table"}
    names = as_list(given.bands)
    if isinstance(source, ChipSet):
        layout = {
            "stated_names": source.usual.names,
            "dtype": source.usual.stored.dtype.name,
            "states_scaling": any(line != (1, 0) for line in source.usual.scaling),
        }
        names = [band.name for band in source.named] if source.is_eurosat else names
    elif example := getattr(source, "example", None):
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
    period = given.period
    return FileRecord(
        **layout,
        **place,
        reader=next(
            (name for name, kind in READERS.items() if type(given) is kind),
            "image" if opened.kind != "image" else "unlisted",
        ),
        bands=tuple(names),
        scale=tuple(as_list(given.scale)),
        offset=tuple(as_list(given.offset)),
        nodata=None if given.nodata is None else float(given.nodata),
        dates=period and f"{period[0]}/{period[1]}",
        season_start=given.start if isinstance(given, Series) else None,
    )
