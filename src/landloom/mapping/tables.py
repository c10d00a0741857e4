"""Results as CSV that is safe to open in a spreadsheet."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

_STARTS_A_FORMULA = ("=", "+", "-", "@")


def write_table(rows: Sequence[Mapping[str, object]], path: Path) -> None:
    """The byte-order mark tells Excel that the file is UTF-8."""
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.writer(file)
        writer.writerow(rows[0] if rows else ())
        for row in rows:
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and cell.startswith(_STARTS_A_FORMULA) else cell
                for cell in row.values()
            )
