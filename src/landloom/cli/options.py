"""The options that several commands share, and their translation into the API's nouns."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import landloom
from landloom.core.errors import InputError, listing

_Repeated = list[str] | None
Images = Annotated[
    _Repeated,
    Option(
        "--image",
        metavar="[NAME=]PATH",
        help="A raster, or a folder or quoted glob of band files or tiles. Repeatable.",
    ),
]
Series = Annotated[
    _Repeated,
    Option(
        "--series",
        metavar="[NAME=]PATH",
        help="Dated rasters, a stack, NetCDF or Zarr; or a table of series. Repeatable.",
    ),
]
Chips = Annotated[
    _Repeated,
    Option(
        "--chips", metavar="PATH", help="A folder or zip of small pictures, with a folder for each class."
    ),
]
Maps = Annotated[
    _Repeated, Option("--map", metavar="[NAME=]PATH", help="An existing class raster. Repeatable.")
]
Models = Annotated[
    _Repeated,
    Option("--model", metavar="[NAME=]PATH", help="A model whose prediction helps this one. Repeatable."),
]
Legends = Annotated[
    _Repeated,
    Option(
        "--legend",
        metavar="[NAME=]PATH",
        help="A table (code,name,color) or a QGIS .qml; with NAME, a map's.",
    ),
]
TimeLimit = Annotated[
    str | None,
    Option("--time-limit", metavar="TIME", help="Networks fit their schedule to this, such as 10m."),
]
Device = Annotated[str, Option("--device", metavar="NAME", help="For networks: auto, cpu, cuda or mps.")]
Dates = Annotated[
    _Repeated, Option("--dates", metavar="[NAME=]FROM/TO", help="The period of a series to use.")
]
SeasonStart = Annotated[
    _Repeated, Option("--season-start", metavar="[NAME=]MM-DD", help="Where a series' year begins.")
]
Bands = Annotated[
    _Repeated,
    Option(
        "--bands",
        metavar="[NAME=]LIST",
        help="The bands' names in order. fmask, scl, qa_pixel and cloud name a mask.",
    ),
]
Use = Annotated[_Repeated, Option("--use", metavar="[NAME=]LIST", help="Use these bands only.")]
Scale = Annotated[
    _Repeated,
    Option(
        "--scale",
        metavar="[NAME=]X",
        help="Physical value = stored * scale + offset, if the files do not say.",
    ),
]
Offset = Annotated[_Repeated, Option("--offset", metavar="[NAME=]X", help="Added after scaling.")]
Nodata = Annotated[
    _Repeated, Option("--nodata", metavar="[NAME=]X", help="A stored value that means no data.")
]
Crs = Annotated[
    _Repeated,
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
    str | None, Option("--legend", metavar="PATH", help="A table (code,name,color) or a QGIS .qml.")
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
            " dynamics, seasons, fractions."
        ),
    ),
]
Settings = Annotated[
    _Repeated,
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

_OTHER_INPUTS = ("labels", "reference")


def _split(text: str) -> tuple[str | None, str]:
    named = re.fullmatch(r"([^\W\d][\w-]*)=(.+)", text, re.DOTALL)
    return (named[1], named[2]) if named else (None, text)


def _by_name(option: str, given: _Repeated) -> dict[str | None, str]:
    values = dict(map(_split, given or ()))
    if len(values) < len(given or ()):
        raise InputError(
            f"--{option} is given twice for the same source. Say which each is for: --{option} NAME=VALUE."
        )
    return values


def sources(paths: Mapping[str, _Repeated], **options: _Repeated) -> list[Any]:
    """`paths` is by the API's nouns. An option with no NAME= goes to the sources that have no name or, if
    all have one, to all.
    """
    values = {option: _by_name(option.replace("_", "-"), given) for option, given in options.items()}
    found: list[tuple[str, str | None, str, dict[str, str | None]]] = [
        (kind, *((None, text) if Path(text).exists() else _split(text)), {})
        for kind, given in paths.items()
        for text in given or ()
    ]
    for option, given in values.items():
        takers = [
            entry
            for entry in found
            if hasattr(getattr(landloom, entry[0]), option) and entry[0] != "FromModel"
        ]
        # A map that has no name goes by that of its kind; beside imagery, it takes only what names it.
        names = [name or ("map" if kind == "Map" else None) for kind, name, _, _ in takers]
        known = [*names, *([None] if names else []), *((None, *_OTHER_INPUTS) if option == "crs" else ())]
        if strange := given.keys() - set(known):
            raise InputError(
                f"--{option.replace('_', '-')} describes {listing(name or 'a source' for name in strange)},"
                " but there is none that it fits."
            )
        only_maps = all(kind == "Map" for kind, *_ in takers)
        for (kind, _, _, own), name in zip(takers, names, strict=True):
            is_shared = (name is None or None not in names) and (only_maps or kind != "Map")
            own[option] = given.get(name) or (given.get(None) if is_shared or option == "crs" else None)
    return [getattr(landloom, kind)(path, name, **own) for kind, name, path, own in found]


def legends(given: _Repeated) -> tuple[str | None, list[str]]:
    """The labels' legend, and those that name a map."""
    of_maps = [
        text for text in given or () if not Path(text).exists() and _split(text)[0] not in (None, "labels")
    ]
    own = [text if Path(text).exists() else _split(text)[1] for text in given or () if text not in of_maps]
    if len(own) > 1:
        raise InputError("--legend is given twice for the labels. A map's is --legend NAME=PATH.")
    return next(iter(own), None), of_maps


def labels(
    path: str | None, field: str | None, legend: str | None, ignore: str | None, crs: _Repeated
) -> Any:
    return landloom.Labels(path, field, legend, ignore, other_crs(crs))


def other_crs(crs: _Repeated) -> str | None:
    """The CRS for inputs that are not images."""
    given = _by_name("crs", crs)
    return next((given[name] for name in (*_OTHER_INPUTS, None) if name in given), None)


def zones(path: str | None, field: str | None, crs: _Repeated) -> Any:
    return None if path is None else landloom.Zones(path, field, other_crs(crs))


def settings(pairs: Sequence[str] | None) -> Mapping[str, str]:
    if odd := [pair for pair in pairs or () if "=" not in pair]:
        raise InputError(f"--set takes KEY=VALUE, not '{odd[0]}'.")
    return {key.strip(): value.strip() for key, _, value in (pair.partition("=") for pair in pairs or ())}
