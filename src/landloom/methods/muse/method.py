"""The `muse` method: its settings, its vocabularies, and the choice of words."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from landloom.assessment.confusion import crosstab
from landloom.assessment.folds import random_folds
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Job, Method, SearchRange
from landloom.core.settings import Several
from landloom.mapping.tiles import Engine
from landloom.methods.muse import logistic, words
from landloom.methods.muse.classifier import WordScorer, channels
from landloom.methods.samples import balanced_weights, thinned
from landloom.methods.scores import NEVER

_LEAST_WINDOW = 4
_MOST_WORDS = 150_000_000
"""In all training samples together: 600 MB."""
_MOST_FOR_EDGES = 20_000


class Muse(Method):
    """Where a setting lists several values, cross-validation chooses among them."""

    recipe: Literal["landloom", "paper"] = "landloom"
    """`paper` is the authors' search, with no level-aware words. Other settings override it."""
    word_length: Several[Annotated[int, Field(ge=1, le=words.MOST_LETTERS)]] = Field(
        default=(4,), min_length=1
    )
    remove_mean: Several[bool] = Field(default=(False,), min_length=1)
    binning: Several[Literal["equi-depth", "equi-width"]] = Field(default=("equi-depth",), min_length=1)
    folds: int = Field(default=10, ge=2, le=100)
    bigrams: bool = True
    levels: bool = True
    """Add words that keep a short window's date and its level, in finer symbols."""
    longest_window: int = Field(default=64, ge=_LEAST_WINDOW)
    chi2: float = Field(default=2.0, ge=0)
    least_count: int = Field(default=25, ge=1)
    """Rarer words are dropped, unless there are few samples. They would be most of the model, and slow it."""
    c: float = Field(default=0.1, gt=0)
    """The inverse of the L2 penalty."""
    balance: float = Field(default=0.0, ge=0, le=1)
    samples: int = Field(default=20_000, ge=10)

    def view(self) -> Literal["series"]:
        return "series"

    def most_samples(self) -> int:
        return self.samples

    def suited_to(self, batch: Batch) -> Method:
        if not batch.series:
            raise InputError(
                "muse reads series. Give it --series, with bands or indices among the --features."
            )
        if self.recipe != "paper":
            return self
        paper = {
            "word_length": (2, 4, 6),
            "remove_mean": (False, True),
            "binning": ("equi-depth", "equi-width"),
            "levels": False,
            "least_count": 1,
            "c": 1.0,
        }
        return self.with_defaults(paper)

    def search_space(self) -> Mapping[str, SearchRange]:
        return {
            "word_length": SearchRange(2, 6),
            "c": SearchRange(1e-3, 1.0, log=True),
            "chi2": SearchRange(0.5, 30.0, log=True),
        }

    def fit(self, batch: Batch, job: Job) -> WordScorer:
        choices = [
            self.changed(word_length=length, remove_mean=removed, binning=binning)
            for length, removed, binning in product(self.word_length, self.remove_mean, self.binning)
        ]
        if len(choices) == 1:
            return self._fit_one(batch, job.seed)
        splits = list(random_folds(batch.labels, batch.groups, self.folds, job.seed))

        def right(choice: Muse) -> int:
            found = (
                choice._fit_one(batch.take(train), job.seed).decide(batch.values[test]) == batch.labels[test]
                for train, test in splits
                if len(train)
            )
            return sum(int(hits.sum()) for hits in found)

        return choices[int(np.argmax(list(Engine(job.workers).run(right, choices))))]._fit_one(
            batch, job.seed
        )

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> WordScorer:
        return WordScorer.from_arrays(arrays, features, classes)

    def _vocabularies(self, runs: Array) -> Iterator[tuple[int, ...]]:
        first, row = int(self.remove_mean[0]), 0
        for steps in (steps - differenced for _, steps in runs.tolist() for differenced in (0, 1)):
            for window in range(min(_LEAST_WINDOW, max(steps, 2)), min(steps, self.longest_window) + 1):
                shape = row, steps, window, first, min(self.word_length[0], window - first), 4
                yield *shape, words.UNIGRAMS
                if self.bigrams and 2 * window <= steps:
                    yield *shape, words.BIGRAMS
            for window, letters, symbols in DATED * self.levels:
                if window <= steps:
                    yield row, steps, window, 0, letters, symbols, words.DATED
            row += steps

    def _fit_one(self, batch: Batch, seed: int) -> WordScorer:
        runs = np.array(batch.series, np.int64)
        vocabularies = np.array(list(self._vocabularies(runs)), np.int64)
        positions = words.positions_of(vocabularies)
        batch = thinned(batch, min(self.samples, _MOST_WORDS // int(positions.sum())), seed)
        series, count = channels(batch.values, runs), len(batch)
        edges = np.zeros((len(vocabularies), words.MOST_LETTERS, words.MOST_SYMBOLS - 1), np.float32)
        # The last word of every bag is row 1: the intercept.
        bags, kept, rows = np.ones((count, positions.sum() + 1), np.uint32), [], 2
        for number, (vocabulary, end) in enumerate(zip(vocabularies, np.cumsum(positions), strict=True)):
            start, steps, window, first, letters, symbols, kind = vocabulary
            if kind != words.BIGRAMS:
                values = np.empty((letters, steps - window + 1, count), np.float32)
                words.fourier(series[start : start + steps], window, first, values)
                edges[number, :letters, : symbols - 1] = _edges(
                    values, symbols, self.binning[0], np.abs(series[start : start + steps]).mean()
                )
                spelt = np.empty(values.shape[1:], np.int32)
                words.spell(values, edges[number], symbols, spelt)
            keys = np.empty((positions[number], count), np.int32)
            words.combine(spelt, vocabulary, keys)
            distinct, which = _distinct(keys)
            telling = _chi2(which, batch.labels, len(distinct), batch.classes) >= self.chi2
            telling &= np.bincount(which.ravel()) >= min(self.least_count, count // 100)
            bags[:, end - len(keys) : end] = (
                np.where(telling, rows + np.cumsum(telling) - 1, 0).astype(np.uint32)[which].T
            )
            kept.append(distinct[telling])
            rows += len(kept[-1])
        present, labels = np.unique(batch.labels, return_inverse=True)
        fitted = logistic.fit(
            bags, rows, labels, len(present), self.c * balanced_weights(batch, self.balance), seed
        )
        weights = np.zeros((rows, batch.classes), np.float32)
        weights[1], weights[:, present] = NEVER, fitted.reshape(rows, -1)[:, : len(present)]
        frequency = (
            np.bincount(bags[:: count // 1000 + 1].ravel(), minlength=rows) / len(bags[:: count // 1000 + 1])
        ).astype(np.float32)
        sizes = np.array([len(keys) for keys in kept], np.int64)
        return WordScorer(
            runs,
            vocabularies,
            edges,
            np.concatenate(kept).astype(np.int32),
            sizes,
            weights,
            frequency,
            np.array([batch.values.shape[1]]),
        )


DATED = ((1, 1, 16), (1, 1, 7), (2, 2, 6), (3, 1, 12), (3, 3, 4), (5, 3, 4))


def _edges(values: Array, symbols: int, binning: str, scale: float) -> Array:
    """(letter, symbols - 1). A hair above the exact edge, so that rounding cannot split equal values."""
    values = values.reshape(len(values), -1)
    if binning == "equi-width":
        edges = np.linspace(values.min(axis=1), values.max(axis=1), symbols + 1, axis=1)[:, 1:-1]
    else:
        ordered = np.sort(values[:, :: values.shape[1] // _MOST_FOR_EDGES + 1])
        edges = ordered[:, np.arange(1, symbols) * ordered.shape[1] // symbols]
    return edges + 1e-4 * scale


def _distinct(keys: Array) -> tuple[Array, Array]:
    """`np.unique` with its inverse, by counting where the keys are few."""
    if keys.max() > 8 * keys.size:
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys.ravel()) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


def _chi2(which: Array, labels: Array, distinct: int, classes: int) -> Array:
    """Each word's counts in the classes, against those that the classes' sizes would give."""
    observed = crosstab(which, np.broadcast_to(labels, which.shape), (distinct, classes))
    shares = np.bincount(labels, minlength=classes) / len(labels)
    totals = observed.sum(axis=1)
    return (observed[:, shares > 0] ** 2 / shares[shares > 0]).sum(axis=1) / totals - totals
