"""Products laid out as their specifications say."""

import json
import shutil

import numpy as np
import pytest
import rasterio
from helpers import CRS, QUICK, labelled_points, moved, read, truth, write

import landloom
from landloom import Image, InputError, Series

CLASSES = truth(48, 60)
SENTINEL = {
    "B02": 10,
    "B03": 10,
    "B04": 10,
    "B05": 20,
    "B06": 20,
    "B07": 20,
    "B08": 10,
    "B8A": 20,
    "B11": 20,
    "B12": 20,
}


def jp2(path, values, cell):
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(
        path,
        "w",
        "JP2OpenJPEG",
        *values.shape[::-1],
        1,
        CRS,
        moved(scale=cell / 10),
        values.dtype,
        quality=100,
        reversible="yes",
    ) as file:
        file.write(values, 1)


def safe(folder, date="20230601", baseline="05.09", level="2A"):
    """Band n is n / 100 + class / 1000, with a cloud in the corner."""
    root = (
        folder / f"S2A_MSIL{level}_{date}T100000_N{baseline.replace('.', '')}_R122_T33TWK_{date}T150000.SAFE"
    )
    images, offset = root / "GRANULE" / f"L{level}_T33TWK" / "IMG_DATA", 1000 * (baseline >= "04")

    def add(band, values, cell):
        name = (
            f"R{cell}m/T33TWK_{date}T100000_{band}_{cell}m.jp2"
            if level == "2A"
            else f"T33TWK_{date}T100000_{band}.jp2"
        )
        jp2(images / name, values[:: cell // 10, :: cell // 10], cell)

    for n, (band, cell) in enumerate(SENTINEL.items(), 1):
        add(band, 100 * n + 10 * CLASSES.astype(np.uint16) + offset, cell)
    if level == "2A":
        for band in ("B02", "B01", "AOT"):
            add(band, np.full(CLASSES.shape, 7, np.uint16), 60)
        add("SCL", np.where(np.indices(CLASSES.shape).max(axis=0) < 4, 9, 4).astype(np.uint8), 20)
    kind = "BOA" if level == "2A" else "RADIO"
    offsets = "".join(
        f'<{kind}_ADD_OFFSET band_id="{n}">-1000</{kind}_ADD_OFFSET>' for n in range(13) if offset
    )
    (root / f"MTD_MSIL{level}.xml").write_text(
        '<n1:Product xmlns:n1="urn:psd">'
        f"<PRODUCT_START_TIME>{date[:4]}-{date[4:6]}-{date[6:]}T10:00:00Z</PRODUCT_START_TIME>"
        f"<PROCESSING_BASELINE>{baseline}</PROCESSING_BASELINE>{offsets}</n1:Product>"
    )
    return root


def landsat(folder, sensor="LC09", date="20230601", level="L2SP", suffix="txt"):
    product = f"{sensor}_{level}_190028_{date}_20230603_02_T1"
    root, is_surface = folder / product, level == "L2SP"
    for n in range(1, 8):
        write(
            root / f"{product}_{'SR_' * is_surface}B{n}.TIF",
            np.full(CLASSES.shape, 10_000 + 100 * n, np.uint16),
        )
    write(
        root / f"{product}_QA_PIXEL.TIF",
        np.where(np.indices(CLASSES.shape)[0] < 2, 22280, 21824).astype(np.uint16),
    )
    write(root / f"{product}_QA_RADSAT.TIF", np.zeros(CLASSES.shape, np.uint16))

    def factors(gain, bias):
        return {
            f"REFLECTANCE_{kind}_BAND_{n}": value
            for n in range(1, 8)
            for kind, value in (("MULT", gain), ("ADD", bias))
        }

    groups = {
        "IMAGE_ATTRIBUTES": {"SUN_ELEVATION": "30.0"},
        "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS": factors("2.75e-05", "-0.2"),
        "LEVEL1_RADIOMETRIC_RESCALING": factors("2.0000E-05", "-0.100000"),
    }
    text = "".join(
        f"GROUP = {name}\n" + "".join(f"  {k} = {v}\n" for k, v in own.items()) + f"END_GROUP = {name}\n"
        for name, own in groups.items()
    )
    (root / f"{product}_MTL.{suffix}").write_text(
        text if suffix == "txt" else json.dumps({"LANDSAT_METADATA_FILE": groups})
    )
    return root


def values(source):
    return source.read(source.grid, source.grid.window)


@pytest.mark.parametrize(
    ("baseline", "level", "zipped"), [("05.09", "2A", False), ("03.01", "2A", True), ("04.00", "1C", True)]
)
def test_sentinel2(tmp_path, baseline, level, zipped):
    path = safe(tmp_path, baseline=baseline, level=level)
    source = Image(shutil.make_archive(path, "zip", tmp_path, path.name) if zipped else path).open()
    assert [band.name for band in source.bands] == list(SENTINEL) and source.bands[6].role == "nir"
    assert source.grid.window.shape == CLASSES.shape
    np.testing.assert_allclose(values(source)[:, 8, 8], np.arange(1, 11) / 100 + 0.01, atol=1e-6)
    assert np.isnan(values(source)).sum() == (160 if level == "2A" else 0)


def test_a_model_goes_back_to_its_product_and_across_the_baselines(cli, tmp_path):
    new, old = safe(tmp_path / "all"), safe(tmp_path / "all", "20210601", "03.00")
    landloom.train(new, labelled_points(CLASSES), output="m.loom", **QUICK)
    cli("predict", "m.loom", "-o", "a.tif")
    cli("predict", "m.loom", "--image", old, "-o", "b.tif")
    assert "median of 2" in cli("predict", "m.loom", "--image", tmp_path / "all", "-o", "c.tif").err
    for name in "abc":
        assert (read(f"{name}.tif") == CLASSES).mean() > 0.98
    assert "scl" in cli("info", new).out


@pytest.mark.parametrize(
    ("level", "suffix", "red"), [("L2SP", "txt", 0.086), ("L2SP", "json", 0.086), ("L1TP", "txt", 0.216)]
)
def test_landsat(tmp_path, level, suffix, red):
    folder = landsat(tmp_path, level=level, suffix=suffix)
    for path in (folder, shutil.make_archive(folder, "tar", folder)):
        source = Image(path).open()
        assert [band.role for band in source.bands] == ["blue", "green", "red", "nir", "swir1", "swir2"]
        np.testing.assert_allclose(values(source)[2, 2:], red, atol=1e-6)
        assert np.isnan(values(source)[:, :2]).all()


def test_a_series_of_two_landsats_is_joined_by_colour(tmp_path):
    for sensor, date in (("LE07", "20200101"), ("LC08", "20200201"), ("LC08", "20200301")):
        landsat(tmp_path, sensor, date)
    cube = Series(tmp_path, use="red").open()
    np.testing.assert_allclose(
        [values(image)[0, 5, 5] for image in cube.images], [0.08325, 0.086, 0.086], atol=1e-6
    )


def test_damaged_products_are_named(tmp_path):
    path = safe(tmp_path)
    packed = tmp_path / shutil.make_archive(path, "zip", tmp_path, path.name)
    packed.write_bytes(packed.read_bytes()[:5000])
    (path / "MTD_MSIL2A.xml").write_text("<cut")
    for given in (path, packed):
        with pytest.raises(InputError, match="damaged"):
            Image(given).open()
