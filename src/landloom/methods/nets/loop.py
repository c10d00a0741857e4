"""The one training loop. What a step shows the network is the lesson's business."""

import math
import time
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Protocol

import torch
from torch import Tensor, nn

from landloom.core.errors import InputError
from landloom.core.interfaces import Job
from landloom.core.progress import note, track
from landloom.methods.nets.checkpoint import Checkpoint
from landloom.methods.nets.precision import computing_in, half_precision
from landloom.methods.nets.settings import Network

_CURVE_POINTS = 10
_LEAST_STEPS = 150
_LONGEST = 10
"""Under a time limit, training takes up to so many times its usual steps."""
_WARM_UP = 0.1


class Outcome(NamedTuple):
    loss: Tensor
    accuracy: Tensor


class Lesson(Protocol):
    @property
    def epoch(self) -> int:
        """The samples in one pass."""

    @property
    def closing_steps(self) -> float:
        """What the validation that follows will cost, counted in steps."""

    def attempt(self, network: nn.Module, step: int) -> Outcome:
        """The same step always shows the same samples, so that a run can resume."""

    def examine(self, network: nn.Module) -> float | None:
        """Accuracy on a few held-out samples, if there are any."""


@dataclass
class _Progress:
    step: int = 0
    seconds: float = 0
    share: float = 0
    sums: list[float] = field(default_factory=lambda: [0, 0, 0])
    """Of the losses, accuracies and steps since the curve's last point."""
    curve: list[dict[str, float | None]] = field(default_factory=list)


def planned_steps(method: Network, epoch: int, is_timed: bool) -> int:
    if method.epochs:
        return math.ceil(method.epochs * epoch / method.batch)
    samples = min(method.usual_samples, method.usual_epochs * epoch)
    return max(_LEAST_STEPS, samples // method.batch) * (_LONGEST if is_timed else 1)


def rate_at(method: Network, share: float, epoch: float) -> float:
    """The learning rate, that share of the way through."""
    if method.schedule == "constant":
        return method.rate
    if method.schedule == "steps":
        # A time limit squeezes the epochs, and the steps down with them.
        return max(method.rate / 10 ** (max(epoch, share * (method.epochs or 0)) // 20), 1e-6)
    if share < _WARM_UP:
        return method.rate * max(share / _WARM_UP, 0.02)
    return method.rate * (1 + math.cos(math.pi * (share - _WARM_UP) / (1 - _WARM_UP))) / 2


def _optimizer(method: Network, network: nn.Module) -> torch.optim.Optimizer:
    groups = [
        {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": method.decay},
        {"params": [p for p in network.parameters() if p.ndim <= 1], "weight_decay": 0},
    ]
    if method.optimizer == "sgd":
        return torch.optim.SGD(groups, method.rate, momentum=0.9)
    if method.optimizer == "lamb":
        from timm.optim.lamb import Lamb

        return Lamb(groups, method.rate)
    kind = torch.optim.AdamW if method.optimizer == "adamw" else torch.optim.Adam
    return kind(groups, method.rate, fused=True)


def teach(
    network: nn.Module, lesson: Lesson, method: Network, job: Job, identity: str, started: float
) -> list[dict[str, float | None]]:
    """Train in place, and return the learning curve. Only a checkpoint of the same `identity` is resumed."""
    device, optimizer = next(network.parameters()).device, _optimizer(method, network)
    half = half_precision(method, device)
    scaler = torch.amp.GradScaler("cuda", enabled=half == torch.float16)
    checkpoint = Checkpoint(job.checkpoint, identity, network, optimizer)
    done, steps = (
        _Progress(**checkpoint.resume()),
        planned_steps(method, lesson.epoch, job.seconds is not None),
    )
    if done.step:
        note(f"Training resumes from {job.checkpoint}, {done.share:.0%} of the way through.")
    began = time.monotonic()
    seconds = job.seconds and job.seconds - (began - started)
    began -= done.seconds

    def step() -> None:
        for group in optimizer.param_groups:
            group["lr"] = rate_at(method, done.share, done.step * method.batch / lesson.epoch)
        torch.manual_seed(job.seed << 24 ^ done.step)
        with computing_in(half, device):
            loss, accuracy = lesson.attempt(network, done.step)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        done.sums = [
            total + more for total, more in zip(done.sums, (loss.item(), accuracy.item(), 1), strict=True)
        ]
        if not math.isfinite(done.sums[0]):
            raise InputError(f"Training diverged at a rate of {method.rate:g}. Lower it with --set rate=X.")
        done.step, done.seconds = done.step + 1, time.monotonic() - began
        done.share = max(done.share, done.step / steps)
        if seconds is not None:
            left = max(seconds - lesson.closing_steps * done.seconds / done.step, seconds / 2, 1)
            # The first steps are slow, and would make the validation seem dear.
            done.share = max(done.share, done.seconds / (left if done.step > 10 else max(seconds, 1)))

    def plot() -> None:
        with torch.no_grad():
            held_out = lesson.examine(network.eval())
        losses, accuracies, count = done.sums
        done.sums = [0, 0, 0]
        done.curve.append(
            {
                "epoch": done.step * method.batch / lesson.epoch,
                "loss": losses / count,
                "training_accuracy": accuracies / count,
                "held_out_accuracy": held_out,
            }
        )

    for percent in track(range(1, 101), 100, "Training"):
        while done.share < percent / 100:
            network.train()
            before = int(done.share * _CURVE_POINTS)
            step()
            if int(done.share * _CURVE_POINTS) > before:
                plot()
            if checkpoint.is_due():
                checkpoint.save(asdict(done))
    if seconds is not None and done.step < min(steps, _LEAST_STEPS // 3):
        note(f"The time limit left room for only {done.step} steps of training. Give it more time.")
    return done.curve
