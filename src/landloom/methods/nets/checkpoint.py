"""A training run's state on disk, from which the same command carries on."""

import json
import time
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import nn

from landloom.core.progress import note

PERIOD_S = 15.0
_MOST_COST = 0.01
"""The share of the time that saving may take."""


class Checkpoint:
    def __init__(
        self, path: Path | None, identity: str, network: nn.Module, optimizer: torch.optim.Optimizer
    ) -> None:
        self._path, self._identity, self._network, self._optimizer = path, identity, network, optimizer
        self._due = time.monotonic() + PERIOD_S

    def is_due(self) -> bool:
        return self._path is not None and time.monotonic() >= self._due

    def save(self, progress: dict[str, Any]) -> None:
        assert self._path is not None
        start = time.monotonic()
        tensors = {f"network/{name}": tensor for name, tensor in self._network.state_dict().items()}
        for number, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{name}": tensor for name, tensor in state.items()}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        partial = self._path.with_name(f"{self._path.name}.part")
        try:
            safetensors.torch.save_file(
                {name: tensor.contiguous().cpu() for name, tensor in tensors.items()},
                partial,
                {"identity": self._identity, "progress": json.dumps(progress)},
            )
            partial.replace(self._path)
        finally:
            partial.unlink(missing_ok=True)
        now = time.monotonic()
        self._due = now + PERIOD_S * max(1, (now - start) / _MOST_COST / 15)

    def resume(self) -> dict[str, Any]:
        """Load the state, and return the progress that was saved with it. Empty if there is none."""
        if self._path is None or not self._path.is_file():
            return {}
        try:
            with safetensors.safe_open(self._path, "pt") as file:
                stated = file.metadata() or {}
        except safetensors.SafetensorError:
            stated = {}
        if stated.get("identity") != self._identity:
            note(f"{self._path} is damaged, or of other data or settings, so training starts afresh.")
            return {}
        parts: dict[str, dict[str, torch.Tensor]] = {}
        for key, tensor in safetensors.torch.load(self._path.read_bytes()).items():
            owner, _, name = key.partition("/")
            parts.setdefault(owner, {})[name] = tensor
        self._network.load_state_dict(parts.pop("network"))
        weights = [weight for group in self._optimizer.param_groups for weight in group["params"]]
        # Fused optimisers take a weight and its moments to be laid out alike in memory.
        state = {
            int(number): {
                name: torch.empty_like(weights[int(number)]).copy_(tensor) if tensor.ndim else tensor
                for name, tensor in own.items()
            }
            for number, own in parts.items()
        }
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
        return json.loads(stated["progress"])
