"""QGIS styles. QGIS loads the `.qml` that lies beside a vector file and shares its name."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from landloom.core import colors
from landloom.core.legend import Legend


def polygon_style(legend: Legend, path: Path) -> None:
    """Fill each polygon with its class's colour."""
    style = Element("qgis", version="3.22.0", generator="landloom", styleCategories="Symbology")
    renderer = SubElement(style, "renderer-v2", type="categorizedSymbol", attr="code")
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    for number, entry in enumerate(legend):
        SubElement(
            categories,
            "category",
            value=str(entry.code),
            label=entry.label,
            symbol=str(number),
            render="true",
        )
        symbol = SubElement(symbols, "symbol", type="fill", name=str(number), alpha="1")
        options = SubElement(SubElement(symbol, "layer", {"class": "SimpleFill"}), "Option", type="Map")
        fill = ",".join(map(str, (*colors.rgb(entry.color), 255)))
        for name, value in (("color", fill), ("outline_style", "no")):
            SubElement(options, "Option", type="QString", name=name, value=value)
    ElementTree(style).write(path, encoding="utf-8")


def raster_style(legend: Legend, path: Path) -> None:
    """List the classes alone, where QGIS would list every entry of the colour table."""
    style = Element("qgis", version="3.22.0", generator="landloom")
    renderer = SubElement(SubElement(style, "pipe"), "rasterrenderer", type="paletted", band="1", opacity="1")
    palette = SubElement(renderer, "colorPalette")
    for entry in legend:
        SubElement(
            palette, "paletteEntry", value=str(entry.code), color=entry.color, alpha="255", label=entry.label
        )
    ElementTree(style).write(path, encoding="utf-8")


def labelling_style(legend: Legend, field: str, path: Path) -> None:
    """Offer the classes in a drop-down list for the field that is to be filled in."""
    style = Element("qgis", version="3.22.0", generator="landloom", styleCategories="Fields|Forms")
    column = SubElement(SubElement(style, "fieldConfiguration"), "field", name=field)
    config = SubElement(SubElement(column, "editWidget", type="ValueMap"), "config")
    choices = SubElement(SubElement(config, "Option", type="Map"), "Option", type="List", name="map")
    names = [entry.label for entry in legend]
    if all(" → " in name for name in names):
        # The truth may be a transition that the map never shows.
        ends = list(dict.fromkeys(end for name in names for end in name.split(" → ")))
        names = [f"{before} → {after}" for before in ends for after in ends]
    for name in names:
        SubElement(SubElement(choices, "Option", type="Map"), "Option", type="QString", name=name, value=name)
    ElementTree(style).write(path, encoding="utf-8")
