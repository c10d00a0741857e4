"""Fitting new imagery to a model: sources by name, bands by name or role."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from landloom.core.errors import InputError, listing
from landloom.core.names import key
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources.files import describe
from landloom.sources.image import Image
from landloom.workflows.inputs import as_images
from landloom.workflows.recipe import InputRecord, Opened, Recipe, file_record


def bind(recipe: Recipe, sources: Any) -> list[Opened]:
    """The model's inputs, in its own order, from these sources or else from its training files."""
    images = as_images(sources) or [_training_image(record) for record in recipe.inputs]
    names = [record.name for record in recipe.inputs]
    by_name = {image.name: image for image in images if image.name}
    unnamed = [image for image in images if not image.name]
    if len(images) == len(names) == 1:
        by_name, unnamed = {}, images
    if len(by_name) + len(unnamed) != len(names) or not by_name.keys() <= set(names):
        given = listing(image.name or "one with no name" for image in images)
        raise InputError(
            f"The model takes the sources {listing(names)}, but was given {given}. Give each as --image"
            " NAME=PATH."
        )
    if len(unnamed) > 1 and any(not name.startswith("image") for name in names if name not in by_name):
        raise InputError(
            f"The model takes the sources {listing(names)}. Say which is which: --image NAME=PATH."
        )
    return [_bind_bands(record, by_name.get(record.name) or unnamed.pop(0)) for record in recipe.inputs]


def _training_image(record: InputRecord) -> Image:
    files = record.files
    # Looking for a network share's files would contact its host.
    missing = [path for path in files.paths if path.startswith(("//", "\\\\")) or not Path(path).is_file()]
    if missing or not files.paths:
        lacking = (
            f"{listing(missing, 3)} is not a local file" if missing else "it was trained on arrays in memory"
        )
        raise InputError(
            f"The model cannot go back to its training imagery: {lacking}. Give the imagery with --image."
        )
    return Image(
        list(files.paths), record.name, files.bands, None, files.scale, files.offset, files.crs, files.nodata
    )


def _bind_bands(record: InputRecord, image: Image) -> Opened:
    if image.use:
        raise InputError("--use belongs to training. A model takes the bands that it was trained on.")
    named_by_user = bool(image.bands)
    image = _inherit(record, image)
    source = image.open()
    wanted = record.spectrum.bands
    stated, trained = [channel.stored.name for channel in source.channels], record.files.stated_names
    if not any(stated) and not any(trained) and not image.bands and len(stated) != len(trained):
        raise InputError(
            f"The model was trained on a file of {len(trained)} unnamed bands, but {source.where} has"
            f" {len(stated)}. Name its bands in order with --bands; the model takes"
            f" {listing((band.name for band in wanted), 20)}."
        )
    source = source.using(source.find_all(wanted, "The model needs"))
    if record.files.masked and not source.masks:
        note(
            f"The training imagery had a cloud mask and {source.where} has none, so any cloud in it will be"
            " classified."
        )
    return Opened(record.name, image, source, named_by_user)


def _inherit(record: InputRecord, image: Image) -> Image:
    """Files laid out like the training files are read as those were, unless the user says otherwise."""
    trained = record.files
    if not (trained.bands or trained.scale or trained.offset) and trained.nodata is None:
        return image
    found = file_record(Opened(record.name, image, replace(image, scale=None, offset=None).open()))
    same_bands = list(map(key, found.stated_names)) == list(map(key, trained.stated_names))
    inherited: dict[str, Any] = {}
    if trained.bands and same_bands and not image.bands:
        inherited["bands"] = trained.bands
    if (found.dtype, found.states_scaling) == (trained.dtype, trained.states_scaling):
        for option, values in (("scale", trained.scale), ("offset", trained.offset)):
            if values and getattr(image, option) is None and (same_bands or len(values) == 1):
                inherited[option] = values
        if trained.nodata is not None and image.nodata is None:
            inherited["nodata"] = trained.nodata
    if inherited:
        shown = (f"--{option} {','.join(map(str, as_list(value)))}" for option, value in inherited.items())
        note(f"{describe(image.path)} is read as the training imagery was: {' '.join(shown)}.")
    return replace(image, **inherited)
