"""The options that several commands share, and their translation into the API's nouns."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import landloom
from landloom.core.errors import InputError

Repeated = list[str] | None
Images = Annotated[
    Repeated,
    Option(
        "--image",
        metavar="[NAME=]PATH",
        help="A raster; a folder or quoted glob of band files or tiles; a product; STAC. Repeatable.",
    ),
]
Series = Annotated[
    Repeated,
    Option(
        "--series",
        metavar="[NAME=]PATH",
        help="Dated rasters or products, STAC, a stack, NetCDF or Zarr; or a table of series. Repeatable.",
    ),
]
Chips = Annotated[
    Repeated,
    Option(
        "--chips", metavar="PATH", help="A folder or zip of small pictures, with a folder for each class."
    ),
]
Maps = Annotated[
    Repeated, Option("--map", metavar="[NAME=]PATH", help="A class raster or polygons. Repeatable.")
]
Models = Annotated[
    Repeated,
    Option("--model", metavar="[NAME=]PATH", help="A model whose prediction helps this one. Repeatable."),
]
Legends = Annotated[
    Repeated,
    Option(
        "--legend",
        metavar="[NAME=]LEGEND",
        help="A built-in name, a table (code,name,color) or a QGIS .qml; with NAME, a map's.",
    ),
]
Osm = Annotated[
    Repeated,
    Option(
        "--osm",
        metavar="[NAME=]PATH",
        help="An .osm.pbf or .osm, or vectors whose columns are tags. Repeatable.",
    ),
]
Ontology = Annotated[
    Repeated,
    Option("--ontology", metavar="[NAME=]PATH", help="RDF or a table that gives tags their classes."),
]
MaxCloud = Annotated[
    Repeated, Option("--max-cloud", metavar="[NAME=]PERCENT", help="Leave out a catalogue's cloudier scenes.")
]
Fields = Annotated[
    Repeated,
    Option(
        "--field", metavar="[NAME=]COLUMN", help="The column of classes, if several fit; with NAME, a map's."
    ),
]
To = Annotated[
    str | None,
    Option("--to", metavar="LEGEND", help="The legend to translate into, or parent for one level up."),
]
From = Annotated[
    str | None, Option("--from", metavar="LEGEND", help="The map's own legend, if it does not say.")
]
Crosswalk = Annotated[
    str | None,
    Option("--crosswalk", metavar="TABLE", help="Your own class table, with the columns from and to."),
]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")]
TimeLimit = Annotated[
    str | None,
    Option("--time-limit", metavar="TIME", help="Networks fit their schedule to this, such as 10m."),
]
Device = Annotated[str, Option("--device", metavar="NAME", help="For networks: auto, cpu, cuda or mps.")]
Dates = Annotated[
    Repeated,
    Option("--dates", metavar="[NAME=]FROM/TO", help="The period of a series or a catalogue to use."),
]
SeasonStart = Annotated[
    Repeated, Option("--season-start", metavar="[NAME=]MM-DD", help="Where a series' year begins.")
]
Bands = Annotated[
    Repeated,
    Option(
        "--bands",
        metavar="[NAME=]LIST",
        help="The bands' names in order. fmask, scl, qa_pixel and cloud name a mask.",
    ),
]
Use = Annotated[Repeated, Option("--use", metavar="[NAME=]LIST", help="Use these bands only.")]
Scale = Annotated[
    Repeated,
    Option(
        "--scale",
        metavar="[NAME=]X",
        help="Physical value = stored * scale + offset, if the files do not say.",
    ),
]
Offset = Annotated[Repeated, Option("--offset", metavar="[NAME=]X", help="Added after scaling.")]
Nodata = Annotated[
    Repeated, Option("--nodata", metavar="[NAME=]X", help="A stored value that means no data.")
]
Crs = Annotated[
    Repeated,
    Option(
        "--crs", metavar="[NAME=]CRS", help="For inputs that state none. NAME may be labels or reference."
    ),
]
Labels = Annotated[
    str | None,
    Option("--labels", metavar="PATH", help="Polygons, points, a table with coordinates, or a class raster."),
]
Field = Annotated[
    str | None, Option("--field", metavar="NAME", help="The column of classes, if several fit.")
]
Legend = Annotated[
    str | None,
    Option("--legend", metavar="LEGEND", help="A built-in name, a table (code,name,color) or a QGIS .qml."),
]
Ignore = Annotated[
    str | None, Option("--ignore", metavar="LIST", help="Codes or names that mean no label, such as 0,255.")
]
Area = Annotated[
    str | None, Option("--area", metavar="PATH", help="The study area: polygons, or a raster's valid cells.")
]
Like = Annotated[str | None, Option("--like", metavar="RASTER", help="Work on this raster's grid.")]
Resolution = Annotated[float | None, Option("--resolution", metavar="M", help="The cell size in metres.")]
Features = Annotated[
    str | None,
    Option(
        "--features",
        metavar="LIST",
        help=(
            "bands, indices, neo, single indices (ndvi), context, shape, glcm, position, differences,"
            " dynamics, seasons, fractions, sides, cover, layers, gscm, lgscm, cgscm, cube."
        ),
    ),
]
Settings = Annotated[
    Repeated,
    Option(
        "--set", metavar="KEY=VALUE", help="A setting of the method or a feature. An unknown key lists them."
    ),
]
Validation = Annotated[str, Option("--validation", metavar="SCHEME", help="matched, blocks, random or none.")]
Tune = Annotated[
    int, Option("--tune", metavar="N", help="Search the method's settings in N trials.", show_default=False)
]
MinArea = Annotated[
    str | None, Option("--min-area", metavar="AREA", help="The minimum mapping unit, such as 25ha or 9px.")
]
Zones = Annotated[
    str | None, Option("--zones", metavar="PATH", help="Polygons, such as districts, to report areas for.")
]
ZoneField = Annotated[
    str | None, Option("--zone-field", metavar="NAME", help="The column that names the zones.")
]
Table = Annotated[Path | None, Option("--table", metavar="CSV", help="Write the figures as a table.")]
Report = Annotated[Path | None, Option("--report", metavar="HTML", help="Write one self-contained page.")]
Workers = Annotated[int | None, Option("--workers", metavar="N", help="Threads. By default, all cores.")]
TileSize = Annotated[
    int | None, Option("--tile-size", metavar="PX", help="The unit of work. Results do not depend on it.")
]
Seed = Annotated[int, Option("--seed", metavar="N", help="The same input and seed give the same result.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="No notes or progress bars.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace existing outputs.")]

OTHER_INPUTS = ("labels", "reference")


def split(text: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"([^\W\d][\w-]*)=(.+)", text, re.DOTALL)
    return (named[1], named[2]) if named else (None, text)


def by_name(option: str, given: Repeated) -> dict[str | None, str]:
    values = dict(map(split, given or ()))
    if len(values) < len(given or ()):
        raise InputError(
            f"--{option} is given twice for the same source. Say which each is for: --{option} NAME=VALUE."
        )
    return values


def of_labels_and_maps(option: str, given: Repeated) -> tuple[str | None, list[str]]:
    """The value for the labels, and those that name a map."""
    of_maps = [
        text for text in given or () if not Path(text).exists() and split(text)[0] not in (None, "labels")
    ]
    own = [text if Path(text).exists() else split(text)[1] for text in given or () if text not in of_maps]
    if len(own) > 1:
        raise InputError(f"--{option} is given twice for the labels. A map's is --{option} NAME=VALUE.")
    return next(iter(own), None), of_maps


def labels(path: str | None, field: str | None, legend: str | None, ignore: str | None, crs: Repeated) -> Any:
    return landloom.Labels(path, field, legend, ignore, other_crs(crs))


def other_crs(crs: Repeated) -> str | None:
    """The CRS for inputs that are not images."""
    given = by_name("crs", crs)
    return next((given[name] for name in (*OTHER_INPUTS, None) if name in given), None)


def zones(path: str | None, field: str | None, crs: str | None) -> Any:
    return None if path is None else landloom.Zones(path, field, crs)


def settings(pairs: Sequence[str] | None) -> Mapping[str, str]:
    if odd := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--set takes KEY=VALUE, not '{odd[0]}'.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs or ())}
