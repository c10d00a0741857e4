"""A download that resumes, and is checked before it appears."""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from http import HTTPStatus
from pathlib import Path

from landloom.core.errors import InputError
from landloom.core.progress import track

_BLOCK = 2**16
_TRIES = 4
"""In a row without progress."""
_PAUSE_S = 1.0


def has_digest(path: Path, md5: str) -> bool:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest() == md5


def fetch(address: str, md5: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    partial, failures = target.with_name(f"{target.name}.part"), 0
    partial.touch()
    while True:
        had = partial.stat().st_size
        try:
            _continue(address, partial)
            break
        except (urllib.error.URLError, http.client.HTTPException, ConnectionError, TimeoutError) as error:
            failures = 0 if partial.stat().st_size > had else failures + 1
            if failures >= _TRIES or getattr(error, "code", 0) in (
                HTTPStatus.FORBIDDEN,
                HTTPStatus.NOT_FOUND,
            ):
                if not partial.stat().st_size:
                    partial.unlink()
                raise InputError(
                    f"{address} could not be downloaded ({error}). The same command carries on from where it"
                    " stopped."
                ) from error
            time.sleep(_PAUSE_S * failures)
    if not has_digest(partial, md5):
        partial.unlink()
        raise InputError(f"What {address} sent does not have the published MD5, {md5}, and was discarded.")
    partial.replace(target)


def _continue(address: str, partial: Path) -> None:
    request = urllib.request.Request(address, headers={"Range": f"bytes={partial.stat().st_size}-"})
    try:
        reply = urllib.request.urlopen(request, timeout=60)
    except urllib.error.HTTPError as error:
        if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
            return
        raise
    with reply, partial.open("ab" if reply.status == HTTPStatus.PARTIAL_CONTENT else "wb") as file:
        for block in track(
            iter(lambda: reply.read(_BLOCK), b""), (reply.length or 0) // _BLOCK + 1, "Downloading"
        ):
            file.write(block)
        if reply.length:
            raise http.client.IncompleteRead(b"", reply.length)
