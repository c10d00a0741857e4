"""A table of pixel series, scaled, masked and put on a calendar."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.interfaces import Band
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources.files import describe
from landloom.sources.imagery import bands, masks
from landloom.sources.imagery.image import per_band
from landloom.sources.imagery.image_source import rescale
from landloom.sources.imagery.ranges import discard_impossible, index_limit
from landloom.sources.raster import USUAL_FILL
from landloom.sources.tables import find_column, read_table
from landloom.sources.time import seasons
from landloom.sources.time.observations import ID_COLUMNS, Observations, read_observations
from landloom.sources.time.regular import regularise
from landloom.sources.time.seasons import Calendar, SeriesSettings
from landloom.sources.time.timed import TimedImagery

_MOST_MASK_VALUES = 8
_CHUNK_VALUES = 2**23


@dataclass(frozen=True)
class SeriesTable:
    where: str
    bands: list[Band]
    values: Array
    """(band, step, sample), NaN throughout for a sample that cannot be used."""
    attributes: pd.DataFrame
    """Each sample's id, label and coordinates, as far as it has them, under its first line's number."""
    calendar: Calendar
    scaling: tuple[float, float]
    missing_share: float

    @property
    def steps(self) -> int:
        return len(self.calendar.days)

    @property
    def ids(self) -> list[object]:
        column = find_column(self.attributes, ID_COLUMNS)
        return list(self.attributes[column] if column else range(1, len(self.attributes) + 1))

    def using(self, positions: Sequence[int]) -> "SeriesTable":
        return replace(self, bands=[self.bands[n] for n in positions], values=self.values[list(positions)])

    def adjusted(self, lines: Sequence[tuple[float, float]]) -> "SeriesTable":
        values = self.values.copy()
        rescale(values, lines)
        return replace(self, values=values)


def open_table(series: TimedImagery, calendar: Calendar | SeriesSettings, field: str | None) -> SeriesTable:
    where, table = describe(series.path), read_table(series.path)
    found = read_observations(table, field, where)
    given = as_list(series.bands)
    if given and len(given) != len(found.names):
        raise InputError(
            f"--bands gives {len(given)} names, but {where} has the bands {listing(found.names)}."
        )
    named = bands.identify(given or found.names)
    data = [position for position, band in enumerate(named) if not bands.is_mask(band)]
    if not data:
        raise InputError(f"{where} holds only a mask ({named[0].name}), and no band.")
    values = _physical(found.values, named, data, series, where)
    used = [named[position] for position in data]
    if series.use:
        chosen = bands.find_all(bands.identify(as_list(series.use)), used, "--use asks for", where)
        values, used = values[chosen], [used[position] for position in chosen]
    found = found._replace(values=values)
    if not found.dated:
        series.refuse_dates()
    elif period := series.period:
        inside = (found.times >= period[0].toordinal()) & (found.times <= period[1].toordinal())
        if not inside.any():
            raise InputError(f"{where} has no date in {series.dates}.")
        found = found._replace(
            values=values[:, inside], samples=found.samples[inside], times=found.times[inside]
        )
    calendar, days = _place(found, calendar, series.start, where)
    scaling = [
        (per_band(value, name, data, len(named))[data[0]], default)
        for value, name, default in ((series.scale, "scale", 1), (series.offset, "offset", 0))
    ]
    scale, offset = (default if value is None else value for value, default in scaling)
    return SeriesTable(
        where,
        used,
        _regular(found, days, calendar),
        found.attributes,
        calendar,
        (scale, offset),
        float(np.isnan(found.values).mean()),
    )


def _physical(stored: Array, named: list[Band], data: list[int], series: TimedImagery, where: str) -> Array:
    values = stored[data]
    (nodata,) = per_band(series.nodata, "nodata", [0], 1)
    values[np.isin(values, USUAL_FILL if nodata is None else nodata)] = np.nan
    for band, mask in zip(named, stored, strict=True):
        if band.role == "cloud" and len(np.unique(mask[~np.isnan(mask)])) > _MOST_MASK_VALUES:
            raise InputError(
                f"{where}: {band.name} looks like a percentage, not a mask. Make it 1 for cloud and 0 for"
                " clear, or remove it."
            )
        if bands.is_mask(band):
            values[:, masks.hidden(band.role, np.nan_to_num(mask), None, where) & ~np.isnan(mask)] = np.nan
    scales, offsets = (
        per_band(series.scale, "scale", data, len(named)),
        per_band(series.offset, "offset", data, len(named)),
    )
    rescale(values, [(scales[position] or 1, offsets[position] or 0) for position in data])
    for position, row in zip(data, values, strict=True):
        discard_impossible(row, index_limit(named[position], row), named[position].name, where)
    return values


def _place(
    found: Observations, calendar: Calendar | SeriesSettings, season_start: str | None, where: str
) -> tuple[Calendar, Array]:
    """Each entry's day on the calendar. Samples that share their dates are placed together."""
    order = np.lexsort([found.times, found.samples])
    entries: dict[bytes, list[Array]] = {}
    for own in np.split(order, np.flatnonzero(np.diff(found.samples[order])) + 1):
        entries.setdefault(found.times[own].tobytes(), []).append(own)
    patterns = [found.times[group[0]] for group in entries.values()]
    if isinstance(calendar, SeriesSettings):
        # Each pattern counts as often as it occurs.
        typical = [pattern for pattern, group in zip(patterns, entries.values(), strict=True) for _ in group]
        calendar = (
            seasons.natural(typical[:: len(typical) // 500 + 1], season_start, calendar, where)
            if found.dated
            else seasons.undated(len(patterns[0]), calendar)
        )
    elif found.dated != bool(calendar.start):
        note(seasons.step_by_step_note(where))
    days, problems = np.full(len(order), np.nan), []
    for pattern, group in zip(patterns, entries.values(), strict=True):
        placed, problem = seasons.place(
            pattern if found.dated else None, len(pattern), calendar, season_start
        )
        if problem:
            problems += [
                f"The sample of line {found.attributes.index[found.samples[group[0][0]]]} {problem}."
            ] * len(group)
        else:
            days[np.array(group)] = placed
    if 2 * len(problems) > sum(map(len, entries.values())):
        raise InputError(f"{where} does not fit the season. {problems[0]}")
    if problems:
        note(f"{len(problems):,} samples of {where} do not fit the season, and are not used. {problems[0]}")
    if season_start:
        note(seasons.season_note(calendar, season_start, where))
    return calendar, days


def _regular(found: Observations, days: Array, calendar: Calendar) -> Array:
    """Through the routine that cubes use, a chunk of samples at a time."""
    kept = np.flatnonzero(~np.isnan(days))
    kept = kept[np.lexsort([days[kept], found.samples[kept]])]
    samples = found.samples[kept]
    # A sample's second observation of one day needs a slot of its own.
    repeat = (
        pd.DataFrame({"sample": samples, "day": days[kept]}).groupby(["sample", "day"]).cumcount().to_numpy()
    )
    slots, slot = np.unique(days[kept] + 1j * repeat, return_inverse=True)
    count, size = len(found.attributes), max(_CHUNK_VALUES // (len(slots) * len(found.values)), 1)
    series = []
    for start in range(0, count, size):
        own = slice(*np.searchsorted(samples, [start, start + size]))
        observed = np.full((len(found.values), len(slots), min(size, count - start)), np.nan, np.float32)
        observed[:, slot[own], samples[own] - start] = found.values[:, kept[own]]
        series.append(regularise(observed, slots.real, calendar))
    return np.concatenate(series, axis=2)
