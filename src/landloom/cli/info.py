from typing import Annotated, Any

from typer import Argument

import landloom
from landloom.cli import options, printing
from landloom.core.errors import listing
from landloom.report.wording import distance, percent

EXAMPLE = "landloom info map.tif --zones districts.gpkg"


def command(
    path: Annotated[str, Argument(help="Imagery, labels, a legend, a model or a map.")],
    bands: options.Bands = None,
    scale: options.Scale = None,
    offset: options.Offset = None,
    nodata: options.Nodata = None,
    crs: options.Crs = None,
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
    if bands or scale or offset or nodata:
        (subject,) = options.images([path], bands=bands, scale=scale, offset=offset, nodata=nodata, crs=crs)
    else:
        subject = options.labels(path, field, legend, ignore, crs)
    result = landloom.info(
        subject,
        area=area,
        zones=options.zones(zones, zone_field, crs),
        table=table,
        workers=workers,
        overwrite=overwrite,
    )
    printing.emit(
        result, as_json, {"map": _map, "image": _image, "model": _model}.get(result.kind, _table), table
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


def _model(result: Any) -> None:
    printing.say(
        f"Model: {result.fitted} on {len(result.features)} features of {result.samples:,} samples, at"
        f" {distance(result.resolution_m)}"
    )
    for name, bands in result.sources.items():
        printing.say(f"Source {name}: {listing(bands, 20)}")
    printing.say(
        f"Validation ({result.validation['scheme']}): {percent(result.validation['overall_accuracy'])}."
        f" {result.validation['statement']}"
    )
    _classes(result)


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
