import geopandas
import numpy as np
import pytest
import rasterio
from helpers import EQUAL_AREA, read

import landloom
from landloom import InputError
from landloom.core.grid import Grid, Window
from landloom.core.legend import LandClass, Legend
from landloom.mapping.outputs import Outputs
from landloom.mapping.tiles import Engine, tiles
from landloom.mapping.writers import MapWriter
from landloom.sources.classes.legends import read_legend


def write_map(path, classes, codes):
    grid = Grid(*EQUAL_AREA.values(), *classes.shape)
    legend = Legend.of(LandClass(code, f"<b>{code}", "#102030") for code in codes)
    with Outputs(False) as outputs:
        writer = MapWriter(outputs.claim(path), grid, legend)
        for window in tiles(grid, size=300):
            writer.write(window, classes[window.within(grid.window)])
        writer.finish(Engine(2), {"MADE_BY": "test"})
    return legend


def test_a_map_is_a_cog_with_colours_names_and_mode_overviews(tmp_path):
    classes = np.zeros((1301, 1100), int)
    classes[::2, ::2], classes[1000:] = 1, -1
    write_map(tmp_path / "m.tif", classes, [3, 9])
    with rasterio.open(tmp_path / "m.tif") as file:
        assert file.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and file.overviews(1) == [2, 4]
        assert (file.colormap(1)[9], file.tags(1)["CLASS_9"], file.tags()["MADE_BY"]) == (
            (16, 32, 48, 255),
            "<b>9",
            "test",
        )
        assert (file.read(1) == np.array([3, 9, 255])[classes]).all()
    with rasterio.open(tmp_path / "m.tif", overview_level=0) as file:
        assert (file.read(1)[:500] == 3).all() and (file.read(1)[501:] == 255).all()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.qml", "m.tif", "m.tif.aux.xml"]


@pytest.mark.parametrize("codes", [(0, 1), (1, 255), (0, 255), (111, 523), (-1, 70_000)])
def test_any_codes_survive_beside_nodata(tmp_path, codes):
    write_map(tmp_path / "m.tif", np.array([[0, 1, -1]]), codes)
    assert read(tmp_path / "m.tif", masked=True).tolist() == [[*codes, None]]


def test_polygons_are_whole_across_tiles(tmp_path):
    classes = np.zeros((400, 700), int)
    classes[290:310, 100:650], classes[:10] = 1, -1
    legend = write_map(tmp_path / "m.gpkg", classes, [3, 9])
    found = geopandas.read_file(tmp_path / "m.gpkg").sort_values("code")
    assert found["name"].tolist() == ["<b>3", "<b>9"]
    assert found["area_ha"].tolist() == pytest.approx([262_000, 11_000], rel=1e-5)
    assert read_legend(tmp_path / "m.qml") == legend


def test_a_failure_leaves_the_old_output_and_nothing_else(tmp_path):
    (tmp_path / "a.tif").write_text("old")
    with pytest.raises(KeyboardInterrupt), Outputs(True) as outputs:
        outputs.claim(tmp_path / "a.tif").write_text("new")
        outputs.claim(tmp_path / "deep" / "b.tif").write_text("new")
        raise KeyboardInterrupt
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.tif", "old")]
    with pytest.raises(InputError, match="--overwrite"), Outputs(False) as outputs:
        outputs.claim(tmp_path / "a.tif")


def test_scattered_footprints_cost_only_their_own_tiles():
    grid, footprints = (
        Grid(*EQUAL_AREA.values(), 300_000, 300_000),
        [
            Window(5, 5, 9, 9),
            Window(299_000, 1000, 30, 30),
        ],
    )
    assert sum(window.cells for window in tiles(grid, footprints)) == 81 + 900


def test_a_users_style_is_never_replaced(tmp_path):
    (tmp_path / "m.qml").write_text("mine")
    write_map(tmp_path / "m.tif", np.array([[0, 1]]), [1, 2])
    assert (tmp_path / "m.qml").read_text() == "mine"


def test_tiles_whose_legends_conflict_are_refused(tmp_path):
    for name, names, row in (("a", ["forest", "water"], 0), ("b", ["water", "forest"], 5)):
        grid = Grid(*EQUAL_AREA.values(), 9, 9).cut(Window(row, 0, 1, 2))
        with Outputs(False) as outputs:
            writer = MapWriter(
                outputs.claim(tmp_path / f"{name}.tif"), grid, read_legend(dict(enumerate(names)))
            )
            writer.write(grid.window, np.array([[0, 1]]))
            writer.finish(Engine(1), {})
    with pytest.raises(InputError, match="code 0 is 'forest' in one and 'water'"):
        landloom.info(tmp_path)
