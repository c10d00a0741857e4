from pathlib import Path
from typing import Annotated, Any

from typer import Option

from landloom.cli import options, printing

EXAMPLE = "landloom features --image scene.tif --features ndvi,glcm --set glcm.window=65 -o stack.tif"


def command(
    output: Annotated[Path, Option("--output", "-o", metavar="TIF", help="The stack to write.")],
    image: options.Images = None,
    series: options.Series = None,
    maps: options.Maps = None,
    models: options.Models = None,
    bands: options.Bands = None,
    use: options.Use = None,
    scale: options.Scale = None,
    offset: options.Offset = None,
    nodata: options.Nodata = None,
    crs: options.Crs = None,
    dates: options.Dates = None,
    season_start: options.SeasonStart = None,
    legend: options.Legends = None,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    features: options.Features = None,
    settings: options.Settings = None,
    workers: options.Workers = None,
    tile_size: options.TileSize = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the feature stack, for use elsewhere."""
    from landloom.workflows.features import features as write_features

    result = write_features(
        options.sources(
            {"Image": image, "Series": series, "Map": maps, "FromModel": models},
            legend=legend,
            dates=dates,
            season_start=season_start,
            bands=bands,
            use=use,
            scale=scale,
            offset=offset,
            nodata=nodata,
            crs=crs,
        ),
        output=output,
        features=features,
        settings=options.settings(settings),
        area=area,
        like=like,
        resolution=resolution,
        workers=workers,
        tile_size=tile_size,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output)


def _show(result: Any) -> None:
    printing.say(
        f"{len(result.features)} features of {result.width:,} x {result.height:,} cells:"
        f" {', '.join(result.features)}"
    )
