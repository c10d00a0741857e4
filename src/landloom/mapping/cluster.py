"""Tile functions on a Dask cluster."""

import os
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from landloom.core import extras, limits
from landloom.core.errors import InputError
from landloom.core.progress import note
from landloom.core.version import __version__

_PATIENCE_S = 10
_loaded: dict[str, Callable[[Any], Any]] = {}
"""On a worker: the functions of the latest jobs."""
_loading = threading.Lock()


def connect(address: str) -> Any:
    extras.require("cluster", "--scheduler needs Dask")
    from distributed import Client

    try:
        return Client(address, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`."
        ) from error


@contextmanager
def submitting(address: str, work: Callable[[Any], Any]) -> Iterator[tuple[Callable[[Any], Any], int]]:
    """A function from a job to its future, and the cluster's threads. `work` travels once to each worker."""
    import cloudpickle
    from distributed import KilledWorker

    with connect(address) as client:
        if not client.nthreads():
            note(f"The scheduler has no workers yet. Waiting for `dask worker {address}`.")
            client.wait_for_workers(1)
        token, packed = uuid.uuid4().hex, cloudpickle.dumps(work)
        # As a task's result, not scattered: the scheduler can then make it again if every worker is lost.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            shared = client.submit(bytes, packed, key=f"landloom-{token}")
        try:
            yield (
                lambda job: client.submit(_run, __version__, token, shared, [job], pure=False),
                sum(client.nthreads().values()),
            )
        except (KilledWorker, CancelledError) as error:
            raise ConnectionError(
                f"The cluster at {address} failed ({error}). The same command carries on from here."
            ) from error


def _run(version: str, token: str, packed: bytes, jobs: list[Any]) -> Any:
    import cloudpickle
    from rasterio.env import set_gdal_config

    if version != __version__:
        raise InputError(f"A worker has landloom {__version__}, not {version}. Install the same on all.")
    with _loading:
        if token not in _loaded:
            if "GDAL_CACHEMAX" not in os.environ:
                set_gdal_config("GDAL_CACHEMAX", limits.RASTER_CACHE_BYTES)
            for old in list(_loaded)[:-1]:
                del _loaded[old]
            _loaded[token] = cloudpickle.loads(packed)
        work = _loaded[token]
    return work(jobs[0])
