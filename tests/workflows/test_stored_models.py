"""Models that released versions wrote must go on giving the same probabilities."""

from pathlib import Path

import numpy as np
import pytest
from helpers import BANDS, imagery, points_at, read, truth, write

import landloom
from landloom import Image, Map, Osm, Series

FIXTURES = Path(__file__).parents[1] / "fixtures"


def source_for(kind, folder):
    """Made without a random generator, whose stream may change between NumPy versions."""
    clean = imagery(truth(36, 44), noise=0).astype(np.float32)
    speckle = np.arange(8 * clean.size).reshape(8, *clean.shape) ** 2 % 1009 * np.float32(2)
    if kind in ("map", "translator"):
        return Map(write(folder / "old.tif", np.roll(truth(36, 44), 3, 1)), "a")
    if kind == "osm":
        rows, cols = np.divmod(np.arange(0, 36 * 44, 7), 44)
        return Osm(
            points_at(
                rows, cols, natural=np.array(["spring", "tree", "stone"])[truth(36, 44)[rows, cols] // 10 - 1]
            )
        )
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


def probabilities_of(model, folder):
    kind, method = model.stem.split("_")
    settings = {"mixed_precision": False} if method in ("segnet", "smallcnn", "mlct") else None
    source = source_for(kind.replace("chips", "image"), folder)
    landloom.predict(
        model,
        source,
        output=folder / "map.tif",
        probabilities=folder / "p.tif",
        settings=settings,
        mismatch="allow",
    )
    return np.nan_to_num(read(folder / "p.tif", None)[:, ::3, ::3])


@pytest.mark.parametrize(
    "model", sorted(FIXTURES.glob("v*/*.loom")), ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_a_stored_model_gives_the_same_probabilities(model, tmp_path):
    differences = np.abs(
        probabilities_of(model, tmp_path) - np.nan_to_num(np.load(model.with_suffix(".npy")))
    )
    # Another CPU's rounding may move the odd value into the next bin.
    assert (differences < 1e-3).mean() > 0.97 and differences.mean() < 2e-3
