"""Kernel ridge regression with a Laplacian kernel: a sample is like those that are near it in most features.

Features are quantised to bytes, so distances are exact and take one vector instruction for 32 of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array, compiled
from landloom.core.interfaces import Batch, Job, Method, SearchRange
from landloom.mapping.tiles import Engine
from landloom.methods.binning import EDGES, Binning
from landloom.methods.lanes import RUN, run_distance
from landloom.methods.samples import balanced_weights, thinned
from landloom.methods.scores import checked, normalised

_PER_DEVIATION = 32
"""So a byte reaches four deviations either side of the mean."""
_ROWS = 256
"""Samples go through in blocks of exactly this many, so that a matrix product rounds alike for all."""


@dataclass(frozen=True)
class KernelScorer:
    binning: Binning
    references: Array
    """(reference, feature) bytes: the training samples."""
    weights: Array
    """(reference, class)."""
    decay: Array
    """One number: the kernel is exp(-decay * distance)."""
    importance: Array

    @cached_property
    def _padded(self) -> Array:
        return np.ascontiguousarray(_whole_runs(self.references))

    def probabilities(self, values: Array) -> Array:
        """The regression's estimates, clipped and normalised."""
        scores = np.empty((self.weights.shape[1], len(values)), np.float32)
        block, bins = np.zeros((_ROWS, self._padded.shape[1]), np.uint8), self.binning.apply(values)
        likeness = np.empty((_ROWS, len(self.references)), np.float32)
        for start in range(0, len(values), _ROWS):
            size = min(_ROWS, len(values) - start)
            block[:size, : len(bins)] = bins[:, start : start + size].T
            _likeness(block[:size], self._padded, self.decay[0], likeness[:size])
            likeness[size:] = 0
            scores[:, start : start + size] = (likeness @ self.weights)[:size].T
        return normalised(np.maximum(scores, np.float32(1e-20)))

    def decide(self, values: Array) -> Array:
        return self.probabilities(values).argmax(axis=0)

    def to_arrays(self) -> dict[str, Array]:
        return {
            "edges": self.binning.edges,
            **{field.name: getattr(self, field.name) for field in fields(self)[1:]},
        }


class Kernel(Method):
    sharpness: float = Field(default=1.5, gt=0, le=50)
    """Likeness falls by this power of e for each deviation by which two samples differ on average."""
    l2: float = Field(default=0.03, ge=1e-4)
    balance: float = Field(default=0.0, ge=0, le=1)
    samples: int = Field(default=8_000, ge=10, le=30_000)
    """Fitting takes memory by the square of this, and prediction time in proportion."""

    def most_samples(self) -> int:
        return self.samples

    def search_space(self) -> Mapping[str, SearchRange]:
        return {"sharpness": SearchRange(0.3, 8.0, log=True), "l2": SearchRange(1e-3, 3.0, log=True)}

    def fit(self, batch: Batch, job: Job) -> KernelScorer:
        from scipy.linalg import cho_factor, cho_solve

        batch = thinned(batch, self.samples, job.seed)
        binning = _even_bins(batch.values)
        references = np.ascontiguousarray(binning.apply(batch.values).T)
        decay = np.float32(self.sharpness / _PER_DEVIATION / references.shape[1])
        padded = _whole_runs(references)
        gram = np.empty((len(batch), len(batch)), np.float32)
        rows = [slice(start, start + _ROWS) for start in range(0, len(batch), _ROWS)]
        list(Engine(job.workers).run(lambda part: _likeness(padded[part], padded, decay, gram[part]), rows))
        gram[np.diag_indices(len(batch))] += np.maximum(self.l2 / balanced_weights(batch, self.balance), 1e-3)
        targets = np.eye(batch.classes, dtype=np.float32)[batch.labels]
        weights = cho_solve(
            cho_factor(gram.T, overwrite_a=True, check_finite=False), targets, check_finite=False
        )
        # A kernel has no splits to count, so importance is the share of a feature's variance between classes.
        means = (
            targets.T
            @ (references - references.mean(axis=0, dtype=np.float32))
            / np.maximum(targets.sum(axis=0), 1)[:, None]
        )
        between = (targets.mean(axis=0) @ means**2).astype(np.float64)
        return KernelScorer(
            binning,
            references,
            np.ascontiguousarray(weights),
            np.array([decay]),
            between / (between.sum() or 1),
        )

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> KernelScorer:
        count = max(len(arrays["weights"]), 1)
        return KernelScorer(
            Binning.restore(arrays["edges"], features),
            checked(arrays["references"], np.uint8, (count, features)),
            checked(arrays["weights"], np.float32, (count, classes)),
            np.abs(checked(arrays["decay"], np.float32, (1,))),
            checked(arrays["importance"], np.float64, (features,)),
        )


def _even_bins(values: Array) -> Binning:
    """Even in the arcsinh of each feature, which draws in the long tails that clouds leave."""
    rows = values[:: len(values) // 2000 + 1].astype(np.float64)
    middle = np.median(rows, axis=0)
    unit = np.abs(rows - middle).mean(axis=0) / 1.5
    drawn_in = np.arcsinh((rows - middle) / np.where(unit > 0, unit, 1))
    steps = (np.arange(EDGES)[:, None] - EDGES // 2) / _PER_DEVIATION
    edges = middle + unit * np.sinh(drawn_in.mean(axis=0) + drawn_in.std(axis=0) * steps)
    # A feature that never varied has nothing to say, whatever value it takes later.
    return Binning(np.ascontiguousarray(np.where(unit > 0, edges, 1e30).T, np.float32))


def _whole_runs(bins: Array) -> Array:
    return np.pad(bins, ((0, 0), (0, -bins.shape[1] % RUN)))


def _likeness(samples: Array, references: Array, decay: np.float32, out: Array) -> None:
    _distances(samples, references, -decay, out)
    np.exp(out, out=out)


@compiled
def _distances(samples: Array, references: Array, factor: np.float32, out: Array) -> None:
    """Sums of absolute differences, a few references at a time so that those stay in cache."""
    width = samples.shape[1]
    for first in range(0, len(references), 16):
        for i in range(len(samples)):
            for j in range(first, min(first + 16, len(references))):
                total = 0
                for start in range(0, width, RUN):
                    total += run_distance(samples, i * width + start, references, j * width + start)
                out[i, j] = np.float32(total) * factor
