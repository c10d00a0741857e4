"""Models that released versions wrote must go on giving the same probabilities."""

from pathlib import Path

import numpy as np
import pytest
from helpers import BANDS, imagery, read, truth, write

import landloom
from landloom import Image, Series

FIXTURES = Path(__file__).parents[1] / "fixtures"


def source_for(kind, folder):
    """Made without a random generator, whose stream may change between NumPy versions."""
    clean = imagery(truth(36, 44), noise=0).astype(np.float32)
    speckle = np.arange(8 * clean.size).reshape(8, *clean.shape) ** 2 % 1009 * np.float32(2)
    if kind == "image":
        values = clean + speckle[0]
        values[0, :3] = np.nan
        return Image(write(folder / "image.tif", values, BANDS))
    values = (
        (clean * np.linspace(0.5, 1.5, 8)[:, None, None, None] + speckle)[:, 2:]
        .reshape(16, 36, 44)
        .astype(np.float32)
    )
    names = [f"{band}_2020-{month:02}-01" for month in (1, 2, 3, 4, 6, 7, 8, 9) for band in BANDS[2:]]
    return Series(write(folder / "series.tif", values, names))


@pytest.mark.parametrize(
    "model", sorted(FIXTURES.glob("v*/*.loom")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_gives_the_same_probabilities(model, tmp_path):
    source = source_for(model.stem.split("_")[0], tmp_path)
    landloom.predict(model, source, output=tmp_path / "map.tif", probabilities=tmp_path / "p.tif")
    differences = np.abs(read(tmp_path / "p.tif", None)[:, ::3, ::3] - np.load(model.with_suffix(".npy")))
    # Another CPU's rounding may move the odd value into the next bin.
    assert (differences < 1e-3).mean() > 0.97 and differences.mean() < 2e-3
