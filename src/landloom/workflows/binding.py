"""Fitting new imagery to a model: sources by name, bands by name or role."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from landloom.core.errors import InputError, listing
from landloom.core.names import key
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources.bands import find_all
from landloom.sources.files import describe
from landloom.sources.image import Image
from landloom.sources.series import Series
from landloom.workflows.inputs import Opened, as_sources, kind_of, together
from landloom.workflows.recipe import InputRecord, Recipe, file_record


def bind(recipe: Recipe, sources: Any) -> list[Opened]:
    """The model's inputs, in its own order, from these sources or else from its training files."""
    given = as_sources(sources) or [_training_source(record) for record in recipe.inputs]
    takes = listing(f"--{record.kind} {record.name}=PATH" for record in recipe.inputs)
    if sorted(map(kind_of, given)) != sorted(record.kind for record in recipe.inputs):
        raise InputError(
            f"The model takes {takes}, but was given"
            f" {listing(f'--{kind_of(one)} {describe(one.path)}' for one in given)}."
        )
    bound = []
    for kind in ("image", "series"):
        records, own = (
            [record for record in recipe.inputs if record.kind == kind],
            [one for one in given if kind_of(one) == kind],
        )
        by_name = {one.name: one for one in own if one.name and len(own) > 1}
        unnamed = [one for one in own if not one.name or len(own) == 1]
        left = [record.name for record in records if record.name not in by_name]
        if len(left) != len(unnamed) or (len(left) > 1 and not all(name.startswith(kind) for name in left)):
            raise InputError(f"The model takes {takes}. Give each source its name.")
        bound += [_bind_bands(record, by_name.get(record.name) or unnamed.pop(0)) for record in records]
    return together(bound)


def _training_source(record: InputRecord) -> Image | Series:
    files = record.files
    # Looking for a network share's files would contact its host.
    missing = [path for path in files.paths if path.startswith(("//", "\\\\")) or not Path(path).exists()]
    if missing or not files.paths:
        lacking = (
            f"{listing(missing, 3)} is not a local file" if missing else "it was trained on arrays in memory"
        )
        raise InputError(
            f"The model cannot go back to its training imagery: {lacking}. Give the imagery with"
            f" --{record.kind}."
        )
    path = list(files.paths) if len(files.paths) > 1 else files.paths[0]
    options = path, record.name, files.bands, None, files.scale, files.offset, files.crs, files.nodata
    return Series(*options, files.dates, files.season_start) if record.calendar else Image(*options)


def _open(record: InputRecord, given: Image | Series) -> Opened:
    return Opened(
        record.name, given, given.open(record.calendar) if isinstance(given, Series) else given.open()
    )


def _bind_bands(record: InputRecord, given: Image | Series) -> Opened:
    if given.use:
        raise InputError("--use belongs to training. A model takes the bands that it was trained on.")
    opened = _open(record, _inherit(record, given))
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
    if trained.masked and not found.masked and not opened.is_table:
        note(
            f"The training imagery had a cloud mask and {source.where} has none, so any cloud in it will be"
            " classified."
        )
    return replace(opened, source=source.using(positions), named_by_user=bool(given.bands))


def _inherit(record: InputRecord, given: Image | Series) -> Image | Series:
    """Files laid out like the training files are read as those were, unless the user says otherwise."""
    trained = record.files
    if not (trained.bands or trained.scale or trained.offset) and trained.nodata is None:
        return given
    found = file_record(_open(record, replace(given, scale=None, offset=None)))
    same_bands = list(map(key, found.stated_names)) == list(map(key, trained.stated_names))
    inherited: dict[str, Any] = {}
    if trained.bands and same_bands and not given.bands:
        inherited["bands"] = trained.bands
    if (found.dtype, found.states_scaling) == (trained.dtype, trained.states_scaling):
        for option, values in (("scale", trained.scale), ("offset", trained.offset)):
            if values and getattr(given, option) is None and (same_bands or len(values) == 1):
                inherited[option] = values
        if trained.nodata is not None and given.nodata is None:
            inherited["nodata"] = trained.nodata
    if inherited:
        shown = (f"--{option} {','.join(map(str, as_list(value)))}" for option, value in inherited.items())
        note(f"{describe(given.path)} is read as the training imagery was: {' '.join(shown)}.")
    return replace(given, **inherited)
