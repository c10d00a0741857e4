"""What makes two runs the same job, so that the second may carry on from the first's tiles."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from landloom.core.grid import Grid
from landloom.core.version import __version__
from landloom.mapping.outputs import journal_beside
from landloom.mapping.tiles import Engine
from landloom.sources.files import is_raster, open_rasters
from landloom.sources.raster import Raster

_COMPANIONS = (".dbf", ".shx", ".prj", ".cpg")


class _InMemoryError(Exception):
    """Nothing says whether such an input has changed."""


def resumable(
    engine: Engine, staged: Path, *facts: Any, masks: tuple[Any, ...] = (), crs: Any = None
) -> Engine:
    """`facts` are settings, paths, rasters and descriptions of sources.

    `masks` may be rasters or polygons.
    """
    opened = [open_rasters(one, crs) if is_raster(one) else one for one in masks]
    try:
        marks = list(_marks([__version__, facts, opened]))
    except _InMemoryError:
        return engine
    return replace(engine, journal=journal_beside(staged, hashlib.sha256(repr(marks).encode()).hexdigest()))


def _marks(fact: Any) -> Iterator[Any]:
    if isinstance(fact, Raster):
        if fact.array is not None:
            raise _InMemoryError
        yield from _marks([fact.path, fact.files])
        yield fact.bands
    elif isinstance(fact, str | os.PathLike):
        yield os.fspath(fact)
        yield from _file_marks(os.fspath(fact).partition("|")[0])
    elif fact is None or isinstance(fact, int | float | Grid):
        yield fact
    elif isinstance(fact, list | tuple):
        yield [list(_marks(item)) for item in fact]
    elif isinstance(fact, dict):
        yield from _marks(list(fact.items()))
    elif is_dataclass(fact):
        yield from _marks([getattr(fact, item.name) for item in fields(fact)])
    else:
        raise _InMemoryError


def _file_marks(name: str) -> Iterator[Any]:
    # Unlike Path's, these take any text.
    if not os.path.exists(path := os.path.expanduser(name)):  # noqa: PTH110, PTH111
        return
    file = Path(path)
    if file.is_dir():
        # A folder of rasters speaks through them, and may also hold the output.
        parts = [
            one for one in file.iterdir() if file.suffix == ".gdb" or one.suffix in (".shp", *_COMPANIONS)
        ]
    else:
        parts = [file, Path(f"{file}-wal"), *(file.with_suffix(end) for end in _COMPANIONS)]
    for part in sorted(filter(Path.is_file, parts)):
        status = part.stat()
        yield str(part.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns
