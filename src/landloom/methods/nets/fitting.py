"""From a batch to a fitted network."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Job
from landloom.methods.nets import extra, lessons
from landloom.methods.nets.fitted import Net, net_of
from landloom.methods.nets.loop import teach
from landloom.methods.nets.settings import Network, PatchNetwork

_LESSONS: dict[str, type[lessons.Rows]] = {
    "patch": lessons.Pictures,
    "dense patch": lessons.DensePictures,
    "objects": lessons.SparseRows,
}


@contextmanager
def own_state(job: Job) -> Iterator[torch.device]:
    """The caller's random numbers and thread count come back untouched."""
    threads, device = torch.get_num_threads(), extra.device_named(job.device)
    with torch.random.fork_rng([device] * (device.type == "cuda")):
        torch.manual_seed(job.seed)
        torch.set_num_threads(job.workers)
        try:
            yield device
        except torch.OutOfMemoryError as error:
            raise InputError(
                "The GPU ran out of memory. Lower --set batch=N, or use --device cpu."
            ) from error
        finally:
            torch.set_num_threads(threads)


def identity(method: Network, job: Job, *arrays: Array) -> str:
    digest = hashlib.sha256(f"{type(method).__name__} {method.model_dump_json()} {job.seed}".encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def weights_of(network: nn.Module) -> dict[str, Array]:
    return {
        f"weights/{name}": tensor.contiguous().cpu().numpy() for name, tensor in network.state_dict().items()
    }


def fit(method: Network, batch: Batch, job: Job) -> Net:
    started, features = (
        time.monotonic(),
        batch.values.shape[1] // (batch.encoding[1] if batch.encoding else 1),
    )
    kind = _LESSONS.get(method.view(), lessons.Rows)
    with own_state(job) as device:
        network = method.build(features, batch.classes, pretrained=True)
        if isinstance(method, PatchNetwork):
            _try_window(network, method, features)
            network.to(memory_format=torch.channels_last)
        lesson = kind(method, batch, job, device)
        constants = vars(lesson.standardiser) if method.is_standardised else {}
        key = identity(method, job, np.asarray(batch.values.data), batch.labels, *constants.values())
        curve = teach(network.to(device), lesson, method, job, key, started)
        return net_of(method, constants | weights_of(network), features, batch.classes, curve).on(job.device)


def _try_window(network: nn.Module, method: PatchNetwork, features: int) -> None:
    try:
        with torch.no_grad():
            network.eval()(torch.zeros(1, features, method.window, method.window))
    except (RuntimeError, AssertionError) as error:
        raise InputError(
            f"The network cannot take pictures of {method.window} px ({error!s:.120}). Enlarge them with"
            " --set zoom=N or window=N, or choose another backbone."
        ) from error
