from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import landloom
from landloom.cli import options, printing
from landloom.report.wording import hectares, percent

EXAMPLE = "landloom sample map.tif --margin 0.03 -o points.gpkg"


def command(
    map_: Annotated[str, Argument(metavar="MAP", help="A class raster.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="POINTS", help="A .gpkg, .geojson, .shp or .csv.")
    ],
    design: Annotated[
        str | None, Option(metavar="KIND", help="stratified (by class; the default) or random.")
    ] = None,
    size: Annotated[int | None, Option("--size", "-n", metavar="N", help="The number of points.")] = None,
    margin: Annotated[
        float | None,
        Option(metavar="X", help="Or the wanted 95% margin of overall accuracy: 0.03 by default."),
    ] = None,
    expected_accuracy: Annotated[
        float, Option(metavar="X", help="A guess, from which the size follows.")
    ] = 0.8,
    floor: Annotated[
        int | None, Option(metavar="N", help="The fewest points in a class: 50 by default.")
    ] = None,
    spacing: Annotated[
        float | None, Option(metavar="M", help="The least distance between points, in metres.")
    ] = None,
    uncertain: Annotated[
        str | None, Option(metavar="CONFIDENCE", help="Pick the least certain places, for training, instead.")
    ] = None,
    area: options.Area = None,
    legend: options.Legend = None,
    ignore: options.Ignore = None,
    crs: options.Crs = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    tile_size: options.TileSize = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw points to label: a probability sample, or the doubtful places."""
    result = landloom.sample(
        map_,
        output=output,
        design=design,
        size=size,
        margin=margin,
        expected_accuracy=expected_accuracy,
        floor=floor,
        spacing=spacing,
        uncertain=uncertain,
        area=area,
        legend=legend,
        ignore=ignore,
        crs=options.other_crs(crs),
        seed=seed,
        workers=workers,
        tile_size=tile_size,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output)


def _show(result: Any) -> None:
    if result.design == "uncertain":
        printing.say(
            f"{result.points:,} doubtful places. They are for training, and can never be a probability"
            " sample."
        )
    else:
        printing.say(
            f"A {result.design} sample of {result.points:,} points, for a margin of about"
            f" ±{percent(result.expected_margin)}."
        )
    printing.table(
        ("stratum", "ha", "points"),
        ((entry.name, hectares(entry.area_ha), entry.points) for entry in result.strata),
    )
    printing.say("Fill in the reference column with each point's true class, by name or code.")
