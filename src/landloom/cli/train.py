from pathlib import Path
from typing import Annotated, Any

from typer import Option

import landloom
from landloom.cli import options, printing
from landloom.cli.sources import taken

EXAMPLE = "landloom train --image scene.tif --labels polygons.gpkg -o model.loom --report training.html"


@taken()
def command(
    output: Annotated[Path, Option("--output", "-o", metavar="MODEL", help="The .loom file to write.")],
    sources: Any,
    labels: Any,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help=(
                "auto, xgboost, forest, extratrees, kernel, muse, stack; smallcnn, alexnet, resnet, densenet,"
                " segnet, fcn, deeplab, unet, tempcnn, perceiver, or a timm backbone. Between maps: auto,"
                " statistical, mono, mlct."
            ),
        ),
    ] = "auto",
    features: options.Features = None,
    settings: options.Settings = None,
    validation: options.Validation = "matched",
    tune: options.Tune = 0,
    time_limit: options.TimeLimit = None,
    device: options.Device = "auto",
    report: options.Report = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a model, and estimate how accurate its map will be."""
    result = landloom.train(
        sources,
        labels,
        output=output,
        method=method,
        features=features,
        settings=options.settings(settings),
        validation=validation,
        tune=tune,
        time_limit=time_limit,
        device=device,
        area=area,
        like=like,
        resolution=resolution,
        report=report,
        seed=seed,
        workers=workers,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, output, report)


def _show(result: Any) -> None:
    if hasattr(result, "maps"):
        printing.say(f"Fitted {result.method} between {', '.join(result.maps)}.")
        printing.pairs(result.to_dict()["validation"])
        return
    printing.say(
        f"Fitted {result.fitted} on {result.samples:,} samples of {len(result.classes)} classes, with"
        f" {len(result.features)} features."
    )
    if result.tuning:
        found = " ".join(f"{key}={value}" for key, value in result.tuning.settings.items())
        printing.say(f"The best of {result.tuning.trials} trials: {found or 'the defaults'}.")
    if result.validation.overall_accuracy is None:
        printing.say(result.validation.statement)
    else:
        printing.accuracy(result.validation, f"Validation ({result.validation.scheme}): overall accuracy")
