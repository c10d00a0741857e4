from typing import Annotated, Any

from typer import Option

import landloom
from landloom.cli import options, printing
from landloom.report.wording import percent

EXAMPLE = "landloom compare --image scene.tif --labels polygons.gpkg --method forest --method xgboost"


def command(
    image: options.Images = None,
    series: options.Series = None,
    chips: options.Chips = None,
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
    labels: options.Labels = None,
    field: options.Field = None,
    legend: options.Legends = None,
    ignore: options.Ignore = None,
    area: options.Area = None,
    like: options.Like = None,
    resolution: options.Resolution = None,
    method: Annotated[
        list[str] | None, Option(metavar="NAME", help="A method to compare. Repeatable.")
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="LIST", help="A feature set to compare. Repeatable.")
    ] = None,
    settings: options.Settings = None,
    validation: options.Validation = "matched",
    learning_curve: Annotated[bool, Option("--learning-curve", help="Also score with fewer labels.")] = False,
    tune: options.Tune = 0,
    time_limit: options.TimeLimit = None,
    device: options.Device = "auto",
    report: options.Report = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Validate several methods or feature sets on the same folds."""
    label_legend, map_legends = options.legends(legend)
    result = landloom.compare(
        options.sources(
            {"Image": image, "Series": series, "Chips": chips, "Map": maps, "FromModel": models},
            legend=map_legends,
            dates=dates,
            season_start=season_start,
            bands=bands,
            use=use,
            scale=scale,
            offset=offset,
            nodata=nodata,
            crs=crs,
        ),
        options.labels(labels, field, label_legend, ignore, crs),
        methods=",".join(method or ["auto"]),
        feature_sets=features,
        settings=options.settings(settings),
        validation=validation,
        learning_curve=learning_curve,
        tune=tune,
        time_limit=time_limit,
        device=device,
        area=area,
        like=like,
        resolution=resolution,
        report=report,
        seed=seed,
        workers=workers,
        overwrite=overwrite,
    )
    printing.emit(result, as_json, _show, report)


def _show(result: Any) -> None:
    split = f"in {result.folds} {result.scheme} folds; ± is the deviation across folds"
    printing.say(f"{result.samples:,} samples {split if result.folds > 1 else 'with one hold-out'}.")
    printing.say(result.statement)
    rows = (
        (
            c.name,
            _with_spread(c.overall_accuracy, c.overall_accuracy_sd),
            _with_spread(c.macro_f1, c.macro_f1_sd),
            f"{c.fit_s:.2f}",
            f"{c.predict_us_per_sample:.1f}",
        )
        for c in result.candidates
    )
    printing.table(("candidate", "overall accuracy", "macro F1", "fit s", "predict µs"), rows)
    if curve := result.candidates[0].learning_curve:
        scores = (
            (c.name, *(percent(point.overall_accuracy) for point in c.learning_curve))
            for c in result.candidates
        )
        printing.table(["share of the labels", *(percent(point.share, 0) for point in curve)], scores)
    printing.say(result.verdict)


def _with_spread(share: float, deviation: float | None) -> str:
    return percent(share) + ("" if deviation is None else f" ± {percent(deviation)}")
