from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landloom.core.grid import Window
from landloom.core.interfaces import Scan
from landloom.mapping.scanning import Scanner

WHOLE = Window(0, 0, 70, 300)
SCENE = np.random.default_rng(0).random((1, *WHOLE.shape), np.float32)
SCENE[:, 20:30, 40:60] = np.nan
VALID = ~np.isnan(SCENE[0])


def read(window):
    values = np.full((1, *window.shape), np.nan, np.float32)
    if part := window.overlap(WHOLE):
        values[part.within(window)] = SCENE[part.within(WHOLE)]
    return values


@dataclass
class Means:
    """It depends on the whole window, as a network does."""

    scan: Scan
    classes: int = 2

    def probabilities(self, values):
        values = np.nan_to_num(values[:, 0])
        share = values.mean(axis=(1, 2), dtype=np.float64)
        share = (share[:, None, None] + values) / 2 if self.scan.dense else share
        return np.array([share, 1 - share], np.float32)


def test_a_step_of_16_is_the_plain_mean_of_every_window_over_a_cell():
    classifier = Means(Scan(64, 16, dense=True, tapered=False))
    padded = WHOLE.padded(64)
    sums, counts = np.zeros((2, *padded.shape))
    for row, col in np.ndindex(5, 19):
        window = Window(16 * row - 48, 16 * col - 48, 64, 64)
        sums[window.within(padded)] += classifier.probabilities(read(window)[None])[0, 0]
        counts[window.within(padded)] += 1
    expected = (sums / np.maximum(counts, 1))[WHOLE.within(padded)]
    found = Scanner(classifier, read)(WHOLE, VALID)[0]
    assert np.abs(found - expected)[VALID].max() < 1e-3 and np.isnan(found[~VALID]).all()


@pytest.mark.parametrize("step", [1, 4])
def test_central_windows_are_centred_and_reach_the_edges(step):
    classifier = Means(Scan(8, step, dense=False))
    found = Scanner(classifier, read)(WHOLE, VALID)[0]
    for row, col in ((0, 0), (68, 296), (32, 44)):
        assert found[row, col] == pytest.approx(np.nansum(read(Window(row - 4, col - 4, 8, 8))) / 64)
    assert np.isfinite(found[VALID]).all()
    assert step == 1 or found[0, 1] == pytest.approx(0.75 * found[0, 0] + 0.25 * found[0, 4])


def test_tapering_hides_the_seams():
    @dataclass
    class Fickle(Means):
        def probabilities(self, values):
            share = np.nan_to_num(values[:, 0, 40, 40])[:, None, None] + np.zeros(values.shape[2:])
            return np.array([share, 1 - share], np.float32)

    def jump(tapered):
        return np.abs(np.diff(Scanner(Fickle(Scan(64, 48, True, tapered)), read)(WHOLE, VALID)[0, 10])).max()

    assert jump(True) < jump(False) / 3


@given(
    st.sampled_from([Scan(32, 24, True), Scan(16, 16, True), Scan(16, 3, False)]),
    st.tuples(st.integers(0, 60), st.integers(0, 280), st.integers(1, 10), st.integers(1, 20)),
)
def test_any_window_is_a_cut_of_the_whole(scan, corner):
    window = Window(*corner)
    whole = Scanner(Means(scan), read)(WHOLE, VALID)
    part = Scanner(Means(scan), read)(window, VALID[window.within(WHOLE)])
    np.testing.assert_array_equal(part, whole[window.within(WHOLE)])
