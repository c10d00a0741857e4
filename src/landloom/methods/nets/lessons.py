"""What a classifying network is shown at each step: rows, patches, or patches with a label for each cell."""

from functools import cached_property, lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from landloom.core.arrays import Array
from landloom.core.interfaces import Batch, Job
from landloom.methods.nets import augmentation
from landloom.methods.nets.attention import entries
from landloom.methods.nets.loop import Outcome
from landloom.methods.nets.settings import DenseNetwork, Network, PatchNetwork
from landloom.methods.nets.standard import Standardiser, laid_out
from landloom.methods.samples import balanced_weights

_EXAMINED_BATCHES = 6
_STEPS_PER_LOOK = 0.25
"""Classifying a batch costs about this much of a training step."""


class Rows:
    """One label for each sample. Classes are balanced by how often they are shown."""

    def __init__(self, method: Network, batch: Batch, job: Job, device: torch.device) -> None:
        self.method, self.batch, self.job, self.device = method, batch, job, device
        self.epoch = len(batch)
        self.closing_steps = _STEPS_PER_LOOK * self._looks(job.watched) / method.batch if job.watched else 0
        self._order = lru_cache(2)(self._shuffled)
        self._shares = np.cumsum(self._chances())

    @cached_property
    def standardiser(self) -> Standardiser:
        surveyed = np.random.default_rng(self.job.seed).permutation(len(self.batch))[: self._surveyed()]
        return Standardiser.of(self._cut(self.batch, surveyed, None)[0], self.batch.series)

    def _chances(self) -> Array:
        return balanced_weights(self.batch, self.method.balance)

    def _surveyed(self) -> int:
        return 20_000

    def _looks(self, held: Batch) -> float:
        """How many samples' worth of work it is to classify these."""
        return len(held)

    def _cut(self, batch: Batch, chosen: Array, random: np.random.Generator | None) -> tuple[Array, Array]:
        return batch.values[chosen], batch.labels[chosen]

    def _varied(self, values: Tensor, labels: Tensor, step: int) -> tuple[Tensor, Tensor]:
        return values, labels

    def _loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(scores, labels, label_smoothing=self.method.smoothing)

    def _shuffled(self, epoch: int) -> Array:
        """A systematic draw, so that samples of equal weight each come once."""
        random, count = np.random.default_rng([self.job.seed, 0, epoch]), len(self.batch)
        marks = (np.arange(count) + random.random()) * (self._shares[-1] / count)
        return random.permutation(np.searchsorted(self._shares, marks).clip(max=count - 1))

    def _tensors(self, values: Array, labels: Array) -> tuple[Tensor, Tensor]:
        standard = self.standardiser(torch.from_numpy(values).to(self.device))
        return standard, torch.from_numpy(labels).to(self.device, torch.int64)

    def attempt(self, network: nn.Module, step: int) -> Outcome:
        epochs, places = np.divmod(np.arange(self.method.batch) + step * self.method.batch, len(self.batch))
        chosen = np.concatenate([self._order(int(n))[places[epochs == n]] for n in np.unique(epochs)])
        random = np.random.default_rng([self.job.seed, 1, step])
        values, labels = self._varied(*self._tensors(*self._cut(self.batch, chosen, random)), step)
        if self.method.jitter:
            values = augmentation.jittered(values, self.method.jitter)
        scores = network(laid_out(values)).float()
        return Outcome(
            self._loss(scores, labels), right_answers(scores, labels) / (labels >= 0).sum().clamp(min=1)
        )

    def examine(self, network: nn.Module) -> float | None:
        if not (held := self.job.watched):
            return None
        random, size = np.random.default_rng(0), self.method.batch
        chosen = random.choice(len(held), (_EXAMINED_BATCHES, size), p=held.weights / held.weights.sum())
        right = count = 0.0
        for part in chosen:
            values, labels = self._tensors(*self._cut(held, part, None))
            right += right_answers(network(laid_out(values)), labels).item()
            count += (labels >= 0).sum().item()
        return right / max(count, 1)


class SparseRows(Rows):
    def _tensors(self, values: Array, labels: Array) -> tuple[Tensor, Tensor]:
        return entries(values, self.device), torch.from_numpy(labels).to(self.device, torch.int64)


class Pictures(Rows):
    """One label for each chip, or for the middle of each patch."""

    method: PatchNetwork

    def _surveyed(self) -> int:
        return max(8, 2**23 // (self.method.window**2 * self.batch.values.shape[1]))

    def _looks(self, held: Batch) -> float:
        assert held.patches is not None
        nodes = (
            len(held)
            if held.patches.size
            else min(4 * len(held), 4 * held.patches.places(self.method.scan.step))
        )
        return nodes * self.method.views

    def _cut(self, batch: Batch, chosen: Array, random: np.random.Generator | None) -> tuple[Array, Array]:
        assert batch.patches is not None
        size, is_chip = self.method.window, batch.patches.size is not None
        most = size // 16 if random and is_chip and self.method.augment == "turns" else 0
        shifts = (random or np.random.default_rng(0)).integers(-most, most + 1, (len(chosen), 2))
        # Only a patch of odd size keeps its middle cell when it is turned.
        return batch.patches.values(chosen, size | bool(random and not is_chip), shifts), batch.labels[chosen]

    def _varied(self, values: Tensor, labels: Tensor, step: int) -> tuple[Tensor, Tensor]:
        if self.method.augment == "turns":
            augmentation.turn_each(values, step)
        elif self.method.augment == "rotations":
            values = augmentation.rotated(values)
        return values[..., : self.method.window, : self.method.window], labels


class DensePictures(Pictures):
    """Classes are balanced in the loss; at a balance of 1, by median frequency (Eigen and Fergus 2015)."""

    method: DenseNetwork

    def __init__(self, method: DenseNetwork, batch: Batch, job: Job, device: torch.device) -> None:
        super().__init__(method, batch, job, device)
        assert batch.patches is not None
        self.epoch = batch.patches.places(method.window)
        cells = np.bincount(batch.labels, batch.weights, batch.classes)
        weights = (np.median(cells[cells > 0]) / np.where(cells > 0, cells, np.inf)) ** method.balance
        self._class_weights = torch.tensor(weights, dtype=torch.float32, device=device)

    def _chances(self) -> Array:
        """Patches are placed where the samples are, so rare classes are met more often than their area."""
        return balanced_weights(self.batch, 0.3)

    def _looks(self, held: Batch) -> float:
        assert held.patches is not None
        span, step = self.method.scan[:2]
        return 2 * held.patches.places(step) * (span / self.method.window) ** 2 * self.method.views

    def _cut(self, batch: Batch, chosen: Array, random: np.random.Generator | None) -> tuple[Array, Array]:
        assert batch.patches is not None
        size = self.method.window
        shifts = (random or np.random.default_rng(0)).integers(-(size // 3), size // 3 + 1, (len(chosen), 2))
        return batch.patches.values(chosen, size, shifts), batch.patches.labels(chosen, size, shifts)

    def _varied(self, values: Tensor, labels: Tensor, step: int) -> tuple[Tensor, Tensor]:
        if self.method.augment != "none":
            augmentation.turn_each(values, step)
            augmentation.turn_each(labels, step)
        return values, labels

    def _loss(self, scores: Tensor, labels: Tensor) -> Tensor:
        # With the classes in planes, the softmax runs along rows in vector instructions.
        logarithms, known = scores.contiguous().log_softmax(1), (labels >= 0)[:, None]
        truth = labels[:, None] == torch.arange(scores.shape[1], device=scores.device)[:, None, None]
        wanted = truth * (1 - self.method.smoothing) + known * (self.method.smoothing / scores.shape[1])
        across, cells = (0, 2, 3), truth.sum((0, 2, 3))
        loss = -((logarithms * wanted).sum(across) * self._class_weights).sum()
        loss = loss / (cells * self._class_weights).sum().clamp(min=1e-6)
        if not self.method.dice:
            return loss
        found = logarithms.exp() * known
        overlaps = (2 * (found * truth).sum(across) + 1) / (found.sum(across) + cells + 1)
        return loss + self.method.dice * (1 - overlaps.mean())


def right_answers(scores: Tensor, labels: Tensor) -> Tensor:
    return (scores.detach().max(1).indices == labels).sum()
