"""The `landloom` command."""

import gc
import logging
import os
import shlex
import signal
import sys
from typing import Annotated, Any, cast

import typer
from typer.core import TyperCommand

from landloom.cli import (
    assess,
    change,
    compare,
    demo,
    download,
    features,
    info,
    predict,
    sample,
    train,
    translate,
)
from landloom.core.errors import InputError, listing
from landloom.core.progress import invocation, log
from landloom.core.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


class _Command(TyperCommand):
    def invoke(self, ctx: Any) -> Any:
        if ctx.args:
            raise InputError(
                f"Unexpected arguments: {listing(ctx.args, 3)}. If the shell expanded a glob, put it in"
                " quotes: --image 'B*.tif'."
            )
        log.setLevel(logging.ERROR if ctx.params.get("quiet") else logging.WARNING)
        return super().invoke(ctx)


for module in (demo, info, train, predict, sample, assess, change, translate, compare, features, download):
    name = module.__name__.rpartition(".")[2]
    app.command(
        name,
        cls=_Command,
        epilog=f"\b\nExample:\n  {module.EXAMPLE}",
        context_settings={"allow_extra_args": True},
    )(module.command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"landloom {__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Land-cover and land-use maps from whatever you have, with an accuracy figure you can defend."""


def run(arguments: list[str]) -> int:
    """Run one command line and return its exit status."""
    notes = logging.StreamHandler(sys.stderr)
    notes.setFormatter(logging.Formatter("note: %(message)s"))
    log.addHandler(notes)
    token = invocation.set(shlex.join(["landloom", *arguments]))
    try:
        app(arguments, prog_name="landloom")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    finally:
        invocation.reset(token)
        log.removeHandler(notes)
        log.setLevel(logging.NOTSET)
    return 0


def main() -> None:
    # Leaving by an exception lets a terminated job remove its half-written files.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # The tile engine has the cores; BLAS's own threads would only spin beside it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A class name must not end a finished job on a terminal that cannot show it.
    cast(Any, sys.stdout).reconfigure(errors="replace")
    # Imports make many objects that live to the end, so searching them for cycles is time lost.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
