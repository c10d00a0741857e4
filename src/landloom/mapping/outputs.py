"""Outputs that appear whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

from landloom.core.errors import InputError, listing

PathLike = str | os.PathLike[str]
RASTER = (".tif", ".tiff")
_STALE_SIDECARS = (".aux.xml", ".ovr", ".msk", "-wal", "-shm")


class Outputs:
    """Claim every output before work starts and write it at the path given back.

    On a clean exit all are moved into place with their sidecars. On any other, none is.
    """

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._staged: dict[Path, Path] = {}

    def claim(self, path: PathLike, suffixes: Sequence[str] = ()) -> Path:
        target = Path(path).expanduser().resolve()
        if suffixes and target.suffix.lower() not in suffixes:
            raise InputError(f"{path}: this output must end in one of {listing(suffixes)}.")
        if target in self._staged:
            raise InputError(f"{path} is given for two outputs. Give each its own name.")
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a file. Give a file name for the output.")
        if target.exists() and not self._overwrite:
            raise InputError(f"{path} already exists. Pass --overwrite to replace it.")
        beside = next(folder for folder in target.parents if folder.exists())
        try:
            self._staged[target] = Path(tempfile.mkdtemp(prefix=".landloom-", dir=beside))
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror} ({beside}).") from error
        return self._staged[target] / target.name

    def claim_if(self, path: PathLike | None, suffixes: Sequence[str] = ()) -> Path | None:
        return None if path is None else self.claim(path, suffixes)

    def protect(self, inputs: Iterable[object]) -> None:
        """Refuse to replace a file that the same job reads. Inputs that are not paths are passed over."""
        for path in inputs:
            if (
                isinstance(path, str | os.PathLike)
                and Path(str(path).partition("|")[0]).resolve() in self._staged
            ):
                raise InputError(f"{path} is both an input and an output. Give the output another name.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._commit()
        finally:
            for folder in self._staged.values():
                shutil.rmtree(folder, ignore_errors=True)

    def _commit(self) -> None:
        for target, folder in self._staged.items():
            target.parent.mkdir(parents=True, exist_ok=True)
            for ending in _STALE_SIDECARS:
                target.with_name(target.name + ending).unlink(missing_ok=True)
            for file in folder.iterdir():
                destination = target.with_name(file.name)
                if file.is_file() and not _is_users_style(destination):
                    file.replace(destination)


def _is_users_style(path: Path) -> bool:
    return path.suffix == ".qml" and path.is_file() and b'generator="landloom"' not in path.read_bytes()


def scratch_beside(staged: Path) -> Path:
    """A folder for working files, on the output's own disk, that goes when the job ends."""
    return Path(tempfile.mkdtemp(dir=staged.parent))
