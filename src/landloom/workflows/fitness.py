"""The check, before any long work, that imagery fits a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from landloom.assessment import drift
from landloom.assessment.drift import BandShift
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.progress import note
from landloom.features.profile import Profile
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.image import ImageSource
from landloom.workflows.model import Model
from landloom.workflows.recipe import InputRecord, Opened, discard_impossible
from landloom.workflows.survey import survey

MISMATCH_ACTIONS = ("refuse", "match", "allow")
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
    model: Model, inputs: Sequence[Opened], area: Area, mismatch: str, engine: Engine
) -> tuple[list[ImageSource], Drift]:
    """The sources to predict from, and how far they are from the training imagery."""
    sample = survey([opened.source for opened in inputs], area, engine)
    covariance = np.linalg.inv(model.filler.precision)
    sources, shifts, start = [], [], 0
    outside = np.zeros(sample.shape[1], bool)
    for record, opened in zip(model.manifest.recipe.inputs, inputs, strict=True):
        own = slice(start, start := start + len(record.bands))
        values, source = sample[own], opened.source
        if empty := [
            band.name for band, row in zip(record.bands, values, strict=True) if np.isnan(row).all()
        ]:
            raise InputError(f"{source.where} has no data at all in {listing(empty)}, which the model needs.")
        if mismatch == "refuse":
            _refuse_mismatch(record, opened, values, covariance[own, own])
        elif mismatch == "match":
            lines = [
                drift.matching(band.profile, Profile.of(row))
                for band, row in zip(record.bands, values, strict=True)
            ]
            source = replace(source, adjustment=tuple(lines))
            values = np.array([row * gain + bias for row, (gain, bias) in zip(values, lines, strict=True)])
            note(
                f"Each band of {source.where} is stretched to the training imagery's range. That is right"
                " only if the landscapes are alike."
            )
        for band, row in zip(record.bands, values, strict=True):
            discard_impossible(row, band.limit, band.name, source.where)
            shifts.append(
                drift.shift_of(
                    f"{record.name}.{band.name}" if len(inputs) > 1 else band.name, row, band.profile
                )
            )
            outside |= drift.beyond(row, band.profile)
        sources.append(source)
    moved = [
        f"{shift.band} {shift.trained_median:.4g} to {shift.median:.4g}"
        for shift in shifts
        if abs(shift.shift) > 0.25
    ]
    if moved or outside.mean() > 0.05:
        note(
            "The imagery is unlike the training imagery, so the model's accuracy may not hold:"
            f" {outside.mean():.0%} of it is outside what the model has"
            f" seen{'; medians moved: ' + listing(moved, 6) if moved else ''}."
        )
    return sources, Drift(shifts, float(outside.mean()))


def _refuse_mismatch(record: InputRecord, opened: Opened, values: Array, covariance: Array) -> None:
    trained, found, source = record.spectrum, [Profile.of(row) for row in values], opened.source
    ranges = [
        f"{band.name} is {new.dark:.4g} to {new.bright:.4g} (in training {old.dark:.4g} to {old.bright:.4g})"
        for band, old, new in zip(trained.bands, trained.profiles, found, strict=True)
    ]
    problem = f"{source.where} does not fit the model: {listing(ranges, 3)}."
    scale, offset = source.scaling
    if factor := drift.other_scale(trained, found):
        raise InputError(
            f"{problem} The values seem to be on another scale: try --scale {scale * factor:g}. {_OTHERWISE}"
        )
    if addend := drift.other_offset(trained, found):
        raise InputError(
            f"{problem} The values seem to be offset, as Sentinel-2's are since 2022: try --offset"
            f" {offset + addend:g}. {_OTHERWISE}"
        )
    order_is_assumed = not opened.named_by_user and not all(
        source.channels[used].stored.name for used in source.used
    )
    if order_is_assumed and (order := drift.better_order(trained, values, covariance)):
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
