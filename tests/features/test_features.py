import numpy as np
import pytest
import rasterio
from helpers import BANDS, write
from hypothesis import given
from hypothesis import strategies as st
from skimage.feature import graycomatrix, graycoprops

import landloom
from landloom.features.gaps import GapFiller
from landloom.features.texture import STATISTICS, glcm


def stack(folder, values, names=BANDS, nodata=None, **options):
    landloom.features(
        write(folder / "in.tif", values, names, nodata=nodata),
        output=folder / "out.tif",
        overwrite=True,
        **options,
    )
    with rasterio.open(folder / "out.tif") as file:
        return dict(zip(file.descriptions, file.read(), strict=True))


def test_indices_have_their_published_values(tmp_path):
    values = np.array([500, 800, 1000, 4000, 2000], np.uint16)[:, None, None] * np.ones((4, 4), np.uint16)
    found = stack(tmp_path, values, (*BANDS, "swir1"), features="indices,savi,msavi,evi")
    expected = {
        "luminance": 0.075,
        "c3": 0.463648,
        "ndvi": 0.6,
        "savi_luminance": 0.560870,
        "exg": 0.043478,
        "ndwi": -0.666667,
        "savi": 0.45,
        "msavi": 0.441742,
        "evi": 0.461538,
        "mndwi": -0.428571,
        "ndmi": 0.333333,
    }
    assert {name: found[name][0, 0] for name in expected} == pytest.approx(expected, abs=1e-5)


def test_an_index_without_its_bands_is_refused(tmp_path):
    with pytest.raises(landloom.InputError, match="nbr needs the bands nir, swir2"):
        stack(tmp_path, np.ones((4, 4, 4), np.uint16), features="nbr")


@pytest.mark.parametrize("size", [3, 8, 41])
def test_context_is_the_mean_and_deviation_of_the_valid_cells(tmp_path, size):
    values = np.random.default_rng(0).integers(0, 900, (23, 31)).astype(np.float32)
    values[5:9, 7:20] = np.nan
    found = stack(tmp_path, values, ["dem"], np.nan, features="context", settings={"context.windows": size})
    before, after = size // 2, size - 1 - size // 2
    windows = np.lib.stride_tricks.sliding_window_view(
        np.pad(values, (before, after), constant_values=np.nan), (size, size)
    )
    valid = ~np.isnan(values)
    assert found[f"dem_mean{size}"][valid] == pytest.approx(np.nanmean(windows[valid], axis=(1, 2)), abs=1e-3)
    assert found[f"dem_std{size}"][valid] == pytest.approx(np.nanstd(windows[valid], axis=(1, 2)), abs=1e-2)
    assert np.isnan(found[f"dem_std{size}"][~valid]).all()


def test_shape_tells_sides_and_straight_edges(tmp_path):
    values = np.random.default_rng(0).integers(100, 200, (60, 120)).astype(np.uint16)
    values[:, :60], values[30:, :60] = 100, 200
    found = stack(tmp_path, values, ["pan"], features="shape")
    assert found["light_below5"][30, 20] - found["light_above5"][30, 20] == pytest.approx(1, abs=0.01)
    assert found["light_left5"][30, 20] == found["light_right5"][30, 20]
    assert found["straightness27"][30, 20] > 0.99 and found["straightness27"][30, 95] < 0.2


@given(
    size=st.integers(2, 14),
    levels=st.sampled_from([2, 8, 32, 256]),
    angles=st.sets(st.sampled_from([0, 45, 90, 135]), min_size=1),
    holes=st.booleans(),
)
def test_glcm_agrees_with_scikit_image(size, levels, angles, holes):
    random = np.random.default_rng(size)
    grey = random.integers(0, levels, (size + 1, size + 2)).astype(np.int16)
    if holes and size > 3:
        grey[random.random(grey.shape) < 0.1] = -1
    found = np.empty((4, 2, 3), np.float32)
    glcm(grey, levels, size, tuple(angles), found)
    for row, col in np.ndindex(2, 3):
        # Nodata becomes one more level, whose row and column are then cut from the matrix.
        window = grey[row : row + size, col : col + size] % (levels + 1)
        matrix = graycomatrix(window, [1], np.radians(list(angles)), levels + 1, symmetric=True)[:-1, :-1]
        assert found[:, row, col] == pytest.approx(
            [graycoprops(matrix, name).mean() for name in STATISTICS], rel=1e-5, abs=1e-5
        )


def test_glcm_from_a_file_at_the_papers_window(tmp_path):
    grey = np.random.default_rng(0).integers(0, 32, (90, 90)).astype(np.uint8)
    found = stack(tmp_path, grey, ["pan"], features="glcm", settings={"glcm.window": 64})
    matrix = graycomatrix(grey[8:72, 13:77], [1], [0], 32, symmetric=True, normed=True)
    for name in STATISTICS:
        assert found[f"pan_glcm64_{name}"][40, 45] == pytest.approx(graycoprops(matrix, name)[0, 0], rel=1e-5)


def test_all_features_are_the_same_at_any_tile_size(tmp_path):
    values = np.random.default_rng(1).gamma(2, 0.1, (4, 70, 90)).astype(np.float32)
    values[0, 20:40], values[:, 50:55, :30] = np.nan, np.nan
    options = {"features": "bands,indices,context,shape,glcm", "settings": {"glcm.angles": "0,135"}}
    np.testing.assert_equal(
        stack(tmp_path, values, **options), stack(tmp_path, values, tile_size=23, workers=3, **options)
    )


def test_gaps_are_filled_by_least_squares_and_mostly_empty_cells_are_not():
    known = np.random.default_rng(0).normal(size=(3, 500))
    values = np.vstack([known, 5 + 2 * known[0] - known[2]])
    cells = values[:, None, :3].astype(np.float32)
    cells[3, 0, 0] = cells[1:, 0, 1] = np.nan
    valid, filled = GapFiller.fit(values).fill(cells)
    assert (valid.tolist(), filled.tolist()) == ([[True, False, True]], [[True, False, False]])
    assert cells[3, 0, 0] == pytest.approx(values[3, 0], abs=0.01)


def test_wrapped_ndvi_is_a_gap_and_is_counted(tmp_path, caplog):
    ndvi = np.random.default_rng(0).integers(1000, 9000, (30, 30)).astype(np.int16)
    ndvi[0, :3] = -500
    found = stack(tmp_path, ndvi.view(np.uint16), ["NDVI"], features="bands")["NDVI"]
    assert np.argwhere(np.isnan(found)).tolist() == [[0, 0], [0, 1], [0, 2]]
    assert "3 of the 900" in caplog.text


def test_shadows_are_masked_only_when_asked(tmp_path):
    values = np.full((4, 20, 20), 120, np.uint8)
    values[:, :3], values[:3, 5] = 4, 4
    assert not np.isnan(stack(tmp_path, values, features="bands")["red"]).any()
    found = stack(tmp_path, values, features="bands", settings={"shadows": "true"})["red"]
    assert np.flatnonzero(np.isnan(found[:, 0])).tolist() == [0, 1, 2]
