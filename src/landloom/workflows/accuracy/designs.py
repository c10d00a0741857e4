"""The design of a probability sample: which stratum each point is in, and how large the strata are."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from landloom.assessment.estimates import Design, Sampling
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.names import fold
from landloom.core.progress import note
from landloom.sources.files import describe
from landloom.sources.tables import find_column, need_column, numbers, read_table

_AREA_COLUMNS = {
    "area_ha": 1.0,
    "ha": 1.0,
    "hectares": 1.0,
    "stratum_ha": 1.0,
    "area_km2": 100.0,
    "km2": 100.0,
    "area_m2": 1e-4,
}
_CELL_COLUMNS = ("pixels", "cells", "count", "pixel_count", "stratum_px", "size")
STRATUM_COLUMNS = ("stratum", "strata", "stratum_id")


class Stratum(NamedTuple):
    aliases: tuple[str, ...]
    """How a point may name it: by name or by code."""
    hectares: float | None
    cells: float | None


def stratum_key(value: Any) -> str:
    return fold(value).removesuffix(".0")


def carries_design(table: pd.DataFrame, sampling: Sampling, where: str) -> bool:
    """Whether the file is a probability sample from `landloom sample`. Its own word overrules the user's."""
    kind = _stated_kind(table, where)
    if kind and (sampling.strata is not None or sampling.design not in (None, kind)):
        raise InputError(
            f"{where} was drawn by `landloom sample` as '{kind}', and cannot be taken for anything else."
            " Leave out --design and --strata."
        )
    if kind == "uncertain":
        note(
            f"{where} holds places chosen for being doubtful, so these figures are far below the map's"
            " accuracy."
        )
    return kind in ("stratified", "random")


def note_unlabelled(count: int) -> None:
    if count:
        note(
            f"{count:,} points of the sample have no label. The estimates hold only if those were not skipped"
            " for being hard."
        )


def _stated_kind(table: pd.DataFrame, where: str) -> str | None:
    column = find_column(table, ["design"])
    kinds = {fold(kind) for kind in table[column].dropna()} if column else set()
    if not kinds & {"stratified", "random", "uncertain"}:
        return None
    if len(kinds) > 1 or table[column].isna().any():
        raise InputError(
            f"{where} mixes points of the design {listing(sorted(kinds))} with others. Points that were added"
            " by hand or from another sample would bias the estimates: assess them separately."
        )
    return kinds.pop()


def carried_strata(table: pd.DataFrame, where: str) -> list[Stratum]:
    """The strata that the points of `landloom sample` carry in their own columns."""
    columns = [
        need_column(table, [name], where) for name in ("stratum", "stratum_ha", "stratum_px", "total_ha")
    ]
    hectares, cells, totals = (
        numbers(table, column, where, whole=column == columns[2]) for column in columns[1:]
    )
    keys = table[columns[0]].map(stratum_key).to_numpy()
    rows = pd.DataFrame({"key": keys, "hectares": hectares, "cells": cells}).drop_duplicates()
    if rows["key"].duplicated().any() or rows.isna().any(axis=None):
        raise InputError(
            f"{where}: the columns stratum_ha and stratum_px differ within a stratum. Were two samples"
            " joined, or cells edited?"
        )
    if not np.allclose(totals, rows["hectares"].sum(), rtol=1e-5):
        raise InputError(
            f"{where}: its strata add up to {rows['hectares'].sum():,.1f} ha, but the sample was drawn from"
            f" {totals[0]:,.1f} ha. A whole stratum has been deleted; its points are needed."
        )
    return [Stratum((key,), area, count) for key, area, count in rows.itertuples(index=False)]


def listed_strata(source: Any, cell_ha: float | None) -> list[Stratum]:
    """From a table with a row for each stratum, and its size in hectares or cells."""
    table, where = read_table(source), describe(source)
    names = [
        column
        for name in (*STRATUM_COLUMNS, "name", "class", "code")
        if (column := find_column(table, [name])) and table[column].notna().any()
    ]
    names = names or [need_column(table, STRATUM_COLUMNS, where)]
    table = table[~table[names].map(fold).isin(["total", "sum"]).any(axis=1)]
    if (blank := table[names].isna().all(axis=1)).any():
        raise InputError(f"{where}, line {blank.idxmax()}: the stratum has no name.")
    hectares = cells = None
    if column := find_column(table, _CELL_COLUMNS):
        cells = numbers(table, column, where, whole=True)
        hectares = cells * cell_ha if cell_ha else None
    for name, factor in _AREA_COLUMNS.items():
        if column := find_column(table, [name]):
            hectares = numbers(table, column, where, large=True) * factor
    sizes = hectares if hectares is not None else cells
    if sizes is None:
        raise InputError(
            f"{where} needs each stratum's size, in a column named area_ha or pixels. It has"
            f" {listing(table.columns)}."
        )
    if not (sizes >= 0).all() or not sizes.any():
        raise InputError(f"{where}, line {table.index[np.argmin(sizes >= 0)]}: the stratum has no size.")
    return [
        Stratum(
            tuple(map(stratum_key, table[names].iloc[n].dropna())),
            *(None if known is None else known[n] for known in (hectares, cells)),
        )
        for n in np.flatnonzero(sizes)
    ]


def join(keys: Any, strata: list[Stratum], where: str) -> Design:
    """Tie each point to its stratum by name or code, never by position."""
    keys = [stratum_key(key) for key in keys]
    # All points go by one kind of name: the first that knows them all.
    kinds = [
        {stratum.aliases[min(n, len(stratum.aliases) - 1)]: number for number, stratum in enumerate(strata)}
        for n in range(max(len(s.aliases) for s in strata))
    ]
    numbered = max(kinds, key=lambda kind: len(kind.keys() & set(keys)))
    names = [stratum.aliases[0] for stratum in strata]
    if len(set(names)) < len(names):
        raise InputError(f"The strata of {where} list one twice: {listing(names)}.")
    if strange := sorted(set(keys) - numbered.keys()):
        raise InputError(
            f"{where} has points in the strata {listing(strange)}, but sizes are known only for"
            f" {listing(names)}."
        )
    stratum: Array = np.array([numbered[key] for key in keys])
    counts = np.bincount(stratum, minlength=len(strata))
    if thin := [
        f"{name} ({count})"
        for name, count, entry in zip(names, counts, strata, strict=True)
        if count < min(2, entry.cells or 2)
    ]:
        raise InputError(
            f"{where} has too few labelled points in the strata {listing(thin)}. An estimate needs at least"
            " two in each."
        )
    hectares, cells = (
        None if strata[0][field] is None else np.array([entry[field] for entry in strata], float)
        for field in (1, 2)
    )
    sizes = hectares if hectares is not None else cells
    assert sizes is not None
    return Design(stratum, sizes, cells, None if hectares is None else float(hectares.sum()))
