from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import landloom
from landloom.cli import options, printing

EXAMPLE = "landloom translate clc2018.tif --from corine --to worldcover -o cover.tif --table crosswalk.csv"


def command(
    map_: Annotated[str, Argument(metavar="MAP", help="A class raster or polygons.")],
    output: Annotated[Path, Option("--output", "-o", metavar="MAP", help="A .tif, or a .gpkg for polygons.")],
    from_: options.From = None,
    to: options.To = None,
    crosswalk: options.Crosswalk = None,
    field: options.Field = None,
    ignore: options.Ignore = None,
    crs: options.Crs = None,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    min_area: options.MinArea = None,
    zones: options.Zones = None,
    zone_field: options.ZoneField = None,
    table: Annotated[
        Path | None,
        Option(metavar="CSV", help="Write the class table, to edit and pass back as --crosswalk."),
    ] = None,
    report: options.Report = None,
    workers: options.Workers = None,
    tile_size: options.TileSize = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Put a map in another legend and on another grid, by a class table.

    Built-in legends: corine (or corine-level3, -index, -level2, -level1), worldcover, dynamic-world, nlcd,
    modis-igbp, esa-cci, cgls-lc100, cgls-lc100-level2, oso, ocsge-cover, ocsge-use, mos, arealstatistik.
    """
    stated = options.other_crs(crs)
    result = landloom.translate(
        landloom.Map(map_, None, from_, ignore, stated, field),
        output=output,
        to=to,
        crosswalk=crosswalk,
        area=area,
        like=like,
        resolution=resolution,
        min_area=min_area,
        zones=options.zones(zones, zone_field, stated),
        table=table,
        report=report,
        workers=workers,
        tile_size=tile_size,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output, table, report)


def _show(result: Any) -> None:
    rows = (
        (
            f"{row['from_code']} {row['from_name']:.50}",
            "nodata" if row["to_code"] is None else f"{row['to_code']} {row['to_name']:.50}",
            *[f"{row['similarity'] or 0:.2f}"] * result.derived,
        )
        for row in result.crosswalk
    )
    printing.table(("from", "to", *["similarity"] * result.derived), rows, 2)
    printing.mapped(result)
