from pathlib import Path
from typing import Annotated, Any

from typer import Option

from landloom.cli import options, printing
from landloom.cli.sources import taken
from landloom.core.errors import listing

EXAMPLE = "landloom features --image scene.tif --features ndvi,glcm --set glcm.window=65 -o stack.tif"


@taken(without=("Chips",))
def command(
    output: Annotated[
        Path, Option("--output", "-o", metavar="PATH", help="A .tif, or an .npz for a sparse encoding.")
    ],
    sources: Any,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    features: options.Features = None,
    settings: options.Settings = None,
    workers: options.Workers = None,
    tile_size: options.TileSize = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the feature stack, for use elsewhere."""
    from landloom.workflows.features import features as write_features

    result = write_features(
        sources,
        output=output,
        features=features,
        settings=options.settings(settings),
        area=area,
        like=like,
        resolution=resolution,
        workers=workers,
        tile_size=tile_size,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output)


def _show(result: Any) -> None:
    printing.say(
        f"{len(result.features)} features of {result.width:,} x {result.height:,} cells:"
        f" {listing(result.features, 200)}"
    )
