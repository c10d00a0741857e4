from pathlib import Path
from typing import Annotated, Any

from typer import Argument

import landloom
from landloom.cli import options, printing
from landloom.report.wording import percent

EXAMPLE = "landloom demo"


def command(
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put the files.")] = Path(
        "landloom-demo"
    ),
    seed: options.Seed = 0,
    workers: options.Workers = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Train, map, sample and assess on a synthetic landscape."""
    result = landloom.demo(folder, seed=seed, workers=workers, overwrite=overwrite)
    printing.emit(result, as_json, _show)


def _show(result: Any) -> None:
    printing.say("The landscape is synthetic, so the truth is known and the figures can be checked.")
    printing.say(
        f"Training estimated {percent(result.validated_accuracy)}; the map's true accuracy is"
        f" {percent(result.true_accuracy)}."
    )
    printing.accuracy(
        result.assessment, f"From a sample of {result.assessment.samples} points: overall accuracy"
    )
    printing.say(f"The commands are in {result.folder / 'ABOUT.txt'}, and a picture in {result.picture}.")
    printing.say(f"Open {result.report} in a browser.")
