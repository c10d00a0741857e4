from typing import Annotated, Any

from typer import Argument, Option

import landloom
from landloom.cli import options, printing

EXAMPLE = "landloom assess map.tif --reference points.gpkg --report accuracy.html"
_MOST_PRINTED_CLASSES = 15


def command(
    map_: Annotated[str, Argument(metavar="MAP", help="A class raster, or a table of predictions.")],
    reference: Annotated[
        str | None, Option(metavar="PATH", help="Points, polygons, a table or another map.")
    ] = None,
    field: options.Field = None,
    legend: options.Legend = None,
    ignore: options.Ignore = None,
    crs: options.Crs = None,
    from_: options.From = None,
    to: options.To = None,
    crosswalk: options.Crosswalk = None,
    design: Annotated[
        str | None, Option(metavar="KIND", help="The points are a probability sample: stratified or random.")
    ] = None,
    strata: Annotated[
        str | None, Option(metavar="PATH", help="A raster of the strata, or a table of their sizes.")
    ] = None,
    resolution: Annotated[
        float | None, Option(metavar="M", help="The cell size, if only a table counts the cells.")
    ] = None,
    area: options.Area = None,
    table: options.Table = None,
    report: options.Report = None,
    workers: options.Workers = None,
    tile_size: options.TileSize = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a map. A probability sample also gives hectares with intervals."""
    result = landloom.assess(
        map_,
        options.labels(reference, field, legend, ignore, crs),
        from_=from_,
        to=to,
        crosswalk=crosswalk,
        design=design,
        strata=strata,
        area=area,
        resolution=resolution,
        table=table,
        report=report,
        workers=workers,
        tile_size=tile_size,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, table, report)


def _show(result: Any) -> None:
    printing.accuracy(result, "Agreement" if result.kind == "agreement" else "Overall accuracy")
    if len(result.classes) <= _MOST_PRINTED_CLASSES:
        printing.say("Confusion matrix (rows are the map, columns the reference):")
        rows = (
            (entry.code, entry.name, *(f"{count:,}" for count in row))
            for entry, row in zip(result.classes, result.confusion, strict=True)
        )
        printing.table(["", "", *(str(entry.code) for entry in result.classes)], rows, 2)
