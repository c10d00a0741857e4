from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import landloom
from landloom.cli import options, printing
from landloom.cli.sources import taken

EXAMPLE = "landloom predict model.loom --image scene.tif -o map.tif --min-area 0.5ha --report map.html"


@taken(without=("FromModel", "use", "ontology"))
def command(
    model: Annotated[Path, Argument(help="A .loom file.")],
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="MAP",
            help="A .tif, a .gpkg for polygons, or a .csv for a table or chips.",
        ),
    ],
    sources: Any,
    crs: Any,
    to: Annotated[str | None, Option(metavar="NAME", help="For a translator: the map to make.")] = None,
    crosswalk: options.Crosswalk = None,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    probabilities: Annotated[
        Path | None, Option(metavar="TIF", help="Also write a band for each class.")
    ] = None,
    confidence: Annotated[
        Path | None, Option(metavar="TIF", help="Also write the highest probability.")
    ] = None,
    min_area: options.MinArea = None,
    smooth: Annotated[
        bool, Option("--smooth", help="Smooth the probabilities before choosing the class.")
    ] = False,
    mismatch: Annotated[
        str, Option(metavar="ACTION", help="For imagery unlike the model's: refuse, match or allow.")
    ] = "refuse",
    settings: options.Settings = None,
    device: options.Device = "auto",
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
    """Make a map. With no sources, of the files that the model was trained on."""
    result = landloom.predict(
        model,
        sources,
        output=output,
        to=to,
        crosswalk=crosswalk,
        probabilities=probabilities,
        confidence=confidence,
        area=area,
        like=like,
        resolution=resolution,
        crs=crs,
        min_area=min_area,
        smooth=smooth,
        mismatch=mismatch,
        settings=options.settings(settings),
        device=device,
        zones=options.zones(zones, zone_field, crs),
        table=table,
        report=report,
        workers=workers,
        tile_size=tile_size,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output, probabilities, confidence, table, report)


def _show(result: Any) -> None:
    if hasattr(result, "samples"):
        printing.table(
            ("code", "class", "samples"), ((c.code, c.name, f"{c.samples:,}") for c in result.classes), 2
        )
        return
    printing.mapped(result)
