"""The zip that holds a model. Opening it runs no code and contacts no host."""

import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors
from pydantic import ValidationError

from landloom.core import limits
from landloom.core.errors import InputError
from landloom.mapping.outputs import PathLike

FORMAT_VERSION = 2
"""Version 2 only adds to 1, whose files are read as they are."""
MANIFEST, ARRAYS = "manifest.json", "arrays.safetensors"
_DAMAGE = (
    ValueError,
    LookupError,
    TypeError,
    ArithmeticError,
    EOFError,
    RuntimeError,
    OSError,
    zipfile.BadZipFile,
    zlib.error,
    safetensors.SafetensorError,
)


@contextmanager
def reading(path: PathLike) -> Iterator[zipfile.ZipFile]:
    """Whatever fails to add up inside becomes one message."""
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"The model {path} does not exist. `landloom train` makes one.")
    try:
        with zipfile.ZipFile(file) as archive:
            for name, limit in ((MANIFEST, limits.MANIFEST_BYTES), (ARRAYS, limits.MODEL_BYTES)):
                size = sum(
                    member.file_size for member in archive.infolist() if member.filename.endswith(name)
                )
                limits.check(f"Bytes in {name}", size, limit, "No real model is that large.")
            yield archive
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from error
    except _DAMAGE as error:
        raise InputError(
            f"{path} is not a landloom model, or is damaged ({error}). Copy or train it again."
        ) from error


def read_manifest(archive: zipfile.ZipFile, folder: str = "") -> dict[str, Any]:
    stated = json.loads(archive.read(folder + MANIFEST))
    if stated["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"It has format version {stated['format_version']}, and this landloom reads up to"
            f" {FORMAT_VERSION}. Upgrade landloom."
        )
    return stated


def write_member(archive: zipfile.ZipFile, name: str, content: bytes, packed: bool = True) -> None:
    # A bare ZipInfo has a fixed date, so the same model is the same bytes.
    archive.writestr(
        zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED, 1
    )
