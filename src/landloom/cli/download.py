from pathlib import Path
from typing import Annotated

from typer import Argument

import landloom
from landloom.cli import options, printing

EXAMPLE = "landloom download eurosat data"


def command(
    name: Annotated[str, Argument(help="eurosat (95 MB) or eurosat-13-bands (2 GB).")],
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put it.")] = Path(),
    as_json: options.Json = False,
    quiet: options.Quiet = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Fetch a public data set, and check it. An interrupted download carries on."""
    result = landloom.download(name, folder, overwrite=overwrite)
    printing.emit(result, as_json, lambda result: printing.say(result.credit), result.path)
