"""Fitting new imagery to a model: sources by name, bands by name or role."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from landloom.core.errors import InputError, listing
from landloom.core.names import key
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.mapping.tiles import Engine
from landloom.sources.classes.maps import Map
from landloom.sources.files import describe, is_local
from landloom.sources.imagery.bands import find_all
from landloom.sources.imagery.image import READERS, Image
from landloom.sources.osm.source import Osm, OsmSource
from landloom.sources.pictures.chips import Chips
from landloom.sources.time.series import Series
from landloom.workflows.inputs import (
    FromModel,
    Kind,
    Opened,
    Source,
    alone_or_gridded,
    as_sources,
    kind_of,
    open_model,
    radius_of,
    together,
)
from landloom.workflows.models.model import Model
from landloom.workflows.models.recipe import file_record
from landloom.workflows.models.records import ChipRecord, InputRecord

_ALIKE = 0.75
Pictured = Image | Series | Chips


def fits(record: InputRecord, kind: Kind) -> bool:
    """A chip model also takes a scene."""
    return kind == record.kind or (record.kind, kind) == ("chips", "image")


def bind(
    model: Model, sources: Any, engine: Engine, device: str, mismatch: str, area: Any = None
) -> list[Opened]:
    """The model's inputs, in its own order, from these sources or else from its training files."""
    given, wanted = as_sources(sources) or training_sources(model), model.manifest.recipe.given_inputs
    takes = listing(f"--{record.kind} {record.name}=PATH" for record in wanted)
    if len(given) != len(wanted) or not all(map(fits, wanted, map(kind_of, given))):
        raise InputError(
            f"The model takes {takes}{' or --image PATH' * (wanted[0].kind == 'chips')}, but was given"
            f" {listing(f'--{kind_of(one)} {describe(one.path)}' for one in given)}."
        )
    bound = []
    for kind in dict.fromkeys(record.kind for record in wanted):
        records = [record for record in wanted if record.kind == kind]
        own = [one for one in given if fits(records[0], kind_of(one))]
        by_name = {one.name: one for one in own if one.name and len(own) > 1}
        unnamed = [one for one in own if not one.name or len(own) == 1]
        left = [record.name for record in records if record.name not in by_name]
        if len(left) != len(unnamed) or (len(left) > 1 and not all(name.startswith(kind) for name in left)):
            raise InputError(f"The model takes {takes}. Give each source its name.")
        for record in records:
            one = by_name.get(record.name) or unnamed.pop(0)
            if isinstance(one, Map):
                assert record.classes is not None
                one = one if one.nodata is not None else replace(one, nodata=record.files.ignored)
                bound.append(Opened(record.name, one, one.open(engine, record.classes.legend)))
            elif isinstance(one, Osm):
                source = one.open(record.ontology, None, radius_of(record.features), area is not None)
                _note_other_mapping(record, source)
                bound.append(Opened(record.name, one, source))
            else:
                bound.append(
                    _bind_bands(record, cast(Pictured, one).searched_within(area), model.manifest.recipe.chip)
                )
    earlier = zip(model.manifest.recipe.inputs[len(wanted) :], model.earlier, strict=True)
    beside = alone_or_gridded(bound, len(model.earlier))
    return together(
        [
            *bound,
            *(
                open_model(record.name, FromModel(one), beside, engine, device, mismatch)
                for record, one in earlier
            ),
        ]
    )


def _note_other_mapping(record: InputRecord, source: OsmSource) -> None:
    """Regions differ in what their mappers record, and a model takes silence for absence."""
    trained, found = (
        np.array([entry.count for entry in own], float) for own in (record.ontology, source.classes)
    )
    if (shared := np.minimum(trained / trained.sum(), found / found.sum()).sum()) < _ALIKE:
        note(
            f"The mix of objects in {source.where} is only {shared:.0%} like that of the training extract, so"
            " the model's accuracy may not hold."
        )


def training_sources(model: Model) -> list[Source]:
    return [_training_source(record) for record in model.manifest.recipe.given_inputs]


def _training_source(record: InputRecord) -> Source:
    files = record.files
    missing = [path for path in files.paths if not is_local(path)]
    if missing or not files.paths:
        lacking = (
            f"{listing(missing, 3)} is not a local file"
            if missing
            else "it was trained on data in memory, on a server or from a search"
        )
        raise InputError(
            f"The model cannot go back to its training imagery: {lacking}. Give the imagery with"
            f" --{record.kind}."
        )
    if record.classes:
        return files.as_map(record.name, record.classes.legend)
    if record.ontology:
        return Osm(files.path, record.name, crs=files.crs)
    options = files.path, record.name, files.bands, None, files.scale, files.offset, files.crs, files.nodata
    if record.calendar:
        return Series(*options, files.dates, files.season_start)
    return Chips(*options) if record.kind == "chips" else Image(*options, files.dates)


def _open(record: InputRecord, given: Pictured, chip: ChipRecord | None) -> Opened:
    if isinstance(given, Chips):
        return Opened(record.name, given, given.open(chip.size if chip else None))
    return Opened(
        record.name, given, given.open(record.calendar) if isinstance(given, Series) else given.open()
    )


def _bind_bands(record: InputRecord, given: Pictured, chip: ChipRecord | None) -> Opened:
    if given.use:
        raise InputError("--use belongs to training. A model takes the bands that it was trained on.")
    if type(given) is Image:
        if record.files.reader not in READERS:
            raise InputError(
                f"The model reads {record.name} with '{record.files.reader}', which is not among the readers"
                " here."
            )
        given = READERS[record.files.reader](**vars(given))
    opened = _open(record, _inherit(record, given, chip), chip)
    source, found, trained, wanted = opened.source, file_record(opened), record.files, record.spectrum.bands
    if not any((*found.stated_names, *trained.stated_names, *found.bands)) and len(found.stated_names) != len(
        trained.stated_names
    ):
        raise InputError(
            f"The model was trained on {len(trained.stated_names)} unnamed bands, but {source.where} has"
            f" {len(found.stated_names)}. Name its bands in order with --bands; the model takes"
            f" {listing((band.name for band in wanted), 20)}."
        )
    positions = find_all(wanted, source.bands, "The model needs", source.where)
    if trained.masked and not found.masked and opened.has_grid:
        note(
            f"The training imagery had a cloud mask and {source.where} has none, so any cloud in it will be"
            " classified."
        )
    return replace(opened, source=cast(Any, source).using(positions), named_by_user=bool(given.bands))


def _inherit(record: InputRecord, given: Pictured, chip: ChipRecord | None) -> Pictured:
    """Files laid out like the training files are read as those were, unless the user says otherwise."""
    trained = record.files
    if not (trained.bands or trained.scale or trained.offset) and trained.nodata is None:
        return given
    found = file_record(_open(record, replace(given, scale=None, offset=None), chip))
    same_bands = list(map(key, found.stated_names)) == list(map(key, trained.stated_names))
    inherited: dict[str, Any] = {}
    if trained.bands and same_bands and not given.bands:
        inherited["bands"] = trained.bands
    # An 8-bit scene has a stretch of its own, whatever that of the chips was.
    is_photograph = kind_of(given) != record.kind and found.dtype == "uint8"
    if (found.dtype, found.states_scaling) == (trained.dtype, trained.states_scaling) and not is_photograph:
        for option, values in (("scale", trained.scale), ("offset", trained.offset)):
            if values and getattr(given, option) is None and (same_bands or len(values) == 1):
                inherited[option] = values
        if trained.nodata is not None and given.nodata is None:
            inherited["nodata"] = trained.nodata
    if inherited and not (isinstance(given, Chips) and found.dtype == "uint8"):
        shown = (f"--{option} {','.join(map(str, as_list(value)))}" for option, value in inherited.items())
        note(f"{describe(given.path)} is read as the training imagery was: {' '.join(shown)}.")
    return replace(given, **inherited)
