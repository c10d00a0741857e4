import numpy as np
import pytest
import rasterio
import xarray
from affine import Affine
from helpers import CRS, TRANSFORM, moved, write
from rasterio.enums import Resampling
from rasterio.vrt import WarpedVRT
from scipy import ndimage

from landloom import Image, InputError
from landloom.core.grid import Grid, Window
from landloom.sources.classes.classmap import ClassRaster
from landloom.sources.imagery.bands import identify

VALUES = np.random.default_rng(0).integers(1, 3000, (4, 40, 60)).astype(np.uint16)


def whole(path, **options):
    source = Image(path, **options).open()
    return source.read(source.grid, source.grid.window)


def test_one_file_band_files_tiles_and_tiles_of_band_files_read_alike(tmp_path):
    names = "B2", "B3", "B4", "B10"
    write(tmp_path / "one" / "scene.tif", VALUES, names)
    write(tmp_path / "tiles" / "west.tif", VALUES[..., :25], names)
    write(tmp_path / "tiles" / "east.TIF", VALUES[::-1, :, 25:], names[::-1], transform=moved(cols=25))
    for name, band in zip(names, VALUES, strict=True):
        write(tmp_path / "bands" / f"scene_{name}.tif", band)
        write(tmp_path / "both" / f"north_{name}.tif", band[:10])
        write(tmp_path / "both" / f"south_{name}.tif", band[10:], transform=moved(rows=10))
    for folder in ("one", "tiles", "bands", "both", "bands/scene_*.tif"):
        assert (whole(tmp_path / folder, use=names) == VALUES).all()
    assert [band.name for band in Image(tmp_path / "bands").open().bands] == list(names)


@pytest.mark.parametrize("stray", ["labels.tif", "scene_labels.tif", "other_B2.tif"])
def test_a_folder_that_mixes_name_patterns_is_refused_with_its_files(tmp_path, stray):
    for name in ("scene_B2.tif", "scene_B3.tif", stray):
        write(tmp_path / name, VALUES[0])
    with pytest.raises(InputError, match=f"name pattern.*{stray}"):
        Image(tmp_path).open()


def test_two_dates_are_not_taken_for_tiles(tmp_path):
    write(tmp_path / "june.tif", VALUES)
    write(tmp_path / "july.tif", VALUES[..., 1:], transform=moved(cols=1))
    with pytest.raises(InputError, match="same ground"):
        Image(tmp_path).open()


@pytest.mark.parametrize(
    ("names", "file", "roles"),
    [
        ("B2 B3 B4 B8", "", "blue green red nir"),
        ("B04 B8A B11", "", "red nir08 swir1"),
        ("SR_B4 SR_B5 QA_PIXEL", "LC08_L2SP_x", "red nir qa_pixel"),
        ("B3 B4", "LE07_L2SP_x", "red nir"),
        ("B1 B2 B3 B4 B5 B7", "", "blue green red nir swir1 swir2"),
        ("R G B NIR", "", "red green blue nir"),
        ("B04 B05 Fmask", "HLS.L30.T33", "red nir hls_fmask"),
        ("B4 B5", "", ""),
    ],
)
def test_band_numbers_mean_what_their_sensor_says(names, file, roles):
    assert [band.role for band in identify(names.split(), file) if band.role] == roles.split()


def test_band_files_keep_their_names_whatever_order_the_user_lists(tmp_path):
    for name, band in zip(("red", "green", "blue", "nir"), VALUES, strict=True):
        write(tmp_path / f"{name}.tif", band)
    assert (whole(tmp_path, bands="red,green,blue,nir", use="red,green,blue,nir") == VALUES).all()


def test_declared_scaling_is_applied_once_and_tile_by_tile(tmp_path):
    write(tmp_path / "old.tif", VALUES[..., :30], scales=[1e-4] * 4)
    write(
        tmp_path / "new.tif",
        VALUES[..., 30:] + 1000,
        scales=[1e-4] * 4,
        offsets=[-0.1] * 4,
        transform=moved(cols=30),
    )
    assert whole(tmp_path) == pytest.approx(VALUES / 1e4, abs=1e-6)
    assert whole(tmp_path / "new.tif", scale=1e-4, offset=-0.1) == pytest.approx(
        VALUES[..., 30:] / 1e4, abs=1e-6
    )
    with pytest.raises(InputError, match=r"--offset -0\.1"):
        whole(tmp_path / "new.tif", scale=1e-4, offset=-1000)


def test_infrared_tagged_as_alpha_is_data_and_real_alpha_is_a_mask(tmp_path):
    values = (VALUES % 200 + 1).astype(np.uint8)
    values[3, :5] = 0
    assert (whole(write(tmp_path / "nir.tif", values, photometric="RGB", alpha="YES")) == values).all()
    values[3, 5:] = 255
    found = whole(write(tmp_path / "rgba.tif", values, photometric="RGB", alpha="YES"))
    assert np.isnan(found[:, :5]).all() and (found[:, 5:] == values[:3, 5:]).all()
    assert whole(tmp_path / "rgba.tif", bands="red,green,blue,nir").shape == values.shape


@pytest.mark.parametrize(
    ("name", "clear", "hidden"),
    [
        ("fmask", [0, 1, 3], [2, 4, 255]),
        ("scl", [2, 4, 5, 6, 7, 11], [0, 1, 3, 8, 9, 10]),
        ("qa_pixel", [21824, 21952, 30048], [1, 21762, 22280, 23888, 54596]),
        ("hls_fmask", [0, 16, 32, 64, 96], [2, 4, 8, 255]),
        ("cloud", [0], [1, 100]),
    ],
)
def test_masks(tmp_path, name, clear, hidden):
    mask = np.array([clear + hidden], np.uint16)
    found = whole(write(tmp_path / "a.tif", [mask * 0 + 7, mask]), bands=f"red,{name}")
    assert np.isnan(found).tolist() == [[[False] * len(clear) + [True] * len(hidden)]]


def test_a_bit_field_is_not_read_as_fmask_classes(tmp_path):
    with pytest.raises(InputError, match="hls_fmask"):
        whole(write(tmp_path / "a.tif", np.full((2, 4, 4), 64, np.uint8)), bands="red,fmask")


def test_a_coarser_mask_and_band_meet_the_finest_grid(tmp_path):
    scl = np.full((20, 30), 4, np.uint8)
    scl[3, 5] = 9
    write(tmp_path / "T33TVM_B04_10m.tif", VALUES[0])
    write(tmp_path / "T33TVM_B11_20m.tif", VALUES[1, :20, :30], transform=moved(scale=2))
    write(tmp_path / "T33TVM_SCL_20m.tif", scl, transform=moved(scale=2))
    red, swir = whole(tmp_path)
    assert np.argwhere(np.isnan(red)).tolist() == [[6, 10], [6, 11], [7, 10], [7, 11]]
    expected = ndimage.zoom(VALUES[1, :20, :30].astype(float), 2, order=1, grid_mode=True, mode="nearest")
    assert swir[~np.isnan(red)] == pytest.approx(expected[~np.isnan(red)], abs=0.02)


def test_each_band_has_its_own_nodata_and_untagged_fill_is_nodata(tmp_path):
    write(tmp_path / "s" / "x_1.tif", np.array([[-99999, 1, 2]], np.float32), nodata=-99999)
    write(tmp_path / "s" / "x_2.tif", np.array([[3, -32768, 4]], np.int16), nodata=-32768)
    assert np.isnan(whole(tmp_path / "s")).tolist() == [[[True, False, False]], [[False, True, False]]]
    collared = VALUES.copy()
    collared[:, :4], collared[0, 9] = 0, 0
    assert (
        np.isnan(whole(write(tmp_path / "c.tif", collared), offset=-1000)).any(axis=(0, 2))
        == (np.arange(40) < 4)
    ).all()


def test_another_crs_agrees_with_gdals_exact_warp_in_every_window(tmp_path):
    classes = (VALUES[0] % 5 + 1).astype(np.uint8)
    path, grid = (
        write(tmp_path / "a.tif", classes, nodata=0),
        Grid("EPSG:4326", Affine(1e-4, 0, 14.999, 0, -7e-5, 45.154), 70, 100),
    )
    with rasterio.open(path) as file:
        options = {
            "crs": grid.crs,
            "transform": grid.transform,
            "height": 70,
            "width": 100,
            "tolerance": 1e-9,
        }
        expected = WarpedVRT(file, resampling=Resampling.nearest, **options).read(1)
    found = np.nan_to_num(ClassRaster(path).mosaic.read(grid, grid.window)[0])
    assert expected.any() and (found == expected).mean() > 0.999
    source, part = Image(path).open(), Window(13, 29, 31, 17)
    np.testing.assert_array_equal(
        source.read(grid, part), source.read(grid, grid.window)[part.within(grid.window)]
    )


def test_going_coarser_takes_the_mean_of_imagery_and_the_mode_of_classes(tmp_path):
    grid = Grid(CRS, moved(scale=4), 10, 15)
    found = Image(write(tmp_path / "a.tif", VALUES)).open().read(grid, grid.window)
    assert found == pytest.approx(VALUES.reshape(4, 10, 4, 15, 4).mean(axis=(2, 4)))
    classes = np.full((40, 60), 9, np.uint8)
    classes[1::4], classes[2::4, 1::4], classes[2::4, 2::4] = 1, 1, 1
    assert (ClassRaster(write(tmp_path / "c.tif", classes)).mosaic.read(grid, grid.window) == 9).all()


def test_xarray_objects_read_like_files():
    x, y = (TRANSFORM @ (np.arange(60) + 0.5, 0))[0], (TRANSFORM @ (0, np.arange(40) + 0.5))[1]
    array = xarray.DataArray(VALUES, {"band": ["B02", "B03", "B04", "B08"], "y": y, "x": x})
    for data in (
        array,
        array.transpose("y", "x", "band"),
        array.to_dataset("band"),
        array.expand_dims(time=1),
    ):
        assert (whole(data, crs=CRS, use="nir,blue") == VALUES[[3, 0]]).all()
    assert Image(array, crs=CRS).open().grid.transform == TRANSFORM


def test_a_failed_read_is_an_error_and_never_nodata(tmp_path):
    path = write(tmp_path / "a.tif", np.tile(VALUES, (1, 8, 8)), compress="deflate")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"a\.tif cannot be"):
        whole(path)


def test_untagged_fill_goes_before_bands_are_picked_mosaicked_or_resampled(tmp_path):
    collared = VALUES.copy()
    collared[..., :10] = 0
    path = write(tmp_path / "tiles" / "a.tif", collared, ("blue", "green", "red", "nir"))
    assert np.isnan(whole(path, use="red")).sum() == 400
    write(tmp_path / "tiles" / "b.tif", VALUES[..., :30], ("blue", "green", "red", "nir"))
    assert (whole(tmp_path / "tiles") == VALUES).all()
    coarse = Grid(CRS, moved(scale=4), 10, 15)
    assert Image(path).open().read(coarse, coarse.window)[0, 0, 2] == pytest.approx(
        VALUES[0, :4, 10:12].mean()
    )


def test_attributes_that_xarray_leaves_behind_are_not_trusted():
    x, y = (TRANSFORM @ (np.arange(60) + 0.5, 0))[0], (TRANSFORM @ (0, np.arange(40) + 0.5))[1]
    attributes = {"long_name": ("blue", "green", "red", "nir"), "scale_factor": 1e-4, "crs": CRS}
    array = xarray.DataArray(VALUES, {"band": [1, 2, 3, 4], "y": y, "x": x}, attrs=attributes)
    for data in (array.sel(band=[3, 2, 1]), (array * 1e-4).assign_attrs(attributes)):
        assert whole(data, use="red")[0] == pytest.approx(VALUES[2] / 1e4)


def test_the_glob_that_a_refusal_suggests_works(tmp_path):
    for name in ("AOT", "B02", "B03", "SCL", "WVP"):
        write(tmp_path / f"T33_{name}.tif", VALUES[0] * 0 + 4)
    with pytest.raises(InputError) as refusal:
        Image(tmp_path).open()
    assert len(Image(str(refusal.value).split("'")[1]).open().channels) == 3
