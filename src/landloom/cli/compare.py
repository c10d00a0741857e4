from typing import Annotated, Any

from typer import Option

import landloom
from landloom.cli import options, printing
from landloom.cli.sources import taken
from landloom.report.wording import percent

EXAMPLE = "landloom compare --image scene.tif --labels polygons.gpkg --method forest --method xgboost"


@taken()
def command(
    sources: Any,
    labels: Any,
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
    ablate: Annotated[
        bool, Option("--ablate", help="Also leave out each source, to see what it adds.")
    ] = False,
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
    """Validate several methods or feature sets on the same folds."""
    result = landloom.compare(
        sources,
        labels,
        methods=",".join(method or ["auto"]),
        feature_sets=features,
        settings=options.settings(settings),
        validation=validation,
        learning_curve=learning_curve,
        ablate=ablate,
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
    if result.additions:
        added = (
            (a.candidate, a.source, f"{100 * a.overall_accuracy:+.1f}", f"{100 * a.macro_f1:+.1f}")
            for a in result.additions
        )
        printing.table(("candidate", "source", "adds to overall accuracy", "to macro F1"), added, 2)
    printing.say(result.verdict)


def _with_spread(share: float, deviation: float | None) -> str:
    return percent(share) + ("" if deviation is None else f" ± {percent(deviation)}")
