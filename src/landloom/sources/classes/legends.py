"""Legends from a table, a QGIS style, or what a raster carries."""

import json
import re
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from landloom.core import builtin, colors, limits
from landloom.core.errors import InputError, listing, unknown
from landloom.core.legend import LandClass, Legend
from landloom.core.names import fold, key, tidy
from landloom.mapping.tiles import Engine
from landloom.mapping.writers import LEGEND_TAG
from landloom.sources.files import describe, is_raster
from landloom.sources.raster import Raster

COLOR_COLUMNS = ("color", "colour", "hex", "rgb")


def read_legend(source: Any, held: Legend | None = None, holder: str = "") -> Legend:
    """From a built-in name, a `{code: name}` dict, a table, a QGIS `.qml` or a class raster.

    The classes `held` by the file that it is for decide between CORINE's codings.
    """
    if isinstance(source, Legend):
        return source
    where, own_codes = describe(source), True
    if isinstance(source, str) and not Path(source).expanduser().is_file() and not Path(source).suffix:
        if not builtin.is_builtin(source):
            raise unknown("legend", source, builtin.NAMES)
        if held and held.named and key(source) in ("corine", "clc"):
            source = next((n for n in builtin.NAMES[1:5] if _has_names(builtin.builtin(n), held)), source)
        return builtin.builtin(source, held.by_code if held and held.own_codes else (), holder)
    if is_raster(source):
        from landloom.sources.classes.classmap import ClassRaster

        return ClassRaster(source).classified(Engine.of()).legend
    if isinstance(source, dict):
        classes = [LandClass(int(code), tidy(name)) for code, name in source.items()]
    elif where.lower().endswith(".qml"):
        classes, own_codes = _from_style(Path(source))
    else:
        classes = _from_table(source, where)
    limits.check(f"Classes in {where}", len(classes), limits.MAP_CLASSES, "Is it a legend?")
    classes = list(dict.fromkeys(classes))
    for kind, values in (
        ("code", [c.code for c in classes]),
        ("name", [fold(c.name) for c in classes if c.name]),
    ):
        if twice := [value for value, count in Counter(values).items() if count > 1]:
            raise InputError(
                f"{where} gives the {kind} {listing(twice)} to more than one class. Each needs its own."
            )
    return Legend.of(classes, own_codes)


def _has_names(legend: Legend, held: Legend) -> bool:
    return all(legend.find(entry.name) == legend.by_code.get(entry.code, -1) for entry in held)


def _from_table(source: Any, where: str) -> list[LandClass]:
    from landloom.sources.tables import find_column, need_column, numbers, read_table

    table = read_table(source)
    code_column = need_column(table, ("code", "value", "id", "class_id", "class_code"), where)
    name_column = need_column(table, ("name", "label", "class", "class_name", "description"), where)
    optional = [find_column(table, names) for names in (COLOR_COLUMNS, ["parent"], ["attributes"])]
    classes = []
    for (line, row), code in zip(
        table.iterrows(), numbers(table, code_column, where, whole=True), strict=True
    ):
        if code % 1 != 0 or abs(code) >= 2**31:
            raise InputError(
                f"{where}, line {line}: the code is '{row.fillna('')[code_column]}'; it must be a whole"
                " number."
            )
        name, color, parent, attributes = (
            tidy(row.fillna("")[column]) if column else "" for column in (name_column, *optional)
        )
        classes.append(
            LandClass(int(code), name, parse_color(color, f"{where}, line {line}"), parent, attributes)
        )
    return classes


def _from_style(path: Path) -> tuple[list[LandClass], bool]:
    """The classes, and whether they have codes of their own."""
    style = _parse_xml(path)
    fills = {
        symbol.get("name"): option.get("value") or option.get("v") or ""
        for symbol in style.iterfind("renderer-v2/symbols/symbol")
        for option in symbol.iter()
        if "color" in (option.get("name"), option.get("k"))
    }
    entries = [entry for tag in ("paletteEntry", "item", "category") for entry in style.iter(tag)]
    entries = [entry for entry in entries if entry.get("value")]
    has_codes = all(re.fullmatch(r"-?\d{1,9}(\.0*)?", entry.attrib["value"]) for entry in entries)
    if not entries or not (has_codes or entries[0].tag == "category"):
        raise InputError(f"{path} is not a categorised style, or a paletted one with whole-number values.")
    classes = []
    for number, entry in enumerate(entries, 1):
        code = int(float(entry.attrib["value"])) if has_codes else number
        name = tidy(entry.get("label" if has_codes else "value", ""))
        color = parse_color(entry.get("color") or fills.get(entry.get("symbol"), ""), str(path))
        # QGIS saves the unused entries of a colour table too.
        if name not in ("", str(code)) or color != "#000000":
            classes.append(LandClass(code, "" if name == str(code) else name, color))
    return classes, has_codes


def _parse_xml(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.parse(path).getroot()
    except (OSError, ElementTree.ParseError) as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def parse_color(text: str, where: str) -> str:
    from PIL import ImageColor

    if not text:
        return ""
    if channels := re.match(r"\(?(\d{1,3})[ ,;]+(\d{1,3})[ ,;]+(\d{1,3})", text):
        return colors.to_hex([min(int(channel), 255) for channel in channels.groups()])
    try:
        return colors.to_hex(ImageColor.getrgb("#" + text if re.fullmatch(r"[0-9a-fA-F]{6}", text) else text))
    except ValueError as error:
        raise InputError(f"{where}: '{text}' is not a colour. Write it as #rrggbb.") from error


def stored_legend(raster: Raster) -> Legend | None:
    """The legend of a map that landloom wrote."""
    if raster.array is not None:
        return None
    stored = raster.ask(lambda dataset: dataset.tags().get(LEGEND_TAG))
    if stored is None:
        return None
    try:
        legend = json.loads(stored)
        classes = (
            LandClass(
                int(c["code"]),
                tidy(c["name"]),
                parse_color(c["color"], raster.path),
                tidy(c["parent"]),
                tidy(c.get("attributes", "")),
            )
            for c in legend["classes"]
        )
        return Legend.of(classes, bool(legend["own_codes"]))
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{raster.path}: its {LEGEND_TAG} tag is damaged ({error}).") from error


def describe_codes(raster: Raster, codes: list[int]) -> list[LandClass]:
    """Classes with the colours of a raster's colour table and the names in its GDAL sidecar."""
    palette: dict[int, tuple[int, ...]] = {}
    if raster.bands[0].color == "palette":
        palette = raster.ask(lambda dataset: dataset.colormap(1))
    sidecar = Path(f"{raster.path}.aux.xml")
    names = _sidecar_names(_parse_xml(sidecar)) if sidecar.is_file() else {}
    if len({fold(name) for code in codes if (name := names.get(code))}) < sum(
        bool(names.get(code)) for code in codes
    ):
        names = {}
    return [
        LandClass(code, names.get(code, ""), colors.to_hex(palette[code]) if code in palette else "")
        for code in codes
    ]


def _sidecar_names(sidecar: ElementTree.Element) -> dict[int, str]:
    """GDAL's category names, or the name (usage 2) of each value (usage 5) in its attribute table."""
    usages = [field.findtext("Usage") for field in sidecar.iter("FieldDefn")]
    if "2" in usages and "5" in usages:
        rows = ([cell.text or "" for cell in row] for row in sidecar.iter("Row"))
        return {int(float(row[usages.index("5")])): tidy(row[usages.index("2")]) for row in rows}
    return {code: tidy(category.text or "") for code, category in enumerate(sidecar.iter("Category"))}
