"""The one table reader: CSV, xlsx and Parquet, as people and spreadsheets save them."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.names import key, tidy
from landloom.core.progress import note

_TOP_ROWS = 60
_NOTHING = ("", "na", "n/a", "#n/a", "nan", "null", "<null>", "-")


def read_table(source: Any) -> pd.DataFrame:
    """A table whose index is the file's own line numbers. CSV and xlsx cells are text, or NA."""
    if isinstance(source, pd.DataFrame):
        return source.rename(columns=str).set_axis(range(1, len(source) + 1))
    path = Path(source).expanduser()
    if not path.is_file():
        raise InputError(f"{source} does not exist.")
    _check_size(path, path.stat().st_size)
    try:
        if path.suffix.lower() == ".parquet":
            return read_table(pd.read_parquet(path))
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _below_header(_sheet(path), path, "")
        rows, separator = _delimited(path)
        return _below_header(rows, path, separator)
    except InputError:
        raise
    except (OSError, ValueError, EOFError, KeyError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{source} cannot be read as a table: {error}") from error


def _check_size(path: Path, size: int) -> None:
    limits.check(
        f"Bytes in {path}", size, limits.TABLE_BYTES, "Keep only the rows and columns that you need."
    )


def _sheet(path: Path) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(member.file_size for member in archive.infolist()))
    sheets = pd.read_excel(path, sheet_name=None, header=None, dtype=str, keep_default_na=False)
    tables = {name: sheet for name, sheet in sheets.items() if min(sheet.shape) > 1} or sheets
    if len(tables) > 1:
        note(f"{path} has several sheets ({listing(tables)}); the first is used.")
    first = next(iter(tables.values()))
    return first.set_axis(range(1, len(first) + 1))


def _delimited(path: Path) -> tuple[pd.DataFrame, str]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        content = file.read(limits.TABLE_BYTES + 1)
    _check_size(path, len(content))
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "cp1252", "utf_16"], threshold=1
    ).best()
    if decoded is None:
        raise InputError(f"{path} is not text. Save it as CSV in UTF-8, or as xlsx.")
    text = str(decoded)
    csv.field_size_limit(limits.TABLE_BYTES)

    def rows(separator: str) -> Any:
        return csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=separator != "\t"
        )

    def evenness(separator: str) -> int:
        widths = Counter(len(row) for row in islice(rows(separator), _TOP_ROWS) if len(row) > 1)
        return max(widths.values(), default=0)

    # On a tie the comma loses, since it may be a decimal mark.
    separator = max("\t;|,", key=evenness)
    reader = rows(separator)
    lines = [(reader.line_num, row) for row in reader]
    width = max((len(row) for _, row in lines), default=0)
    limits.check(f"Cells in {path}", width * len(lines), limits.TABLE_BYTES // 4, "Is it a table?")
    cells = [row + [""] * (width - len(row)) for _, row in lines]
    return pd.DataFrame(cells, [number for number, _ in lines], dtype=str), separator


def _below_header(rows: pd.DataFrame, path: Path, separator: str) -> pd.DataFrame:
    rows = rows.fillna("").apply(lambda column: column.str.strip())
    rows = rows[(rows != "").any(axis=1)]
    if len(rows) < 2:
        raise InputError(f"{path} has no rows below its header.")
    filled = (rows.head(_TOP_ROWS) != "").to_numpy()
    # Titles and remarks fill fewer cells than the data. A header may leave the row numbers' column unnamed.
    widths = filled.sum(axis=1)
    usual = np.sort(widths[len(widths) // 2 :])[(len(widths) - len(widths) // 2) // 2]
    first_column = int(filled.any(axis=0).argmax())
    top = int(np.argmax(widths + (~filled[:, first_column] & (widths > 1)) >= usual))
    header = [tidy(name) for name in rows.iloc[top]]
    named = [position for position, name in enumerate(header) if name]
    if twice := [name for name, count in Counter(header[n] for n in named).items() if count > 1]:
        raise InputError(
            f"{path}, line {rows.index[top]}: the header names {listing(twice)} twice. Rename one, or add the"
            " missing header."
        )
    body = rows.iloc[top + 1 :]
    body = body[(body != rows.iloc[top]).any(axis=1)]
    spilt = (body.iloc[:, named[-1] + 1 :] != "").any(axis=1)
    if separator and spilt.any():
        raise InputError(
            f"{path}, line {spilt.idxmax()}: more cells than the header has names. Put quotes round any value"
            f" with a '{separator}' in it."
        )
    table = body.iloc[:, named].set_axis([header[n] for n in named], axis=1)
    if table.empty:
        raise InputError(f"{path} has no rows below its header.")
    # An apostrophe is how spreadsheets, and `write_table`, keep text from being a formula.
    table = table.apply(
        lambda column: column.mask(column.str.lower().isin(_NOTHING)).str.replace(
            r"^'([=+\-@])", r"\1", regex=True
        )
    )
    table.attrs["separator"] = separator
    return table


def find_column(table: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The column with the first of these names that is there, in any letter case and punctuation."""
    columns = {key(column): column for column in reversed(table.columns)}
    return next((columns[key(name)] for name in names if key(name) in columns), None)


def need_column(table: pd.DataFrame, names: Iterable[str], where: str) -> str:
    names = list(names)
    if (column := find_column(table, names)) is None:
        raise InputError(
            f"{where} needs a column named {' or '.join(names[:3])}. It has {listing(table.columns, 30)}."
        )
    return column


def numbers(table: pd.DataFrame, column: str, where: str, whole: bool = False, large: bool = False) -> Array:
    """A column as floats, with either decimal mark and any grouping of thousands. Empty cells are NaN.

    `whole` numbers have no decimals; `large` ones may well be in the thousands.
    """
    cells = table[column]
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(float, na_value=np.nan)
    text = cells.astype("string").str.replace("[\\s'’\u00a0\u202f°]", "", regex=True).str.replace("−", "-")
    grouping = _grouping_mark(text.dropna(), table.attrs.get("separator", ""), whole, large)
    if grouping is None:
        line = text.str.contains("[.,]").idxmax()
        raise InputError(
            f"{where}, line {line}: '{cells[line]}' in column {column} may have a decimal mark or group its "
            "thousands. Write the column with decimal points and no grouping."
        )
    grouped = text.str.fullmatch(rf"[+-]?\d{{1,3}}(\{grouping}\d{{3}})+([.,]\d*)?").fillna(False)
    stray = text.str.contains(grouping, regex=False).fillna(False) & ~grouped
    plain = text.str.replace(grouping, "", regex=False).str.replace(",", ".", regex=False)
    values = pd.to_numeric(plain, errors="coerce").to_numpy(float, na_value=np.nan)
    wrong = stray | (cells.notna() & ~np.isfinite(values))
    if wrong.any():
        line = wrong.idxmax()
        raise InputError(
            f"{where}, line {line}: '{cells[line]}' in column {column} is not a number like the others."
        )
    return values


def _grouping_mark(text: pd.Series, separator: str, whole: bool, large: bool) -> str | None:
    """Which of the point and the comma is not the decimal mark, if that can be told."""
    if not text.str.contains(",", regex=False).any() and not whole:
        pointed = text[text.str.contains(".", regex=False)]
        if (
            large
            and separator == ";"
            and len(pointed)
            and pointed.str.fullmatch(r"[1-9]\d{0,2}\.\d{3}").all()
        ):
            return None
        return "." if text.str.fullmatch(r"[+-]?\d+(\.\d{3}){2,}").any() else ","
    for decimal, grouping in ((".", ","), (",", ".")):
        mark, other = re.escape(decimal), re.escape(grouping)
        could_group = text.str.fullmatch(rf"[+-]?[1-9]\d{{0,2}}({mark}\d{{3}})+({other}\d*)?")
        if (text.str.contains(mark) & ~could_group).any() or text.str.contains(f"{other}.*{other}").any():
            return grouping
    if whole:
        return "." if text.str.contains(".", regex=False).any() else ","
    return "." if separator == ";" else None
