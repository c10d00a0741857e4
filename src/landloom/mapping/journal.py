"""Finished tiles, kept on disk so that an interrupted job can carry on."""

import hashlib
import io
import pickle
import struct
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from landloom.core.progress import note

PREFIX = "tiles-"
_LENGTH = struct.Struct("<Q")
_WORTH_PACKING = 2**22
"""Larger results are probabilities, which hardly shrink."""
_ARRAY_PARTS = ("_frombuffer", "_reconstruct", "scalar", "dtype", "ndarray")
Runner = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


class _PlainData(pickle.Unpickler):
    """Arrays and named tuples only, so that reading runs no code."""

    def find_class(self, module: str, name: str) -> Any:
        found, package = getattr(sys.modules.get(module), name, None), module.partition(".")[0]
        is_record = package == "landloom" and isinstance(found, type) and issubclass(found, tuple)
        if is_record or (package == "numpy" and name in _ARRAY_PARTS):
            return found
        raise pickle.UnpicklingError(f"{module}.{name} is not plain data")


def _with_record(work: Callable[[Any], Any], job: Any) -> tuple[Any, bytes]:
    plain = pickle.dumps(result := work(job), protocol=5)
    return result, zlib.compress(plain, int(len(plain) < _WORTH_PACKING))


class Journal:
    """A file for each pass over the tiles, with the results in order. `identity` is of all that made them."""

    def __init__(self, folder: Path, identity: str) -> None:
        self._folder, self._prefix, self._passes = folder, f"{PREFIX}{identity[:32]}-", count()
        for stale in (file for file in folder.glob(f"{PREFIX}*") if not file.name.startswith(self._prefix)):
            note(
                "An earlier run was cut short, but its model, inputs or settings differ. This one starts"
                " afresh."
            )
            stale.unlink()

    def results(self, run: Runner, work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
        digest = hashlib.sha256(repr((next(self._passes), jobs)).encode()).hexdigest()[:16]
        with (self._folder / f"{self._prefix}{digest}").open("a+b") as file:
            size, done, end = file.tell(), 0, file.seek(0)
            while done < len(jobs):
                try:
                    (length,) = _LENGTH.unpack(file.read(_LENGTH.size))
                    result = _PlainData(io.BytesIO(zlib.decompress(file.read(min(length, size))))).load()
                except (struct.error, zlib.error, pickle.UnpicklingError):
                    break
                done, end = done + 1, file.tell()
                yield result
            file.truncate(end)
            if done:
                note(f"Resumed: {done:,} of {len(jobs):,} tiles were finished already.")
            for result, record in run(partial(_with_record, work), jobs[done:]):
                file.write(_LENGTH.pack(len(record)) + record)
                file.flush()
                yield result
