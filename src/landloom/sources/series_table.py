"""A table of pixel series: long, with a row for each sample and date, or wide, with a column for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.interfaces import Band
from landloom.core.names import key
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.sources import bands, masks, seasons
from landloom.sources.acquisitions import split_step
from landloom.sources.dates import parse_dates
from landloom.sources.fields import is_label_name
from landloom.sources.files import describe
from landloom.sources.image import per_band, rescale
from landloom.sources.ranges import discard_impossible, index_limit
from landloom.sources.raster import USUAL_FILL
from landloom.sources.regular import regularise
from landloom.sources.seasons import Calendar, SeriesSettings
from landloom.sources.series import Series
from landloom.sources.tables import find_column, numbers, read_table
from landloom.sources.vectors import coordinate_columns

ID_COLUMNS = ("sample_id", "sample", "point_id", "pixel_id", "id")
_DATE_COLUMNS = ("date", "time", "datetime", "timestamp", "acquisition_date")
_CHUNK_VALUES = 2**23


class _Observations(NamedTuple):
    """One entry for each sample and date."""

    names: list[str]
    values: Array
    """(band, entry)."""
    samples: Array
    times: Array
    """Ordinal days, or the numbers of steps."""
    dated: bool
    attributes: pd.DataFrame
    """A row for each sample."""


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


def open_table(series: Series, calendar: Calendar | SeriesSettings, field: str | None) -> SeriesTable:
    where, table = describe(series.path), read_table(series.path)
    aside = {*coordinate_columns(table), find_column(table, [field] if field else [])} | set(
        filter(is_label_name, table)
    )
    date_column = find_column(table, _DATE_COLUMNS)
    found = _wide(table, aside, where) if not date_column else _long(table, date_column, aside, where)
    given = as_list(series.bands)
    if given and len(given) != len(found.names):
        raise InputError(
            f"--bands gives {len(given)} names, but {where} has the bands {listing(found.names)}."
        )
    named = bands.identify(given or found.names)
    data = [position for position, band in enumerate(named) if not bands.is_mask(band)]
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


def _long(table: pd.DataFrame, date_column: str, aside: set[str | None], where: str) -> _Observations:
    id_column = find_column(table, ID_COLUMNS)
    identity = [id_column] if id_column else coordinate_columns(table)
    if not identity:
        raise InputError(
            f"{where} has dates, so it needs a sample_id column to tell its series apart. It has"
            f" {listing(table.columns, 30)}."
        )
    if (blank := table[[*identity, date_column]].isna().any(axis=1)).any():
        raise InputError(
            f"{where}, line {blank.idxmax()}: the {' or '.join([*identity, date_column])} is empty."
        )
    samples = table.groupby(identity, sort=False).ngroup().to_numpy()
    codes, distinct = pd.factorize(table[date_column])
    times = np.array(
        [
            date.toordinal()
            for date in parse_dates([str(text) for text in distinct], f"{where}, column {date_column}")
        ]
    )[codes]
    if np.bincount(samples).max() < 2:
        raise InputError(
            f"{where} has a single row for each {' and '.join(identity)}. A long table has one for each"
            " sample and date."
        )
    others = table.drop(columns=date_column)
    varies = others.groupby(samples).nunique().max() > 1
    for column in (column for column in others if column in aside and varies[column]):
        sample = others.groupby(samples)[column].nunique().idxmax()
        rows = others[samples == sample]
        raise InputError(
            f"{where}: the sample of line {rows.index[0]} has more than one {column}:"
            f" {listing(rows[column].dropna().unique(), 4)}. Give each series its own sample_id."
        )
    names = [
        column
        for column in others
        if column not in aside and _is_band(others[column], column, varies[column])
    ]
    if not names:
        raise InputError(
            f"{where} has no column of numbers that change from date to date. It has"
            f" {listing(table.columns, 30)}."
        )
    steady = others[[column for column in others if column not in names and not varies[column]]]
    attributes = (
        steady.groupby(samples).first().set_axis(table.index[np.unique(samples, return_index=True)[1]])
    )
    attributes.attrs = table.attrs
    return _Observations(
        names,
        np.array([numbers(table, name, where) for name in names], np.float32),
        samples,
        times,
        True,
        attributes,
    )


def _is_band(cells: pd.Series, name: str, varies: bool) -> bool:
    """Numbers that change through time, other than a row's number or a part of its date."""
    is_known = bool(bands.identify([name])[0].role or bands.number(name))
    if (
        key(name) in ("index", "fid", "objectid", "row", "year", "month", "day", "doy", "id")
        or key(name).startswith("unnamed")
        or not (varies or is_known)
    ):
        return False
    first = cells.dropna().head(50).astype(str).str.replace(",", ".")
    is_static = not varies and bands.identify([name])[0].role in ("elevation", "slope")
    return not is_static and pd.to_numeric(first, errors="coerce").notna().mean() > 0.5


def _wide(table: pd.DataFrame, aside: set[str | None], where: str) -> _Observations:
    columns: dict[str, dict[object, str]] = {}
    spelt: dict[str, str] = {}
    for column in (column for column in table if column not in aside):
        if step := split_step(column):
            columns.setdefault(spelt.setdefault(key(step[0]), step[0] or bands.unnamed(0)), {})[step[1]] = (
                column
            )
    longest = max(map(len, columns.values()), default=0)
    # A stray `field_1` or `coord_2` is not a band.
    columns = {name: steps for name, steps in columns.items() if len(steps) > max(longest // 2, 1)}
    if not columns:
        raise InputError(
            f"{where} is not a table of series. It needs sample_id, date and a column for each band, or"
            f" columns such as NDVI_01, NDVI_02. It has {listing(table.columns, 20)}."
        )
    whens = sorted(
        {when for steps in columns.values() for when in steps}, key=lambda when: (str(type(when)), when)
    )
    for name, steps in columns.items():
        if missing := [when for when in whens if when not in steps or type(when) is not type(whens[0])]:
            raise InputError(
                f"{where} has no {name} column for the step {listing(missing, 5)}. Add it, with empty cells"
                " if need be."
            )
    values = np.array(
        [[numbers(table, steps[when], where) for when in whens] for steps in columns.values()], np.float32
    )
    dated = not isinstance(whens[0], int)
    times = np.array([when.toordinal() if dated else number for number, when in enumerate(whens)])  # type: ignore[attr-defined]
    attributes = table.drop(columns=[column for steps in columns.values() for column in steps.values()])
    return _Observations(
        list(columns),
        values.reshape(len(columns), -1),
        np.tile(np.arange(len(table)), len(whens)),
        np.repeat(times, len(table)),
        dated,
        attributes,
    )


def _physical(stored: Array, named: list[Band], data: list[int], series: Series, where: str) -> Array:
    values = stored[data]
    (nodata,) = per_band(series.nodata, "nodata", [0], 1)
    values[np.isin(values, USUAL_FILL if nodata is None else nodata)] = np.nan
    for band, mask in zip(named, stored, strict=True):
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
    found: _Observations, calendar: Calendar | SeriesSettings, season_start: str | None, where: str
) -> tuple[Calendar, Array]:
    """Each entry's day on the calendar. Samples that share their dates are placed together."""
    order = np.lexsort([found.times, found.samples])
    entries: dict[bytes, list[Array]] = {}
    for own in np.split(order, np.flatnonzero(np.diff(found.samples[order])) + 1):
        entries.setdefault(found.times[own].tobytes(), []).append(own)
    patterns = [found.times[group[0]] for group in entries.values()]
    if isinstance(calendar, SeriesSettings):
        calendar = (
            seasons.natural(patterns, season_start, calendar, where)
            if found.dated
            else seasons.undated(len(patterns[0]), calendar)
        )
    elif found.dated != bool(calendar.start):
        note(
            f"Only one of the model and {where} has dates, so they are matched step by step. Make sure that"
            " they start in the same season."
        )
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
    return calendar, days


def _regular(found: _Observations, days: Array, calendar: Calendar) -> Array:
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


def looks_like_series(table: pd.DataFrame) -> bool:
    """Long, with ids that recur on other dates, or wide, with many numbered columns."""
    date, identity = find_column(table, _DATE_COLUMNS), find_column(table, ID_COLUMNS)
    if date and identity:
        return bool(table.groupby(identity)[date].nunique().median() > 2)
    return sum(split_step(column) is not None for column in table) >= 8
