"""The two forms of a table of series: long, with a row for each sample and date, and wide."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.names import key
from landloom.sources import bands
from landloom.sources.acquisitions import split_step
from landloom.sources.dates import parse_dates
from landloom.sources.fields import is_label_name
from landloom.sources.tables import find_column, numbers
from landloom.sources.vectors import coordinate_columns

ID_COLUMNS = ("sample_id", "sample", "point_id", "pixel_id", "id")
_DATE_COLUMNS = ("date", "time", "datetime", "timestamp", "acquisition_date")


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
    date_column = find_column(table, _DATE_COLUMNS)
    return _long(table, date_column, aside, where) if date_column else _wide(table, aside, where)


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
    return Observations(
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


def _wide(table: pd.DataFrame, aside: set[str | None], where: str) -> Observations:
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
    date, identity = find_column(table, _DATE_COLUMNS), find_column(table, ID_COLUMNS)
    if date and identity:
        return bool(table.groupby(identity)[date].nunique().median() > 2)
    return sum(split_step(column) is not None for column in table) >= 8
