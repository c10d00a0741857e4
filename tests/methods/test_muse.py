from collections import Counter

import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_selection import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_estimator

from landloom import MuseClassifier
from landloom.core.interfaces import Batch, Job
from landloom.methods.muse import logistic
from landloom.methods.muse.classifier import WordScorer
from landloom.methods.muse.method import DATED, Muse


def waves(count, seed, steps=14):
    random = np.random.default_rng(seed)
    labels = np.arange(count) % 3
    clean = np.sin(
        np.arange(steps) * (0.5 + 0.25 * labels[:, None, None]) + random.uniform(0, 6, (count, 2, 1))
    )
    return (clean + random.normal(0, 0.7, clean.shape)).astype(np.float32), labels


class PlainMuse:
    """The method as its paper describes it: an FFT for each window, counters, and scikit-learn."""

    def __init__(self, word_length, remove_mean, binning, levels, c):
        self.length, self.first, self.binning, self.levels, self.c = (
            word_length,
            int(remove_mean),
            binning,
            levels,
            c,
        )
        self.edges = {}

    def words(self, name, channel, window, first, letters, symbols):
        spectrum = np.fft.fft(np.lib.stride_tricks.sliding_window_view(channel.astype(float), window, axis=1))
        parts = [spectrum[..., 0].real] + [
            part for k in range(1, window) for part in (spectrum[..., k].real, spectrum[..., k].imag)
        ]
        values, key = parts[first : first + letters], (name, window, first, letters, symbols)
        if key not in self.edges:
            if self.binning == "equi-width":
                edges = [np.linspace(v.min(), v.max(), symbols + 1)[1:-1] for v in values]
            else:
                edges = [
                    np.sort(v.ravel())[[v.size * n // symbols for n in range(1, symbols)]] for v in values
                ]
            self.edges[key] = np.array(edges) + 1e-4 * np.abs(channel).mean()
        return np.stack(
            [np.searchsorted(e, v) for e, v in zip(self.edges[key], values, strict=True)], axis=-1
        ).tolist()

    def bags(self, series):
        bags = [Counter() for _ in series]
        for name, channel in enumerate([*series.transpose(1, 0, 2), *np.diff(series).transpose(1, 0, 2)]):
            for window in range(4, channel.shape[1] + 1):
                letters = min(self.length, window - self.first)
                for bag, words in zip(
                    bags, self.words(name, channel, window, self.first, letters, 4), strict=True
                ):
                    bag.update(f"{name} {window} {word}" for word in words)
                    bag.update(
                        f"{name} {window} {a} {b}" for a, b in zip(words, words[window:], strict=False)
                    )
            for shape in DATED * self.levels:
                for bag, words in zip(bags, self.words(name, channel, shape[0], 0, *shape[1:]), strict=True):
                    bag.update(f"{name} {shape} at {step} {word}" for step, word in enumerate(words))
        return bags

    def fit_predict(self, series, labels, others):
        vectorizer = DictVectorizer()
        counts = vectorizer.fit_transform(self.bags(series))
        self.kept = chi2(counts, labels)[0] >= 2.01

        def design(counts):
            return np.column_stack([counts[:, self.kept].toarray(), np.ones(counts.shape[0])])

        model = LogisticRegression(C=self.c, fit_intercept=False, tol=1e-8, max_iter=2000).fit(
            design(counts), labels
        )
        return model.predict_proba(design(vectorizer.transform(self.bags(others))))


@pytest.mark.parametrize(
    ("word_length", "remove_mean", "binning", "levels"),
    [
        (4, False, "equi-depth", True),
        (2, True, "equi-width", False),
        (6, False, "equi-width", False),
        (5, True, "equi-depth", False),
    ],
)
def test_the_compiled_pass_agrees_with_the_plain_version(word_length, remove_mean, binning, levels):
    (series, labels), (others, _) = waves(90, 0), waves(150, 1)
    settings = {
        "word_length": word_length,
        "remove_mean": remove_mean,
        "binning": binning,
        "levels": levels,
        "c": 0.01,
    }
    plain, muse = PlainMuse(**settings), MuseClassifier({**settings, "chi2": 2.01}).fit(series, labels)
    expected = plain.fit_predict(series, labels, others)
    assert len(muse.classifier_.keys) == plain.kept.sum()
    assert muse.predict_proba(others) == pytest.approx(expected, abs=0.02)


def test_the_solver_reaches_scikit_learns_optimum():
    random = np.random.default_rng(0)
    labels, costs = random.integers(0, 10, 300), random.uniform(0.1, 1, 300)
    bags = (random.integers(0, 20, (300, 12)) + labels[:, None]).astype(np.uint32)
    counts = np.array([np.bincount(bag, minlength=29) for bag in bags])[:, 1:]
    expected = (
        LogisticRegression(fit_intercept=False, tol=1e-10, max_iter=5000).fit(counts, labels, costs).coef_.T
    )
    found = logistic.fit(bags, 29, labels, 10, costs, 0, epochs=2000, tolerance=1e-6).reshape(29, -1)
    assert found[1:, :10] == pytest.approx(expected, abs=0.005)


def test_cross_validation_finds_the_setting_that_keeps_the_level():
    series, labels = waves(60, 0)
    series = np.random.default_rng(0).permutation(series) + 2 * labels[:, None, None]
    settings = {"recipe": "paper", "word_length": 2, "folds": 3}
    assert MuseClassifier(settings).fit(series, labels).classifier_.vocabularies[0, 3] == 0


def test_level_aware_words_know_when_something_happens():
    labels = np.arange(200) % 2
    series = np.random.default_rng(0).normal(0, 1, (200, 40))
    series[np.arange(200), 19 + labels] += 4
    scores = [
        MuseClassifier({"levels": levels, "longest_window": 12})
        .fit(series[:100], labels[:100])
        .score(series[100:], labels[100:])
        for levels in (False, True)
    ]
    assert scores[0] < 0.7 and scores[1] > 0.8


@pytest.mark.parametrize(
    ("array", "value"),
    [("vocabularies", 999), ("vocabularies", -1), ("keys", 2**30), ("sizes", 10**6), ("runs", 5)],
)
def test_indices_from_a_file_are_checked(array, value):
    series, labels = waves(30, 0)
    stored = Muse().fit(Batch(series[:, 0], labels, 3, np.ones(30), series=((0, 14),)), Job(0, 1)).to_arrays()
    WordScorer.from_arrays(stored, 14, 3)
    stored[array].flat[0] = value
    with pytest.raises(ValueError, match="inconsistent"):
        WordScorer.from_arrays(stored, 14, 3)


def test_it_follows_scikit_learns_protocol():
    check_estimator(MuseClassifier(n_jobs=1), on_skip=None)
