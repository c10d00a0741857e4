import numpy as np
import pytest
import rasterio
import xarray
from affine import Affine
from helpers import BANDS, QUICK, box, frame, imagery, labelled_points, moved, read, truth, write
from scipy import ndimage

import landloom
from landloom import Image, InputError


@pytest.fixture
def mapped(scene, tmp_path):
    def predict(sources, model=scene.model, **options):
        landloom.predict(model, sources, output=tmp_path / "map.tif", overwrite=True, **options)
        return read(tmp_path / "map.tif")

    return predict


@pytest.mark.parametrize("method", ["xgboost", "forest"])
@pytest.mark.parametrize("options", [{}, {"smooth": True, "min_area": "6px"}, {"resolution": 25}], ids=str)
def test_the_map_is_the_same_at_any_tile_size_and_worker_count(tmp_path, mapped, method, options):
    values = imagery(truth(), noise=1500)
    values[0, 30:50], values[:, 60:70, :40] = 0, 0
    heights = np.random.default_rng(0).random((60, 90)).astype(np.float32)
    sources = [
        Image(write(tmp_path / "i.tif", values, BANDS, nodata=0)),
        Image(
            write(
                tmp_path / "dem.tif",
                heights,
                crs="EPSG:4326",
                transform=Affine(2e-4, 0, 14.999, 0, -2e-4, 45.154),
            ),
            "dem",
        ),
    ]
    model = landloom.train(
        sources, labelled_points(truth(), 400), method=method, settings={"trees": 9}, validation="none"
    ).model
    expected = mapped(None, model, probabilities=tmp_path / "p.tif", **options)
    probabilities = read(tmp_path / "p.tif", None)
    assert (mapped(None, model, **options) == expected).all() and len(np.unique(expected)) == 4
    for tile_size, workers in ((13, 3), (64, 1)):
        found = mapped(
            sources, model, probabilities=tmp_path / "p.tif", tile_size=tile_size, workers=workers, **options
        )
        assert (found == expected).all()
        np.testing.assert_array_equal(read(tmp_path / "p.tif", None), probabilities)


def test_probabilities_confidence_and_smoothing(tmp_path, mapped, scene):
    image, paths = (
        write(tmp_path / "i.tif", imagery(scene.classes, noise=250), BANDS),
        [
            tmp_path / "p.tif",
            tmp_path / "c.tif",
        ],
    )
    classes = mapped(image, probabilities=paths[0], confidence=paths[1], mismatch="allow")
    probabilities = read(paths[0], None)
    with rasterio.open(paths[0]) as file:
        assert file.descriptions == ("water", "forest", "crops")
    assert probabilities.sum(axis=0) == pytest.approx(1, abs=1e-6)
    assert (10 + 10 * probabilities.argmax(axis=0) == classes).all() and (
        read(paths[1]) == probabilities.max(axis=0)
    ).all()
    mapped(image, probabilities=paths[0], smooth=True, mismatch="allow")
    expected = ndimage.convolve(probabilities, np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1])[None] / 256)
    assert read(paths[0], None)[:, 2:-2, 2:-2] == pytest.approx(expected[:, 2:-2, 2:-2], abs=1e-6)


def test_bands_are_bound_by_name_and_alias(scene, tmp_path, mapped):
    for names in (("nir", "red", "green", "blue"), ("B8", "B4", "B3", "B2"), ("B08", "B04", "B03", "B02")):
        assert (mapped(write(tmp_path / "i.tif", scene.values[::-1], names)) == read(scene.map)).all()
    with pytest.raises(InputError, match="needs the bands nir"):
        mapped(write(tmp_path / "i.tif", scene.values[:3], BANDS[:3]))
    with pytest.raises(InputError, match="--bands"):
        mapped(write(tmp_path / "i.tif", scene.values))


def test_unnamed_files_are_read_as_in_training_unless_their_order_is_clearly_another(scene, tmp_path, mapped):
    trained = Image(write(tmp_path / "a.tif", scene.values), bands=BANDS, scale=1e-4)
    model = landloom.train(trained, scene.labels, **QUICK).model
    expected = mapped(None, model)
    assert (mapped(write(tmp_path / "b.tif", scene.values), model) == expected).all()
    swapped = write(tmp_path / "c.tif", scene.values[[2, 1, 0, 3]])
    with pytest.raises(InputError, match=r"another order.*red,green,blue,nir"):
        mapped(swapped, model)
    assert (mapped(Image(swapped, bands="red,green,blue,nir"), model) == expected).all()


@pytest.mark.parametrize(
    ("change", "remedy", "mended"),
    [
        (lambda v: v / np.float32(1e4), "--scale 10000", {"scale": 1e4}),
        (lambda v: v + np.uint16(1000), "--offset -1000", {"offset": -1000}),
        (lambda v: v.astype(np.int16) - 1000, "--offset 1000", {"offset": 1000}),
    ],
)
def test_another_scale_or_offset_is_refused_with_the_option_that_mends_it(
    scene, tmp_path, mapped, change, remedy, mended
):
    image = write(tmp_path / "i.tif", change(scene.values), BANDS)
    with pytest.raises(InputError, match=remedy):
        mapped(image)
    assert not (tmp_path / "map.tif").exists()
    assert (mapped(Image(image, **mended)) == read(scene.map)).mean() > 0.999


def test_hazy_imagery_is_reported_and_can_be_matched(scene, tmp_path, mapped):
    hazy = write(
        tmp_path / "i.tif",
        (scene.values * 0.8 + np.array([700, 400, 200, 0])[:, None, None]).astype("f4"),
        BANDS,
    )
    result = landloom.predict(scene.model, hazy, output=tmp_path / "hazy.tif")
    assert result.drift.bands[0].shift > 0.5 and result.drift.outside > 0.3 and "unlike" in result.notes[0]
    assert (mapped(hazy, mismatch="match") == read(scene.map)).mean() > 0.999


def test_a_part_with_a_single_class_is_no_mismatch(scene, tmp_path, mapped):
    for code in (10, 20, 30):
        assert (
            mapped(write(tmp_path / "i.tif", imagery(np.full((30, 30), code)), BANDS)) == code
        ).mean() > 0.9


def test_finer_imagery_is_brought_to_the_models_resolution(scene, tmp_path, mapped):
    finer = write(
        tmp_path / "i.tif", scene.values.repeat(2, 1).repeat(2, 2), BANDS, transform=moved(scale=0.5)
    )
    assert (mapped(finer) == read(scene.map)).all()
    assert (mapped(None, like=finer) == read(scene.map).repeat(2, 0).repeat(2, 1)).mean() > 0.98


def test_the_area_limits_the_map_but_not_the_context(scene, tmp_path, mapped):
    expected = np.full_like(scene.classes, 255)
    expected[10:50, 15:70] = read(scene.map)[10:50, 15:70]
    assert (mapped(None, area=frame([box(10, 15, 50, 70)])) == expected).all()
    assert (
        mapped(None, area=write(tmp_path / "mask.tif", (expected < 255).astype(np.uint8))) == expected
    ).all()


def test_scattered_tiles_give_a_small_file_and_true_areas(scene, tmp_path):
    for name, offset in (("a", 0), ("b", 9000)):
        write(tmp_path / "tiles" / f"{name}.tif", scene.values, BANDS, transform=moved(offset, 0))
    result = landloom.predict(scene.model, tmp_path / "tiles", output=tmp_path / "map.tif")
    assert sum(entry.area_ha for entry in result.classes) == pytest.approx(
        2 * 96 * 120 / 100 / 0.9996**2, rel=1e-5
    )
    assert (read(tmp_path / "map.tif")[9000:] == read(scene.map)).all() and (
        tmp_path / "map.tif"
    ).stat().st_size < 50_000


def test_an_input_is_never_overwritten(scene):
    with pytest.raises(InputError, match="both an input and an output"):
        landloom.predict(scene.model, output=scene.image, overwrite=True)


def test_masks_of_any_usual_kind_are_areas(scene, tmp_path, mapped):
    inside = scene.classes == 20
    for value, nodata in ((1, 255), (255, None), (7, 0)):
        mask = write(tmp_path / "mask.tif", (inside * value).astype(np.uint8), nodata=nodata)
        result = landloom.predict(scene.model, output=tmp_path / "map.tif", area=mask, overwrite=True)
        assert ((read(tmp_path / "map.tif") != 255) == inside).all() and not any(
            "unlike" in note for note in result.notes
        )


def test_a_bare_xarray_object(scene, mapped):
    x, y = (moved() @ (np.arange(120) + 0.5, 0))[0], (moved() @ (0, np.arange(96) + 0.5))[1]
    array = xarray.DataArray(scene.values, {"band": list(BANDS), "y": y, "x": x}, attrs={"crs": "EPSG:32633"})
    assert (mapped(array) == read(scene.map)).all()
