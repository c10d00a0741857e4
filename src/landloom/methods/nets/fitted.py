"""A fitted network. PyTorch is loaded only when it is first run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import unknown
from landloom.core.interfaces import Scan
from landloom.methods.nets import extra
from landloom.methods.nets.settings import Network, PatchNetwork
from landloom.methods.scores import checked

if TYPE_CHECKING:
    from landloom.methods.nets.inference import Runner

_ABOUT_PREDICTION = ("step", "span", "blend", "views", "mixed_precision")
Curve = Sequence[Mapping[str, float | None]]


@dataclass(frozen=True)
class Net:
    method: Network
    arrays: Mapping[str, Array]
    features: int
    classes: int
    curve: Curve = ()
    runner: "Runner | None" = None

    def with_settings(self, given: Mapping[str, Any]) -> "Net":
        valid = [key for key in _ABOUT_PREDICTION if key in type(self.method).model_fields]
        for key in given.keys() - set(valid):
            raise unknown("setting of prediction", key, valid)
        return replace(self, method=self.method.parse({**self.method.model_dump(), **given}))

    def on(self, device: str) -> "Net":
        """Ready to classify."""
        extra.require()
        from landloom.methods.nets.inference import Runner, SparseRunner

        kind = Runner if self.method.is_standardised else SparseRunner
        return replace(self, runner=kind(self.method, self.arrays, self.features, self.classes, device))

    def probabilities(self, values: Array) -> Array:
        assert self.runner is not None
        return self.runner(values)

    def decide(self, values: Array) -> Array:
        return self.probabilities(values).argmax(axis=0)

    def to_arrays(self) -> dict[str, Array]:
        return dict(self.arrays)

    @property
    def importance(self) -> Array:
        """A network does not say."""
        return np.zeros(self.features)


class PatchNet(Net):
    method: PatchNetwork

    @property
    def scan(self) -> Scan:
        return self.method.scan


def net_of(
    method: Network, arrays: Mapping[str, Array], features: int, classes: int, curve: Curve = ()
) -> Net:
    if method.is_standardised:
        checked(arrays["centre"], np.float32, (features,))
        if not (checked(arrays["spread"], np.float32, (features,)) > 0).all():
            raise ValueError("a feature's spread is not positive")
    if not all(np.isfinite(array).all() for array in arrays.values()):
        raise ValueError("the network's weights are not all finite")
    return (PatchNet if isinstance(method, PatchNetwork) else Net)(method, arrays, features, classes, curve)
