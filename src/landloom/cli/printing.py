"""Results on stdout."""

import json
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from landloom.core.intervals import Z95
from landloom.report.wording import distance, hectares, percent


def emit(result: Any, as_json: bool, show: Callable[[Any], None], *outputs: object) -> None:
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False))
        return
    show(result)
    if written := [str(path) for path in outputs if path]:
        print(f"Wrote {', '.join(written)}")


def say(text: str) -> None:
    width = min(shutil.get_terminal_size().columns, 110)
    print(
        textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False)
        if sys.stdout.isatty()
        else text
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> None:
    """The first columns are text, and the rest numbers."""
    lines = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    print()
    for line in lines:
        print(
            "  ".join(
                f"{cell:{'<' if n < text_columns else '>'}{width}}"
                for n, (cell, width) in enumerate(zip(line, widths, strict=True))
            ).rstrip()
        )
    print()


def with_margin(share: float | None, error: float | None) -> str:
    return percent(share) + ("" if error is None else f" ± {percent(Z95 * error)}")


def accuracy(result: Any, label: str) -> None:
    kappa = "" if result.kappa is None else f", kappa {result.kappa:.3f}"
    say(
        f"{label} {with_margin(result.overall_accuracy, result.overall_accuracy_se)}, macro F1"
        f" {percent(result.macro_f1)}{kappa}"
    )
    say(result.statement)
    columns: dict[str, Callable[[Any], object]] = {
        "code": lambda c: c.code,
        "class": lambda c: c.name,
        "samples": lambda c: f"{c.samples:,}",
        "user's": lambda c: with_margin(c.users_accuracy, c.users_accuracy_se),
        "producer's": lambda c: with_margin(c.producers_accuracy, c.producers_accuracy_se),
        "F1": lambda c: percent(c.f1),
        "IoU": lambda c: percent(c.iou),
    }
    first = result.classes[0]
    if first.mapped_ha is not None:
        columns["mapped ha"] = lambda c: hectares(c.mapped_ha)
    if first.area_se_ha is not None:
        columns["estimated ha"] = lambda c: f"{hectares(c.area_ha)} ± {hectares(c.area_ci95_ha)}"
    elif first.area_share is not None:
        columns["share of area"] = lambda c: with_margin(c.area_share, c.area_share_se)
    table(list(columns), ([cell(entry) for cell in columns.values()] for entry in result.classes), 2)


def areas(result: Any) -> None:
    total = sum(entry.area_ha for entry in result.classes) or 1
    rows = (
        (c.code, c.name, f"{c.pixels:,}", hectares(c.area_ha), percent(c.area_ha / total))
        for c in result.classes
    )
    table(("code", "class", "pixels", "ha as mapped", "share"), rows, 2)
    if result.zones:
        table(
            ("zone", "class", "ha as mapped"),
            ((z.zone, c.name, hectares(c.area_ha)) for z in result.zones for c in z.classes),
            2,
        )


def mapped(result: Any) -> None:
    say(f"Mapped {result.width:,} x {result.height:,} cells of {distance(result.resolution_m)}.")
    areas(result)


def pairs(validation: Mapping[str, Any]) -> None:
    say(
        f"Validation ({validation['scheme']}): mean agreement {percent(validation['overall_accuracy'])}."
        f" {validation['statement']}"
    )
    rows = (
        (p["source"], p["target"], percent(p["overall_accuracy"]), percent(p["macro_f1"]))
        for p in validation["pairs"]
    )
    table(("from", "to", "agreement", "macro F1"), rows, 2)
