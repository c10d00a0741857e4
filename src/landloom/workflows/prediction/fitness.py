"""The check, before any long work, that imagery fits a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from landloom.assessment import drift
from landloom.assessment.drift import BandShift
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.progress import note
from landloom.features.profile import REFLECTIVE_ROLES, Profile, Spectrum
from landloom.sources.imagery.image_source import ImageSource
from landloom.sources.imagery.ranges import discard_impossible
from landloom.workflows.inputs import Opened
from landloom.workflows.models.model import Model
from landloom.workflows.models.recipe import file_record
from landloom.workflows.models.records import InputRecord

MISMATCH_ACTIONS = ("refuse", "match", "allow")
_CHIPS_TO_JUDGE = 1_000
_OTHERWISE = (
    "If the imagery really is that different, --mismatch match adjusts it to the model, and --mismatch allow"
    " takes it as it is."
)


@dataclass(frozen=True)
class Drift:
    bands: list[BandShift]
    outside: float
    """The share of the map where some band is beyond anything in the training imagery."""


def check_fit(
    model: Model, inputs: Sequence[Opened], sample: Array, mismatch: str
) -> tuple[list[Opened], Drift]:
    """From a (layer, sample) survey: the inputs to predict from, and how unlike training they are."""
    covariance = np.linalg.inv(model.filler.precision) if model.filler else np.empty((0, 0))
    fitted, shifts, outside = [], [], np.zeros(sample.shape[1])
    for (record, own), opened in zip(model.manifest.recipe.layers(), inputs, strict=True):
        if record.classes or record.ontology:
            fitted.append(opened)
            continue
        values, source = sample[own].reshape(len(record.bands), -1), cast(Any, opened.source)
        if empty := [
            band.name for band, row in zip(record.bands, values, strict=True) if np.isnan(row).all()
        ]:
            raise InputError(f"{source.where} has no data at all in {listing(empty)}, which the model needs.")
        found, lines = [Profile.of(row) for row in values], None
        if mismatch == "match":
            lines = [drift.matching(*pair) for pair in zip(record.spectrum.profiles, found, strict=True)]
            note(
                f"Each band of {source.where} is stretched to the training imagery's range. That is right"
                " only if the landscapes are alike."
            )
        elif mismatch == "refuse" and record.kind == "chips":
            lines = _brought_to_chips(record, opened, found)
        if lines:
            source = source.adjusted(lines)
            values = np.array([row * gain + bias for row, (gain, bias) in zip(values, lines, strict=True)])
        # A few chips may be all sea or all desert.
        if mismatch == "refuse" and (opened.kind != "chips" or len(source) >= _CHIPS_TO_JUDGE):
            _refuse_mismatch(record, replace(opened, source=source), values, covariance[own, own])
        for band, row in zip(record.bands, values, strict=True):
            discard_impossible(row, band.limit, band.name, source.where)
            shifts.append(
                drift.shift_of(
                    f"{record.name}.{band.name}" if len(inputs) > 1 else band.name, row, band.profile
                )
            )
            outside = np.maximum(
                outside, drift.beyond(row, band.profile).reshape(record.steps, -1).mean(axis=0)
            )
        fitted.append(replace(opened, source=source))
    moved = [
        f"{shift.band} {shift.trained_median:.4g} to {shift.median:.4g}"
        for shift in shifts
        if abs(shift.shift) > 0.25
    ]
    if outside.mean() > (0.01 if moved else 0.05):
        note(
            "The imagery is unlike the training imagery, so the model's accuracy may not hold:"
            f" {outside.mean():.0%} of it is outside what the model has"
            f" seen{'; medians moved: ' + listing(moved, 6) if moved else ''}."
        )
    return fitted, Drift(shifts, float(outside.mean()))


def _brought_to_chips(record: InputRecord, opened: Opened, found: list[Profile]) -> list[tuple[float, float]]:
    """Chips seldom share an archive with the imagery to be mapped, so units and haze are bridged."""
    trained, where, files = record.spectrum, opened.source.where, file_record(opened)
    if not set(trained.roles) & set(REFLECTIVE_ROLES) or (opened.kind, files.dtype) == (
        "chips",
        record.files.dtype,
    ):
        return []
    unit = Spectrum(trained.bands, found).unit
    if files.dtype == "uint8" and not (files.scale or files.states_scaling):
        unit = 255.0
    if unit != trained.unit and not {unit, trained.unit} <= {1, 1e4}:
        note(
            f"{where} and the model's chips have no physical scale in common, so each band is stretched to"
            " the chips' range. Give --scale and --mismatch allow if you know better."
        )
        return [drift.matching(*pair) for pair in zip(trained.profiles, found, strict=True)]
    gain = trained.unit / unit
    if gain != 1:
        note(f"{where} is multiplied by {gain:g}, to the scale of the model's chips.")
    if drift.has_sentinel_offset(trained, found, unit):
        raise InputError(
            f"Nothing in {where} is darker than a reflectance of 0.09. If it is Sentinel-2 from 2022 or"
            f" later, add --offset {-0.1 * unit:g}. {_OTHERWISE}"
        )
    haze = drift.missing_haze(trained, found, gain)
    if any(haze):
        added = (f"{band.name} +{amount:.2g}" for band, amount in zip(trained.bands, haze, strict=True))
        note(
            f"{where} is clearer than the model's chips, as surface reflectance is, so their haze is added:"
            f" {listing(added)}. --mismatch allow takes it as it is."
        )
    return [(gain, amount) for amount in haze]


def _refuse_mismatch(record: InputRecord, opened: Opened, values: Array, covariance: Array) -> None:
    trained, found, source = record.spectrum, [Profile.of(row) for row in values], opened.source
    ranges = [
        f"{band.name} is {new.dark:.4g} to {new.bright:.4g} (in training {old.dark:.4g} to {old.bright:.4g})"
        for band, old, new in zip(trained.bands, trained.profiles, found, strict=True)
    ]
    problem = f"{source.where} does not fit the model: {listing(ranges, 3)}."
    scale, offset = cast(Any, source).scaling
    if factor := drift.other_scale(trained, found):
        raise InputError(
            f"{problem} The values seem to be on another scale: try --scale {scale * factor:g}. {_OTHERWISE}"
        )
    if addend := drift.other_offset(trained, found):
        raise InputError(
            f"{problem} The values seem to be offset, as Sentinel-2's are since 2022: try --offset"
            f" {offset + addend:g}. {_OTHERWISE}"
        )
    is_unnamed = isinstance(source, ImageSource) and not all(
        source.channels[used].stored.name for used in source.used
    )
    if is_unnamed and not opened.named_by_user and (order := drift.better_order(trained, values, covariance)):
        assert isinstance(source, ImageSource)
        names = [channel.band.name for channel in source.channels]
        for used, band in zip(source.used, order, strict=True):
            names[used] = trained.bands[band].name
        raise InputError(
            f"{source.where} does not name its bands, and they seem to be in another order than in training: "
            f"{','.join(names)}. Say what they are with --bands."
        )
    strays = [
        ((row < p.low) | (row > p.high)).mean() > 0.6 for row, p in zip(values, trained.profiles, strict=True)
    ]
    if np.mean(strays) > 0.5:
        raise InputError(
            f"{problem} Most of it lies outside the training range: check --scale and --offset. {_OTHERWISE}"
        )
