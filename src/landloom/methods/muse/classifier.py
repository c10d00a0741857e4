"""A fitted MUSE: series in, probabilities out, with no matrix of word counts between."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.methods.lanes import class_rows
from landloom.methods.muse import words
from landloom.methods.scores import checked, softmax

_MOST_DIRECT_SLOTS = 2**12
_CHUNK = 2**13


def channels(values: Array, runs: Array) -> Array:
    """(sample, feature) values as (step, sample): each series, followed by its differences."""
    parts = [values.T[start : start + steps].astype(np.float32) for start, steps in runs]
    return np.ascontiguousarray(
        np.concatenate([channel for part in parts for channel in (part, np.diff(part, axis=0))])
    )


@dataclass(frozen=True)
class WordScorer:
    runs: Array
    """(series, 2): the first feature of each series, and its steps."""
    vocabularies: Array
    edges: Array
    keys: Array
    """The words that were kept, vocabulary by vocabulary."""
    sizes: Array
    weights: Array
    """(row, class). Row 0 is for no word, row 1 is the intercept, and the rest follow `keys`."""
    frequency: Array
    """How often each row occurs in a training sample."""
    features: Array

    def probabilities(self, values: Array) -> Array:
        return softmax(self._scores(values))

    def decide(self, values: Array) -> Array:
        return self._scores(values).argmax(axis=0)

    def _scores(self, values: Array) -> Array:
        tables, starts, shifts, weights = self._plan
        scores = class_rows(len(values) + words.BLOCK, self.weights.shape[1])
        for start in range(0, len(values), _CHUNK):
            chunk = slice(start, start + _CHUNK)
            words.score(
                channels(values[chunk], self.runs),
                self.vocabularies,
                self.edges,
                tables,
                starts,
                shifts,
                weights,
                scores[start:],
            )
        flat = scores[: len(values)].reshape(len(values), weights[0].size)
        return np.ascontiguousarray((flat[:, : self.weights.shape[1]] + self.weights[1]).T)

    @cached_property
    def _plan(self) -> tuple[Array, Array, Array, Array]:
        """A table for each vocabulary: direct where keys are few, else hashed and mostly empty."""
        possible = words.key_counts(self.vocabularies)
        bits = np.ceil(np.log2(8 * self.sizes + 2)).astype(np.int64)
        is_direct = possible <= np.maximum(_MOST_DIRECT_SLOTS, 4 << bits)
        starts, shifts = (
            np.append(0, np.cumsum(np.where(is_direct, possible, 1 << bits))),
            np.where(is_direct, 0, 32 - bits),
        )
        tables, firsts = (
            np.tile(np.array([-1, 0], np.int32), (starts[-1], 1)),
            np.append(0, np.cumsum(self.sizes)),
        )
        for v, shift in enumerate(shifts):
            words.fill_table(
                self.keys[firsts[v] : firsts[v + 1]], 2 + firsts[v], tables[starts[v] : starts[v + 1]], shift
            )
        padded = class_rows(*self.weights.shape)
        padded.reshape(len(padded), -1)[:, : self.weights.shape[1]] = self.weights
        return tables, starts, shifts, padded

    @cached_property
    def _channels(self) -> dict[int, tuple[int, bool]]:
        """For each channel's first row: its series' first feature, and whether it is the differences."""
        found, row = {}, 0
        for start, steps in self.runs.tolist():
            found[row + steps], found[row] = (start, True), (start, False)
            row += 2 * steps - 1
        return found

    @cached_property
    def _influence(self) -> Array:
        """(word, class): how far each word moves each class's score in a typical sample."""
        return (self.weights[2:] - self.weights[2:].mean(axis=1, keepdims=True)) * np.sqrt(
            self.frequency[2:, None]
        )

    @property
    def importance(self) -> Array:
        """A dated word credits its own steps, and any other word its whole series."""
        importance, start = np.zeros(int(self.features[0])), 0
        for (channel, steps, window, _, letters, symbols, kind), size in zip(
            self.vocabularies.tolist(), self.sizes, strict=True
        ):
            own = slice(start, start := start + size)
            first, weight = self._channels[channel][0], (self._influence[own] ** 2).sum(axis=1)
            if kind == words.DATED:
                by_position = np.bincount(self.keys[own] // symbols**letters, weight, steps - window + 1)
                importance[first : first + steps] += np.convolve(by_position, np.ones(window) / window)
            else:
                importance[first : first + steps] += weight.sum() / steps
        return importance / (importance.sum() or 1)

    def telling_words(self, names: Sequence[str], most: int) -> list[list[dict[str, Any]]]:
        """For each class, the words that speak for it most."""
        owners = np.repeat(np.arange(len(self.sizes)), self.sizes)

        def describe(row: int) -> dict[str, Any]:
            channel, _, window, _, letters, symbols, kind = self.vocabularies[owners[row]].tolist()
            (first, differenced), (before, word) = (
                self._channels[channel],
                divmod(int(self.keys[row]), symbols**letters),
            )
            spelt = [
                "".join(chr(ord("a") + code // symbols**n % symbols) for n in range(letters))
                for code in (before, word)
            ]
            return {
                "series": names[first].rpartition("_")[0] + " differences" * differenced,
                "window": window,
                "step": before + 1 if kind == words.DATED else None,
                "word": " ".join(spelt[kind != words.BIGRAMS :]),
                "last_symbol": chr(ord("a") + symbols - 1),
            }

        return [[describe(row) for row in np.argsort(-column)[:most]] for column in self._influence.T]

    def to_arrays(self) -> dict[str, Array]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], features: int, classes: int) -> "WordScorer":
        """The compiled loops check no bounds, so every index is checked here."""
        count, rows = len(arrays["sizes"]), len(arrays["keys"]) + 2
        scorer = cls(
            checked(arrays["runs"], np.int64, (len(arrays["runs"]), 2)),
            checked(arrays["vocabularies"], np.int64, (count, 7)),
            checked(arrays["edges"], np.float32, (count, words.MOST_LETTERS, words.MOST_SYMBOLS - 1)),
            checked(arrays["keys"], np.int32, (rows - 2,)),
            checked(arrays["sizes"], np.int64, (count,)),
            checked(arrays["weights"], np.float32, (rows, classes)),
            checked(arrays["frequency"], np.float32, (rows,)),
            np.array([features]),
        )
        if not (count and scorer._is_consistent()):
            raise ValueError("the words are inconsistent")
        return scorer

    def _is_consistent(self) -> bool:
        channel, steps, window, first, letters, symbols, kind = self.vocabularies.T
        rows, paired = (2 * self.runs[:, 1] - 1).sum(), np.flatnonzero(kind == words.BIGRAMS)
        bounds = [
            (self.runs, 0, self.features[0]),
            (self.runs.sum(axis=1), 1, self.features[0]),
            (self.runs[:, 1], 1, rows),
        ]
        bounds += [
            (channel, 0, rows),
            (steps, 1, rows - channel),
            (window, 1, steps),
            (first, 0, 1),
            (kind, 0, 2),
        ]
        bounds += [
            (letters, 1, words.MOST_LETTERS),
            (symbols, 2, words.MOST_SYMBOLS),
            (self.sizes, 0, len(self.keys)),
        ]
        if not all(((low <= values) & (values <= high)).all() for values, low, high in bounds):
            return False
        possible = words.key_counts(self.vocabularies)
        return bool(
            self.sizes.sum() == len(self.keys)
            and (words.positions_of(self.vocabularies) > 0).all()
            and possible.max() < 2**31
            and ((self.keys >= 0) & (self.keys < np.repeat(possible, self.sizes))).all()
            and (paired > 0).all()
            and (self.vocabularies[paired, : words.KIND] == self.vocabularies[paired - 1, : words.KIND]).all()
        )
