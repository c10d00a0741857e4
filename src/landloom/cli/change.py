from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import landloom
from landloom.cli import options, printing
from landloom.report.wording import hectares, percent

EXAMPLE = "landloom change map_2018.tif map_2024.tif -o change.tif --min-area 1ha --report change.html"
_MOST_PRINTED = 10


def command(
    maps: Annotated[
        list[str], Argument(metavar="BEFORE AFTER [LATER]...", help="Class rasters, oldest first.")
    ],
    output: Annotated[
        Path,
        Option("--output", "-o", metavar="MAP", help="The from-to map: a .tif, or a .gpkg for polygons."),
    ],
    legend: options.Legend = None,
    from_: Annotated[
        list[str] | None,
        Option(
            "--from", metavar="LEGEND", help="For maps in different legends: the first's, or once for each."
        ),
    ] = None,
    to: options.To = None,
    crosswalk: options.Crosswalk = None,
    ignore: options.Ignore = None,
    crs: options.Crs = None,
    confidence: Annotated[
        list[str] | None, Option(metavar="TIF", help="A confidence raster, once for each map.")
    ] = None,
    min_confidence: Annotated[
        float, Option(metavar="X", help="Undo change where either date is below this.")
    ] = 0.6,
    min_area: options.MinArea = None,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    zones: options.Zones = None,
    zone_field: options.ZoneField = None,
    table: options.Table = None,
    report: options.Report = None,
    workers: options.Workers = None,
    tile_size: options.TileSize = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find what became what between two dates or more."""
    result = landloom.change(
        *maps,
        output=output,
        legend=legend,
        from_=from_ or None,
        to=to,
        crosswalk=crosswalk,
        ignore=ignore,
        crs=options.other_crs(crs),
        confidence=confidence or (),
        min_confidence=min_confidence,
        min_area=min_area,
        area=area,
        like=like,
        resolution=resolution,
        zones=options.zones(zones, zone_field, options.other_crs(crs)),
        table=table,
        report=report,
        workers=workers,
        tile_size=tile_size,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output, table, report)


def _show(result: Any) -> None:
    printing.say(
        f"From {result.before} to {result.after}, {hectares(result.changed_ha)} of"
        f" {hectares(result.total_ha)} ha changed ({percent(result.changed_ha / result.total_ha, 2)})."
        + (
            f" A further {hectares(result.suppressed_ha)} ha was too small or doubtful to count."
            if result.suppressed_ha
            else ""
        )
    )
    intervals = (
        (
            f"{i.before} to {i.after}",
            percent(i.changed_ha / i.total_ha, 2),
            *map(hectares, (i.changed_ha, i.quantity_ha, i.exchange_ha, i.shift_ha)),
        )
        for i in result.intervals
    )
    printing.table(("interval", "changed", "ha", "quantity", "exchange", "shift"), intervals)
    classes = (
        (c.name, *map(hectares, (c.before_ha, c.loss_ha, c.gain_ha)), hectares(c.net_ha, signed=True))
        for c in result.classes
    )
    printing.table(("class", "ha before", "loss", "gain", "net"), classes)
    printing.table(
        ("from", "to", "ha"),
        ((t.from_name, t.to_name, hectares(t.area_ha)) for t in result.transitions[:_MOST_PRINTED]),
        2,
    )
    if result.zones:
        printing.table(
            ("zone", "ha", "changed ha"),
            ((z.zone, hectares(z.total_ha), hectares(z.changed_ha)) for z in result.zones),
        )
