"""Outputs that appear whole or not at all."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from landloom.core.errors import InputError, listing
from landloom.mapping.journal import PREFIX, Journal

PathLike = str | os.PathLike[str]
_STAGE = "stage"
RASTER = (".tif", ".tiff")
_STALE_SIDECARS = (".aux.xml", ".ovr", ".msk", "-wal", "-shm")


class Outputs:
    """Claim every output before work starts and write it at the path given back.

    On a clean exit all are moved into place with their sidecars. On any other, none is, and only
    the journal of finished tiles stays.
    """

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._staged: dict[Path, Path] = {}
        self._locks = ExitStack()

    def check(self, path: PathLike) -> Path:
        target = Path(path).expanduser().resolve()
        if target.exists() and not target.is_file():
            raise InputError(f"{path} is not a file. Give a file name for the output.")
        if target.exists() and not self._overwrite:
            raise InputError(f"{path} already exists. Pass --overwrite to replace it.")
        return target

    def claim(self, path: PathLike, suffixes: Sequence[str] = ()) -> Path:
        target = self.check(path)
        if suffixes and target.suffix.lower() not in suffixes:
            raise InputError(f"{path}: this output must end in one of {listing(suffixes)}.")
        if target in self._staged:
            raise InputError(f"{path} is given for two outputs. Give each its own name.")
        beside = next(folder for folder in target.parents if folder.exists())
        # The name follows from the output's, so that the next run finds what this one leaves.
        home = beside / f".landloom-{hashlib.sha256(os.fsencode(target)).hexdigest()[:12]}"
        try:
            home.mkdir(0o700, exist_ok=True)
            if home.is_symlink():
                raise InputError(f"The link {home} is in the way. Remove it.")
            self._locks.enter_context(FileLock(home / "lock", timeout=0))
            shutil.rmtree(home / _STAGE, ignore_errors=True)
            (home / _STAGE).mkdir()
        except Timeout as error:
            raise InputError(
                f"Another run is writing {path}. Wait for it, or choose another name."
            ) from error
        except OSError as error:
            raise InputError(f"{path} cannot be written: {error.strerror} ({beside}).") from error
        self._staged[target] = home / _STAGE
        return home / _STAGE / target.name

    def claim_if(self, path: PathLike | None, suffixes: Sequence[str] = ()) -> Path | None:
        return None if path is None else self.claim(path, suffixes)

    def protect(self, inputs: Iterable[object]) -> None:
        """Refuse to replace a file that the same job reads. Inputs that are not paths are passed over."""
        for given in inputs:
            if isinstance(given, list | tuple):
                self.protect(given)
            if not isinstance(given, str | os.PathLike):
                continue
            path = Path(str(given).partition("|")[0]).expanduser().resolve()
            for target in self._staged:
                is_tile = target.suffix.lower() in RASTER and (
                    target.parent == path or fnmatchcase(str(target), str(path))
                )
                if target == path or (is_tile and target.exists()):
                    raise InputError(
                        f"{target.name} is both an input and an output. Give the output another name."
                    )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                self._commit()
        finally:
            self._locks.close()
            for folder in self._staged.values():
                resumes = failure and any(file.stat().st_size for file in folder.parent.glob(f"{PREFIX}*"))
                shutil.rmtree(folder if resumes else folder.parent, ignore_errors=True)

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


def journal_beside(staged: Path, identity: str) -> Journal:
    return Journal(staged.parent.parent, identity)


def forget_tiles(staged: Path) -> None:
    """For a job that would only fail again."""
    for file in staged.parent.parent.glob(f"{PREFIX}*"):
        file.unlink()
