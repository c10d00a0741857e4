"""From a table's columns to classes: which column holds the labels, and which one pairs with it."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.legend import NO_CLASS, LandClass, Legend
from landloom.core.names import fold, key, tidy
from landloom.core.progress import note
from landloom.sources.tables import find_column

_LABEL_NAME = re.compile(
    r"(reference|ref|label|class|classe|klasse|clase|category|landcover|landuse|lulc|lc)(name|id|code)?"
)
_NEVER_LABELS = re.compile(
    r"fid|ogcfid|objectid|sampleid|index|unnamed\d*|stratum.*|design|totalha|colou?r|.*date|year|area.*|shape.*"
)
_NEARLY = 0.8
"""Two columns that agree on this share of the rows were meant to be a code and its name."""


def read_classes(
    table: pd.DataFrame, field: str | None, ignore: Collection[Any], where: str
) -> tuple[Legend, Array]:
    """The legend that a table implies, and each row's position in it."""
    chosen = field and (field if field in table else find_column(table, [field]))
    if field and not chosen:
        raise InputError(f"{where} has no column '{field}'. It has {listing(table.columns, 30)}.")
    columns = {
        name: cells
        for name in table
        if (name == chosen or not _NEVER_LABELS.fullmatch(key(name)))
        and (cells := _cells(table[name], name == chosen)) is not None
    }
    chosen = chosen or _only_fit(columns, table, where)
    if chosen not in columns:
        examples = listing(table[chosen].dropna().unique()[:5]) or "nothing"
        raise InputError(f"{where}: column {chosen} holds {examples}. Classes are text or whole numbers.")
    cells = columns[chosen]
    limits.check(
        f"Classes in column {chosen} of {where}", cells.nunique(), limits.CLASSES, "Is it the right --field?"
    )
    partner = _partner(chosen, columns, where, refuse=field is None)
    classes, keys, own_codes = _classes(cells, columns[partner] if partner else None)
    ignored = {fold(value) for value in ignore}
    legend = Legend.of(
        (c for c in classes if not {str(c.code) if own_codes else None, fold(c.name) or None} & ignored),
        own_codes,
    )
    if len(blank := table.index[~keys.isin([entry.code for entry in classes])]):
        note(
            f"{where}: {len(blank)} rows with no class in column {chosen} are left out: {listing(blank, 6)}."
        )
    return legend, keys.map(legend.by_code).fillna(NO_CLASS).to_numpy(np.int32)


def holds_codes(table: pd.DataFrame, field: str | None) -> bool:
    column = find_column(table, [field] if field else [])
    return column is not None and (cells := _cells(table[column])) is not None and not _is_text(cells)


def is_label_name(column: str) -> bool:
    return _LABEL_NAME.fullmatch(key(column)) is not None


def _cells(column: pd.Series, chosen: bool = False) -> pd.Series | None:
    """A column as whole numbers or as text with one spelling for each name, if it is either."""
    filled = column.dropna()
    if (
        not len(filled)
        or column.dtype.kind in "mM"
        or isinstance(filled.iloc[0], list | dict | np.ndarray | bytes)
    ):
        return None
    codes, distinct = pd.factorize(column)
    text = pd.Series([tidy(value) for value in distinct], dtype=object).replace("", None)
    if not text.count():
        return None
    numeric = pd.to_numeric(text.str.replace(",", "."), errors="coerce")
    are_numbers = numeric.count() == text.count()
    if are_numbers and (numeric.dropna() % 1 == 0).all() and numeric.abs().max() < 2**31:
        values = numeric.astype("Int64")
    elif are_numbers and not (chosen and text.dropna().str.fullmatch(r"\d+(\.\d\d?)?").all()):
        # Levels of a hierarchy, such as 1.2, are names; measurements are not.
        return None
    else:
        # The commonest spelling of each name stands for all.
        by_use = text.iloc[np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")].dropna()
        spelling = {fold(name): name for name in by_use[::-1]}
        values = text.map(lambda name: spelling[fold(name)], na_action="ignore").astype("string")
    return pd.Series(values.array.take(codes, allow_fill=True), index=column.index)


def _is_text(cells: pd.Series) -> bool:
    return cells.dtype == "string"


def _only_fit(columns: dict[str, pd.Series], table: pd.DataFrame, where: str) -> str:
    conventional = [name for name in columns if is_label_name(name)]
    repeating = [name for name, cells in columns.items() if 1 < cells.nunique() < cells.count()]
    varied = [name for name, cells in columns.items() if 1 < cells.nunique() <= 50 and key(name) != "id"]
    if not conventional and find_column(table, ["reference"]) and find_column(table, ["design"]):
        raise InputError(
            f"No point of {where} is labelled yet. Fill in its reference column, or name another with"
            " --field."
        )
    fits = [name for name in conventional if key(name) == "reference"] or conventional or repeating or varied
    fits.sort(key=lambda name: not _is_text(columns[name]))
    if len(fits) == 1 or (len(fits) == 2 and _agreement(columns[fits[0]], columns[fits[1]]) >= _NEARLY):
        if any(
            _agreement(columns[fits[0]], columns[name]) < _NEARLY for name in repeating if name != fits[0]
        ):
            note(f"The classes of {where} are read from the column {fits[0]}; --field says otherwise.")
        return fits[0]
    if not fits:
        raise InputError(
            f"{where} has no column of classes among {listing(table.columns, 30) or 'its attributes'}. Name"
            " one with --field."
        )
    shown = (f"{name} ({listing(columns[name].dropna().unique(), 3)})" for name in fits)
    raise InputError(
        f"{where} has several columns that could hold the classes: {'; '.join(shown)}. Choose one with"
        " --field."
    )


def _pairs(first: pd.Series, second: pd.Series) -> pd.Series:
    """How often each two values stand in one row, commonest first."""
    return pd.DataFrame({"first": first, "second": second}).dropna().value_counts()


def _agreement(first: pd.Series, second: pd.Series) -> float:
    """The share of rows that a one-to-one pairing of a code and a name column explains."""
    pairs = _pairs(first, second)
    if _is_text(first) == _is_text(second) or pairs.sum() < max(first.count(), second.count()) / 2:
        return 0.0
    return float(min(pairs.groupby(level=level).max().sum() for level in (0, 1)) / pairs.sum())


def _partner(chosen: str, columns: dict[str, pd.Series], where: str, refuse: bool) -> str | None:
    scores = {name: _agreement(columns[chosen], cells) for name, cells in columns.items() if name != chosen}
    best = max(
        scores,
        key=lambda name: (scores[name], bool(_LABEL_NAME.match(key(name))) or "code" in key(name)),
        default=None,
    )
    if best is None or scores[best] == 1:
        return best
    pairs = _pairs(columns[chosen], columns[best])
    # A row number also "nearly" pairs with the classes of a short table, but has far more values.
    if scores[best] >= _NEARLY and columns[best].nunique() == columns[chosen].nunique():
        odd = pairs[
            pairs.index.get_level_values(0).duplicated() | pairs.index.get_level_values(1).duplicated()
        ]
        conflict = (
            f"{where}: the columns {chosen} and {best} disagree"
            f" ({listing((f'{a} with {b}' for a, b in odd.index), 5)})."
        )
        if refuse:
            raise InputError(f"{conflict} Mend those rows, or choose the column to trust with --field.")
        note(f"{conflict} Only {chosen} is used.")
    return None


def _classes(cells: pd.Series, partner: pd.Series | None) -> tuple[list[LandClass], pd.Series, bool]:
    """The classes, each row's code, and whether the codes are the user's own."""
    if not _is_text(cells):
        names = {} if partner is None else dict(_pairs(cells, partner).index)
        return [LandClass(int(code), names.get(code, "")) for code in cells.dropna().unique()], cells, True
    codes = {} if partner is None else dict(_pairs(cells, partner).index)
    own_codes = len(codes) == cells.nunique()
    if not own_codes:
        codes = {name: number for number, name in enumerate(sorted(cells.dropna().unique(), key=fold), 1)}
    keys = cells.map(codes).astype("Int64")
    return (
        [LandClass(int(code), name) for name, code in codes.items()],
        keys.fillna(partner) if own_codes else keys,
        own_codes,
    )
