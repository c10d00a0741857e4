"""What every verb shares: its notes, its open files, the record of how it was called, and its result."""

import functools
import numbers
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any, ParamSpec, TypeVar

from landloom.core.errors import InputError
from landloom.core.progress import collecting_notes, invocation, notes_so_far
from landloom.sources.raster import raster_session

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def verb(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    @functools.wraps(function)
    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        seed = kwargs.get("seed", 0)
        if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**32:
            raise InputError(f"--seed is {seed}; it must be a whole number from 0 to {2**32 - 1}.")
        if "seed" in kwargs:
            kwargs["seed"] = int(seed)
        written = [*map(_as_code, args), *(f"{name}={_as_code(value)}" for name, value in kwargs.items())]
        token = invocation.set(invocation.get() or f"landloom.{function.__name__}({', '.join(written)})")
        try:
            with collecting_notes(), raster_session():
                return function(*args, **kwargs)
        finally:
            invocation.reset(token)

    return run


def _as_code(value: Any) -> str:
    if isinstance(value, os.PathLike):
        return repr(os.fspath(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_as_code, value))}]"
    if type(value).__name__ in ("Image", "Series", "Chips", "Osm", "Map", "FromModel", "Labels", "Zones"):
        given = (f"{name}={_as_code(item)}" for name, item in vars(value).items() if item is not None)
        return f"landloom.{type(value).__name__}({', '.join(given)})"
    return (
        repr(value)
        if value is None or isinstance(value, str | int | float | dict)
        else f"<{type(value).__name__}>"
    )


@dataclass(frozen=True, kw_only=True)
class Result:
    notes: list[str] = field(default_factory=notes_so_far)
    """What was assumed or left out on the way."""

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return plain(self)


def plain(value: Any) -> Any:
    """Results as dicts and lists. Fields that are left out of the repr are left out here."""
    if is_dataclass(value):
        return {
            item.name.rstrip("_"): plain(getattr(value, item.name)) for item in fields(value) if item.repr
        }
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value
