"""The files of a folder, a zip or a tar."""

import tarfile
import zipfile
import zlib
from pathlib import Path

from landloom.core import limits
from landloom.core.errors import InputError

_MOST_MEMBERS = 100_000


class Package:
    """Nothing is unpacked."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._kind = "" if path.is_dir() else path.suffix.lower()[1:]
        try:
            if self._kind == "zip":
                with zipfile.ZipFile(path) as archive:
                    self._sizes = {member.filename: member.file_size for member in archive.infolist()}
            elif self._kind:
                with tarfile.open(path, "r:") as bundle:
                    self._sizes = {member.name: member.size for member in bundle if member.isfile()}
            else:
                files = (file for file in path.rglob("*.*") if file.is_file())
                self._sizes = {file.relative_to(path).as_posix(): file.stat().st_size for file in files}
        except (zipfile.BadZipFile, tarfile.TarError, EOFError, NotImplementedError) as error:
            raise InputError(f"{path} is damaged or cut short ({error}). Fetch it again.") from error
        limits.check(f"Files in {path}", len(self._sizes), _MOST_MEMBERS, "Is it one product?")
        self.size = sum(self._sizes.values())
        self.names = sorted(name for name in self._sizes if not Path(name).name.startswith("."))

    def address(self, name: str) -> str:
        """As GDAL takes it."""
        return (
            f"/vsi{self._kind}/{self.path}/{name.removeprefix('./')}" if self._kind else str(self.path / name)
        )

    def read(self, name: str) -> bytes:
        limits.check(
            f"Bytes in {name}", self._sizes[name], limits.METADATA_BYTES, "No real product has so many."
        )
        try:
            if self._kind == "zip":
                with zipfile.ZipFile(self.path) as archive:
                    return archive.read(name)
            if self._kind:
                with tarfile.open(self.path, "r:") as bundle:
                    return bundle.extractfile(name).read()  # type: ignore[union-attr]
        except (zipfile.BadZipFile, tarfile.TarError, zlib.error, RuntimeError) as error:
            raise InputError(f"{self.path} is damaged ({error}). Fetch it again.") from error
        return (self.path / name).read_bytes()
