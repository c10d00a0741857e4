import geopandas
import numpy as np
import pytest
from affine import Affine
from helpers import EQUAL_AREA, NAMES, box, frame, read, truth, values_at, write
from pyproj import Geod, Transformer

import landloom
from landloom import InputError

BEFORE = truth()
AFTER = BEFORE.copy()
AFTER[18:28, 2:12], AFTER[2, 2], AFTER[90:] = 30, 20, 0


@pytest.fixture
def maps(tmp_path):
    return [
        write(tmp_path / f"map_{year}.tif", one, nodata=0, **EQUAL_AREA)
        for year, one in ((2000, BEFORE), (2010, AFTER))
    ]


def moves(result):
    return {(move.from_, move.to): round(move.area_ha, 3) for move in result.transitions}


def test_transitions_and_the_from_to_map(maps, tmp_path):
    result = landloom.change(*maps, output=tmp_path / "c.tif", legend=NAMES, tile_size=25)
    assert moves(result) == {(20, 30): 100, (10, 20): 1}
    assert (result.total_ha, result.changed_ha, result.years) == pytest.approx((90 * 120, 101, 10))
    assert [entry.net_ha for entry in result.classes] == pytest.approx([-1, -99, 100])
    assert (read(tmp_path / "c.tif") == np.where(AFTER, 100 * BEFORE.astype(int) + AFTER, 65535)).all()
    assert {entry.code: entry.name for entry in landloom.info(tmp_path / "c.tif").classes}[
        2030
    ] == "forest → crops"


def test_small_and_doubtful_change_is_undone(maps, tmp_path):
    result = landloom.change(*maps, output=tmp_path / "a.tif", min_area="100ha")
    assert (moves(result), read(tmp_path / "a.tif")[2, 2]) == ({(20, 30): 100}, 1010)
    confidence = np.full((2, *BEFORE.shape), 0.9, np.float32)
    confidence[0, :20], confidence[1, 27:] = 0.5, 0.5
    paths = [write(tmp_path / f"{n}.tif", values, **EQUAL_AREA) for n, values in enumerate(confidence)]
    result = landloom.change(*maps, output=tmp_path / "b.tif", confidence=paths)
    assert (moves(result), result.suppressed_ha) == ({(20, 30): 70}, pytest.approx(31))


def test_maps_on_different_grids_and_zones(maps, tmp_path):
    finer = write(
        tmp_path / "f.tif",
        BEFORE.repeat(4, 0).repeat(4, 1),
        crs="EPSG:3035",
        transform=EQUAL_AREA["transform"] @ Affine.scale(0.25),
    )
    zones = frame([box(0, 0, 20, 120, EQUAL_AREA["transform"])], "EPSG:3035", name=["north"])
    result = landloom.change(finer, maps[1], output=tmp_path / "c.tif", zones=zones)
    assert moves(result) == {(20, 30): 100, (10, 20): 1} and moves(result.zones[0]) == {
        (20, 30): 20,
        (10, 20): 1,
    }


@pytest.mark.parametrize(
    ("crs", "transform"),
    [("EPSG:4326", Affine(0.001, 0, 10, 0, -0.001, 60)), ("EPSG:3857", Affine(100, 0, 1e6, 0, -100, 8e6))],
)
def test_areas_are_ground_areas(tmp_path, crs, transform):
    maps = [
        write(tmp_path / f"{n}.tif", one, crs=crs, transform=transform, nodata=0)
        for n, one in enumerate((BEFORE, AFTER))
    ]
    corners = Transformer.from_crs(crs, 4326, always_xy=True).transform(
        *box(18, 2, 28, 12, transform).exterior.xy
    )
    expected = abs(Geod(ellps="WGS84").polygon_area_perimeter(*corners)[0]) / 1e4
    assert landloom.change(*maps, output=tmp_path / "c.tif").transitions[0].area_ha == pytest.approx(
        expected, rel=1e-5
    )


def test_different_legends_are_refused_with_a_pointer_to_translate(maps, tmp_path):
    for other in (BEFORE // 10, BEFORE % 30 + 10):
        with pytest.raises(InputError, match="landloom translate"):
            landloom.change(
                maps[0], write(tmp_path / "o.tif", other, **EQUAL_AREA), output=tmp_path / "c.tif"
            )


def test_a_change_map_can_be_sampled_and_assessed(maps, tmp_path):
    landloom.change(*maps, output=tmp_path / "c.tif", legend=NAMES)
    landloom.sample(tmp_path / "c.tif", output=tmp_path / "p.gpkg", size=100)
    points = geopandas.read_file(tmp_path / "p.gpkg")
    pairs = zip(*(map(NAMES.get, values_at(path, points)) for path in maps), strict=True)
    points["reference"] = [f"{old}->{new}" for old, new in pairs]
    result = landloom.assess(tmp_path / "c.tif", points)
    assert result.overall_accuracy == pytest.approx(1)
    assert {entry.code: entry.area_ha for entry in result.classes}[2030] == pytest.approx(100)


def test_bavarias_jump_stands_out(data, tmp_path):
    result = landloom.change(
        *sorted((data / "maps" / "bavaria").glob("corine_*.tif")), output=tmp_path / "c.tif"
    )
    assert result.total_ha == pytest.approx(7_054_468)
    assert [round(100 * one.changed_ha / one.total_ha, 2) for one in result.intervals] == [
        1.19,
        1.29,
        33.76,
        0.38,
    ]
    assert [one.before for one in result.intervals if one.warning] == ["2006"]


def test_swiss_maps_in_two_unnamed_legends_are_refused(data, tmp_path):
    folder = data / "maps" / "western_switzerland"
    for other in ("corine_2000_bern_valais.tif", "modis_igbp_2012.tif"):
        with pytest.raises(InputError, match="landloom translate"):
            landloom.change(folder / "arealstatistik17_1997.tif", folder / other, output=tmp_path / "c.tif")
