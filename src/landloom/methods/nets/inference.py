"""Running a fitted network quickly."""

import copy
import threading
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.methods.nets import extra
from landloom.methods.nets.attention import entries
from landloom.methods.nets.augmentation import turned
from landloom.methods.nets.precision import computing_in, half_precision
from landloom.methods.nets.settings import Network, PatchNetwork
from landloom.methods.nets.standard import Standardiser, laid_out
from landloom.methods.scores import part

_CELLS_AT_ONCE = {"cpu": 2**16}
_CELLS_ON_A_GPU = 2**18
_ROWS_AT_ONCE, _SPARSE_ROWS = 256, 128


def rebuilt(build: Callable[[], nn.Module], arrays: Mapping[str, Array]) -> nn.Module:
    """No memory is taken for an architecture until the stored weights are known to fit it."""
    weights = {name: torch.tensor(array) for name, array in part(arrays, "weights/").items()}
    with torch.device("meta"):
        wanted = {name: tensor.numel() for name, tensor in build().state_dict().items()}
    if wanted != {name: tensor.numel() for name, tensor in weights.items()}:
        raise InputError("The model's weights do not fit its architecture. Copy or train it again.")
    with torch.random.fork_rng([]):
        network = build()
    network.load_state_dict(
        {name: weights[name].view(own.shape) for name, own in network.state_dict().items()}
    )
    return network.eval().requires_grad_(False)


def folded(network: nn.Module, probe: Tensor) -> nn.Module:
    """With each batch normalisation taken into the convolution before it, if that changes no result."""
    quick, made = copy.deepcopy(network), {}
    pairs: list[tuple[nn.Conv2d, Any]] = []

    def watch(layer: nn.Module, given: tuple[Tensor], result: Tensor) -> None:
        if isinstance(layer, nn.Conv2d):
            made[id(result)] = layer, result
        elif id(given[0]) in made:
            pairs.append((made.pop(id(given[0]))[0], layer))

    watched = (layer for layer in quick.modules() if isinstance(layer, nn.Conv2d | nn.BatchNorm2d))
    hooks = [layer.register_forward_hook(watch) for layer in watched]
    expected = quick(probe)
    for hook in hooks:
        hook.remove()
    names = {layer: name for name, layer in quick.named_modules()}
    for convolution, norm in pairs:
        convolution.weight, convolution.bias = fuse_conv_bn_weights(
            convolution.weight,
            convolution.bias,
            norm.running_mean,
            norm.running_var,
            norm.eps,
            norm.weight,
            norm.bias,
        )
        # timm keeps the activation inside the normalisation.
        quick.set_submodule(names[norm], getattr(norm, "act", nn.Identity()))
    is_same = (quick(probe) - expected).abs().max() <= 1e-3 * expected.abs().max()
    return quick if is_same else network


def keep_to_one_thread() -> None:
    """The tile engine's threads have a core each."""
    if threading.current_thread() is not threading.main_thread() and torch.get_num_threads() > 1:
        torch.set_num_threads(1)


class Runner:
    def __init__(
        self, method: Network, arrays: Mapping[str, Array], features: int, classes: int, device: str
    ) -> None:
        self._arguments = method, arrays, features, classes, device
        self._are_scores = not (isinstance(method, PatchNetwork) and method.scan.weighed)
        self._device, self._planes = extra.device_named(device), classes
        self._arrays = arrays
        network = rebuilt(lambda: method.build(features, classes, pretrained=False), arrays)
        self._views, self._dense, self._count = 1, False, _ROWS_AT_ONCE
        self._half = None
        if isinstance(method, PatchNetwork):
            probe = torch.randn(1, features, method.window, method.window, generator=torch.Generator())
            network = folded(network, probe).to(memory_format=torch.channels_last)
            self._planes = classes if self._are_scores else network(probe).shape[1]
            self._views, self._dense = method.views, method.scan.dense
            cells = _CELLS_AT_ONCE.get(self._device.type, _CELLS_ON_A_GPU)
            self._count = max(1, cells // method.scan.window**2)
            self._half = half_precision(method, self._device)
            # Once, rather than for every batch.
            for layer in (
                layer for layer in network.modules() if isinstance(layer, nn.Conv2d) and self._half
            ):
                layer.to(self._half)
        self._network = network.to(self._device)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker builds it again, for its own device."""
        return type(self), self._arguments

    @torch.inference_mode()
    def __call__(self, values: Array) -> Array:
        keep_to_one_thread()
        found = np.empty((self._planes, len(values), *values.shape[2:] * self._dense), np.float32)
        for start in range(0, len(values), self._count):
            given = values[start : start + self._count]
            # Rounding depends on a batch's size, and a map must not depend on how its cells were batched.
            batch = torch.zeros(len(given) if self._dense else self._count, *values.shape[1:])
            batch.numpy()[: len(given)] = given
            standard = Standardiser(self._arrays["centre"], self._arrays["spread"])(batch.to(self._device))
            total = sum(self._view(standard, view) for view in range(self._views))
            assert isinstance(total, Tensor)
            found[:, start : start + len(given)] = (
                (total[: len(given)] / self._views).transpose(0, 1).cpu().numpy()
            )
        return found

    def _view(self, standard: Tensor, view: int) -> Tensor:
        with computing_in(self._half, self._device):
            found = self._network(laid_out(turned(standard, view))).contiguous().float()
        probabilities = found.softmax(1) if self._are_scores else found
        return turned(probabilities, view, back=True) if self._dense else probabilities


class SparseRunner(Runner):
    @torch.inference_mode()
    def __call__(self, values: Array) -> Array:
        keep_to_one_thread()
        found = np.empty((self._planes, values.shape[0]), np.float32)
        for start in range(0, values.shape[0], _SPARSE_ROWS):
            scores = self._network(entries(values[start : start + _SPARSE_ROWS], self._device))
            found[:, start : start + _SPARSE_ROWS] = scores.softmax(1).T.cpu().numpy()
        return found
