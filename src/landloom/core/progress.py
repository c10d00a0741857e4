"""Notes and progress bars. Both go to stderr, and only from the thread that runs the workflow."""

import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

log = logging.getLogger("landloom")
_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)
invocation: ContextVar[str] = ContextVar("invocation", default="")
"""The command or call that is running, for reports to quote."""
Item = TypeVar("Item")


def note(text: str) -> None:
    """Tell the user, once, of something that was assumed or left out. Results carry their notes too."""
    notes = _notes.get()
    if notes is not None:
        if text in notes:
            return
        notes.append(text)
    log.warning("%s", text)


def notes_so_far() -> list[str]:
    return list(_notes.get() or ())


@contextmanager
def collecting_notes() -> Iterator[None]:
    token = _notes.set([])
    try:
        yield
    finally:
        _notes.reset(token)


@contextmanager
def silenced() -> Iterator[None]:
    """For work that the user has been told about before."""
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)


def track(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    """Show a bar while iterating, if someone is watching and has not silenced the log."""
    if not (label and sys.stderr.isatty() and log.isEnabledFor(logging.WARNING)):
        yield from items
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        for item in items:
            yield item
            bar.advance(task)
