"""The two forms of a table of series: long, with a row for each sample and date, and wide."""

import datetime
import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.names import fold, key
from landloom.core.progress import note
from landloom.sources.classes.fields import is_label_name
from landloom.sources.imagery import bands
from landloom.sources.tables import find_column, numbers
from landloom.sources.time.dates import parse_dates
from landloom.sources.time.steps import When, in_order, split_step
from landloom.sources.vectors import coordinate_columns

ID_COLUMNS = (
    "sample_id",
    "sample",
    "point_id",
    "pixel_id",
    "plot_id",
    "parcel_id",
    "field_id",
    "site_id",
    "id",
)
DATE_COLUMNS = ("date", "time", "datetime", "timestamp", "acquisition_date")
_TRUTH = {"true": "1", "false": "0"}
_WIDE_COLUMNS = 8
_NOT_BANDS = re.compile(
    r"(.*[_"
    r" :.])?(id|index|fid|objectid|row|year|month|week|day|doy|time|time.start|time.end|millis)"
    r"|unnamed.*|cloud.*(cover|percent).*",
    re.IGNORECASE,
)


class Observations(NamedTuple):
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


def read_observations(table: pd.DataFrame, field: str | None, where: str) -> Observations:
    aside = {
        *coordinate_columns(table),
        *filter(is_label_name, table),
        find_column(table, [field] if field else []),
    }
    date_column = find_column(table, DATE_COLUMNS)
    if not date_column or _count_steps(table) >= _WIDE_COLUMNS:
        return _wide(table, aside, where)
    return _long(_one_column_a_band(table, where), date_column, aside, where)


def _one_column_a_band(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """A table with a row for each sample, date and band, as one with a row for each sample and date."""
    band, value = find_column(table, ("band", "variable", "index", "name")), find_column(table, ("value",))
    if not (band and value):
        return table
    others = [column for column in table if column not in (band, value)]
    keys = [
        column
        for column in others
        if not _NOT_BANDS.fullmatch(column) or find_column(table[[column]], (*ID_COLUMNS, *DATE_COLUMNS))
    ]
    rows = table.groupby(keys, sort=False, dropna=False).ngroup()
    if (twice := pd.DataFrame({"row": rows, "band": table[band]}).duplicated()).any():
        raise InputError(
            f"{where}, line {twice.idxmax()}: that sample has two values of {table[band][twice.idxmax()]} on"
            " one date."
        )
    spread = table[keys][~rows.duplicated()]
    for name, own in table.groupby(band, sort=False):
        spread[str(name)] = rows[spread.index].map(own[value].set_axis(rows[own.index]))
    return spread


def _count_steps(table: pd.DataFrame) -> int:
    """Columns such as NDVI_01. Bands such as band_1 and B_2 do not count."""
    return sum(key(step[0]) not in ("band", "b") for step in map(split_step, table) if step)


def _long(table: pd.DataFrame, date_column: str, aside: set[str | None], where: str) -> Observations:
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
    for column in filter(is_label_name, others):
        if others[column].dtype.kind not in "iuf":
            spelling = {fold(name): name for name in others[column].dropna().unique()[::-1]}
            others[column] = others[column].map(
                {name: spelling[fold(name)] for name in others[column].dropna().unique()}
            )
    varies = others.groupby(samples).nunique().max() > 1
    for column in (column for column in others if column in aside and varies[column]):
        sample = others.groupby(samples)[column].nunique().idxmax()
        rows = others[samples == sample]
        raise InputError(
            f"{where}: the sample of line {rows.index[0]} has more than one {column}:"
            f" {listing(rows[column].dropna().unique(), 4)}. Mend that, or give each series its own"
            " sample_id."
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
    if any(not (band.role or bands.number(band.name)) for band in bands.identify(names)):
        note(f"{where} is read as the bands {listing(names, 30)}; --use picks some.")
    steady = others[[column for column in others if column not in names and not varies[column]]]
    attributes = (
        steady.groupby(samples).first().set_axis(table.index[np.unique(samples, return_index=True)[1]])
    )
    attributes.attrs = table.attrs
    return Observations(
        names,
        np.array([_values(table, name, where) for name in names]),
        samples,
        times,
        True,
        attributes,
    )


def _values(table: pd.DataFrame, column: str, where: str) -> Array:
    first = table[column].dropna().head(1).astype(str).str.lower()
    if first.isin(_TRUTH).any():
        table = table[[column]].apply(lambda cells: cells.astype("string").str.lower().replace(_TRUTH))
    values = numbers(table, column, where)
    return np.where(np.abs(values) < 1e30, values, np.nan).astype(np.float32)


def _is_band(cells: pd.Series, name: str, varies: bool) -> bool:
    """Numbers that change through time, other than a row's number or a part of its date."""
    is_known = bool(bands.identify([name])[0].role or bands.number(name))
    if _NOT_BANDS.fullmatch(name) or not (varies or is_known):
        return False
    first = cells.dropna().head(50).astype(str).str.replace(",", ".").str.lower().replace(_TRUTH)
    is_static = not varies and bands.identify([name])[0].role in ("elevation", "slope")
    return not is_static and pd.to_numeric(first, errors="coerce").notna().mean() > 0.5


def _wide(table: pd.DataFrame, aside: set[str | None], where: str) -> Observations:
    found: dict[str, dict[When, str]] = {}
    spelt: dict[str, str] = {}
    for column in (column for column in table if column not in aside):
        if step := split_step(column):
            steps = found.setdefault(spelt.setdefault(key(step[0]), step[0] or bands.unnamed(0)), {})
            if steps.setdefault(step[1], column) != column:
                raise InputError(f"{where}: the columns {steps[step[1]]} and {column} are the same step.")
    longest = max(map(len, found.values()), default=0)
    # A stray `field_1` or `coord_2` is not a band.
    columns = {name: steps for name, steps in found.items() if len(steps) > min(max(longest // 2, 1), 3)}
    taken = {column for steps in columns.values() for column in steps.values()}
    if odd := [
        column
        for column in table
        if column not in taken
        and any(re.fullmatch(rf"{re.escape(key(name))}\d*", key(column)) for name in columns)
    ]:
        raise InputError(
            f"{where}: the columns {listing(odd, 5)} do not follow the others' pattern. Name them all like"
            " NDVI_01 or NDVI_2024-01-31."
        )
    if not columns:
        raise InputError(
            f"{where} is not a table of series. It needs sample_id, date and a column for each band, or"
            f" columns such as NDVI_01 or NDVI_2024-01-31. It has {listing(table.columns, 20)}."
        )
    whens = in_order(list(dict.fromkeys(when for steps in columns.values() for when in steps)))
    for name, steps in columns.items():
        if missing := [when for when in whens if when not in steps or type(when) is not type(whens[0])]:
            raise InputError(
                f"{where} has no {name} column for the step {listing(missing, 5)}. Add it, with empty cells"
                " if need be."
            )
    values = np.array(
        [[_values(table, steps[when], where) for when in whens] for steps in columns.values()], np.float32
    )
    dated = not isinstance(whens[0], int)
    times = np.array(
        [when.toordinal() if isinstance(when, datetime.date) else n for n, when in enumerate(whens)]
    )
    attributes = table.drop(columns=list(taken))
    return Observations(
        list(columns),
        values.reshape(len(columns), -1),
        np.tile(np.arange(len(table)), len(whens)),
        np.repeat(times, len(table)),
        dated,
        attributes,
    )


def looks_like_series(table: pd.DataFrame) -> bool:
    """Long, with ids that recur on other dates, or wide, with many numbered columns."""
    date, identity = find_column(table, DATE_COLUMNS), find_column(table, ID_COLUMNS)
    if date and identity:
        return (
            bool(table.groupby(identity)[date].nunique().median() > 2) or _count_steps(table) >= _WIDE_COLUMNS
        )
    return _count_steps(table) >= _WIDE_COLUMNS
