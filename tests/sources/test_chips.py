import shutil

import numpy as np
import pytest
import rasterio
from helpers import BANDS, moved, textured_chip, write, write_chips
from PIL import Image

import landloom
from landloom import Chips, InputError


def values(chips):
    return chips.physical(chips.decode(range(len(chips)))[0])


def test_folders_and_zips_as_people_pack_them(tmp_path):
    folder = write_chips(tmp_path / "top" / "set", range(11))
    clean = values(Chips(folder).open())
    (folder / "plain" / "._3.png").write_bytes(b"resource fork")
    (folder / "plain" / "Thumbs.db").touch()
    shutil.copytree(folder / "plain", tmp_path / "top" / "__MACOSX" / "plain")
    (folder / "plain" / "10.png").rename(folder / "plain" / "10.PNG")
    for path in (folder, tmp_path / "top", shutil.make_archive(tmp_path / "set", "zip", tmp_path / "top")):
        chips = Chips(path).open()
        assert chips.files.folders == ["plain"] * 11 + ["speckle"] * 11 + ["stripes"] * 11
        np.testing.assert_array_equal(values(chips), clean)
    np.testing.assert_array_equal(clean[:, 2], textured_chip("plain", 2).transpose(2, 0, 1))


def test_palettes_alpha_grey_and_other_sizes_join_the_rest(tmp_path):
    write_chips(tmp_path, range(4), names=["plain"])
    flat = Image.new("RGB", (16, 16), (51, 102, 153))
    for name, picture in {
        "a": flat.convert("P"),
        "b": flat.convert("RGBA"),
        "c": flat.resize((20, 23)),
    }.items():
        picture.save(tmp_path / "plain" / f"{name}.png")
    Image.new("L", (16, 16), 7).save(tmp_path / "plain" / "d.png")
    found = values(Chips(tmp_path).open())[:, 4:]
    assert found.shape == (3, 4, 16, 16)
    assert found.mean(axis=(2, 3)).T.tolist() == [[51, 102, 153]] * 3 + [[7, 7, 7]]


def test_sixteen_bit_pngs_keep_their_depth(tmp_path):
    with rasterio.open(tmp_path / "a.png", "w", "PNG", 8, 8, 3, dtype="uint16", transform=moved()) as file:
        file.write(np.full((3, 8, 8), 1234, np.uint16))
    assert (values(Chips(tmp_path).open()) == 1234).all()


def test_geotiffs_give_bands_scale_nodata_and_resolution(tmp_path):
    stored = np.full((4, 8, 8), 2000, np.uint16)
    stored[:, 0, 0] = 9
    write(tmp_path / "a" / "1.tif", stored, BANDS, scales=[1e-4] * 4, nodata=9)
    chips = Chips(tmp_path, use="nir,red").open()
    assert [band.role for band in chips.bands] == ["nir", "red"] and chips.cell_m == pytest.approx(10, 1e-3)
    assert np.isnan(values(chips)[:, 0, 0, 0]).all() and values(chips)[0, 0, 1, 1] == pytest.approx(0.2)
    write(tmp_path / "a" / "2.tif", stored, BANDS[::-1], scales=[1e-4] * 4, nodata=9)
    with pytest.raises(InputError, match=r"2\.tif .* names or scales its bands otherwise"):
        values(Chips(tmp_path).open())


@pytest.mark.parametrize(
    "spoil, message",
    [
        (lambda file: file.write_bytes(file.read_bytes()[:90]), r"plain/1\.png .* damaged"),
        (lambda file: Image.new("RGB", (2000, 8)).save(file), "past the limit"),
        (lambda file: write(file.with_suffix(".tif"), np.ones((5, 16, 16), np.uint8)), "5 bands"),
    ],
)
def test_a_bad_chip_is_named(tmp_path, spoil, message):
    spoil(write_chips(tmp_path, range(3)) / "plain" / "1.png")
    with pytest.raises(InputError, match=message):
        landloom.info(tmp_path)


def test_eurosats_jpegs_and_geotiffs_are_brought_to_the_same_reflectance(data, tmp_path):
    import zipfile

    deep = Chips(data / "imagery" / "eurosat-13band-sample", use="red,green,blue").as_known().open()
    with zipfile.ZipFile(data / "imagery" / "eurosat-rgb" / "EuroSAT_RGB.zip") as archive:
        archive.extractall(tmp_path, [name.replace(".tif", ".jpg") for name in deep.files.names])
    jpegs = Chips(tmp_path).as_known().open()
    assert jpegs.cell_m == 10 and np.abs(values(jpegs) - values(deep)).mean() < 0.002
