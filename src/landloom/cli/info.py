from typing import Annotated, Any

from typer import Argument, Option

import landloom
from landloom.cli import options, printing
from landloom.cli.sources import described_sources
from landloom.core.errors import listing
from landloom.report.wording import distance, percent

EXAMPLE = "landloom info map.tif --zones districts.gpkg"


def command(
    path: Annotated[
        str, Argument(help="Imagery, a series, chips, OpenStreetMap, labels, a legend, a model or a map.")
    ],
    bands: options.Bands = None,
    scale: options.Scale = None,
    offset: options.Offset = None,
    nodata: options.Nodata = None,
    crs: options.Crs = None,
    dates: options.Dates = None,
    season_start: options.SeasonStart = None,
    ontology: Annotated[str | None, Option(metavar="PATH", help="For geo-objects: RDF or a table.")] = None,
    field: options.Field = None,
    legend: options.Legend = None,
    ignore: options.Ignore = None,
    area: options.Area = None,
    zones: options.Zones = None,
    zone_field: options.ZoneField = None,
    table: options.Table = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Show what landloom sees in any input, model or map."""
    subject: Any
    if ontology:
        subject = landloom.Osm(path, None, ontology, options.other_crs(crs))
    elif bands or scale or offset or nodata or dates or season_start:
        from landloom.sources.files import is_chips
        from landloom.workflows.describing.info_series import is_series

        kind = (
            "Series" if dates or season_start or is_series(path) else "Chips" if is_chips(path) else "Image"
        )
        (subject,) = described_sources(
            {kind: [path]},
            bands=bands,
            scale=scale,
            offset=offset,
            nodata=nodata,
            crs=crs,
            dates=dates,
            season_start=season_start,
        )
    else:
        subject = options.labels(path, field, legend, ignore, crs)
    result = landloom.info(
        subject,
        area=area,
        zones=options.zones(zones, zone_field, options.other_crs(crs)),
        table=table,
        workers=workers,
        overwrite=overwrite,
    )
    printing.emit(
        result,
        as_json,
        {
            "map": _map,
            "image": _image,
            "model": _model,
            "series": _series,
            "chips": _chips,
            "osm": _osm,
            "translator": _translator,
        }.get(result.kind, _table),
        table,
    )


def _placement(result: Any) -> None:
    printing.say(
        f"{result.kind.capitalize()}: {result.width:,} x {result.height:,} cells of"
        f" {distance(result.resolution_m)}"
    )
    printing.say(f"Extent: {result.extent}")
    printing.say(f"Files: {listing(result.files)}")


def _map(result: Any) -> None:
    _placement(result)
    for name, text in result.tags.items():
        printing.say(f"{name.removeprefix('LANDLOOM_').capitalize()}: {text}")
    printing.areas(result)


def _image(result: Any) -> None:
    _placement(result)
    printing.say(f"Masks: {listing(result.masks) or 'none'}")
    rows = (
        (
            b.name,
            b.role,
            b.dtype,
            *(
                "–" if value is None else f"{value:.5g}"
                for value in (b.scale, b.offset, b.low, b.median, b.high)
            ),
        )
        for b in result.bands
    )
    printing.table(("band", "read as", "type", "scale", "offset", "2%", "median", "98%"), rows, 3)


def _series(result: Any) -> None:
    size = (
        f"{result.samples:,} samples"
        if result.samples
        else f"{result.width:,} x {result.height:,} cells of {distance(result.resolution_m)}"
    )
    printing.say(f"Series: {size}, put on {result.calendar}")
    if result.extent:
        printing.say(f"Extent: {result.extent}")
    printing.say(
        f"Masks: {listing(result.masks) or 'none'}; {percent(result.cloud_cover)} of the observations are"
        " cloud or nodata"
    )
    _ranges(result)
    if result.dates:
        printing.table(
            ("date", "cloud or nodata"),
            ((entry["date"], percent(entry["cloud_cover"], 0)) for entry in result.dates),
        )
    _classes(result)


def _chips(result: Any) -> None:
    cells = f" of {distance(result.resolution_m)}" if result.resolution_m else ""
    printing.say(f"Chips: {result.samples:,} of {result.size} x {result.size} cells{cells}")
    _ranges(result)
    _classes(result)


def _ranges(result: Any) -> None:
    rows = (
        (b["name"], b["role"], *(f"{b[key]:.5g}" for key in ("low", "median", "high"))) for b in result.bands
    )
    printing.table(("band", "read as", "2%", "median", "98%"), rows, 2)


def _model(result: Any) -> None:
    origin = f"at {distance(result.resolution_m)}" if result.resolution_m else "with no cell size"
    printing.say(
        f"Model: {result.fitted} on {len(result.features)} features of {result.samples:,} samples, {origin}"
    )
    for name, bands in result.sources.items():
        printing.say(
            f"Source {name}: {listing(bands, 20)}"
            + (f"; {result.calendars[name]}" if name in result.calendars else "")
        )
    printing.say(
        f"Validation ({result.validation['scheme']}): {percent(result.validation['overall_accuracy'])}."
        f" {result.validation['statement']}"
    )
    _classes(result)


def _translator(result: Any) -> None:
    printing.say(f"Translator: {result.method}")
    for name, classes in result.maps.items():
        printing.say(f"Map {name}: {listing(classes, 8)}")
    printing.pairs(result.validation)


def _osm(result: Any) -> None:
    printing.say(f"Geo-objects: {result.objects:,} of {len(result.classes)} classes")
    printing.say(f"Extent: {result.extent}")
    printing.table(
        ("class", "objects", "km of lines", "ha"), (entry.values() for entry in result.classes[:40])
    )


def _table(result: Any) -> None:
    printing.say(
        f"{result.kind.capitalize()}: {result.rows:,} rows of"
        f" {listing(result.columns, 30) or 'geometry alone'}"
    )
    if result.extent:
        printing.say(f"Extent: {result.extent}")
    _classes(result)


def _classes(result: Any) -> None:
    if result.classes:
        printing.table(list(result.classes[0]), (entry.values() for entry in result.classes), 3)
