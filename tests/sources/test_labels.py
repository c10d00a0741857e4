import shutil

import numpy as np
import pandas as pd
import pytest
import shapely
from affine import Affine
from helpers import CRS, TRANSFORM, box, frame, labelled_points, moved, truth, write

from landloom import InputError, Labels
from landloom.core.grid import Grid
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.classes.fields import read_classes

GRID = Grid(CRS, TRANSFORM, 96, 120)


def painted(labels, size=512):
    placed, codes = Labels.of(labels).place(GRID, Engine(1)), np.full(GRID.window.shape, -1)
    for window in tiles(GRID, placed.footprints, size=size):
        cells = placed.cells(window)
        codes[cells.rows, cells.cols] = placed.legend.codes[cells.classes]
    return codes


def classes_of(field=None, ignore=(), **columns):
    legend, rows = read_classes(pd.DataFrame(columns), field, ignore, "labels.csv")
    return [(legend[k].code, legend[k].name) if k >= 0 else None for k in rows]


def test_every_form_of_the_same_points_labels_the_same_cells(tmp_path):
    points = labelled_points(truth())
    expected, degrees, table = painted(points), points.to_crs(4326), pd.DataFrame(points[["code", "name"]])
    assert (expected[expected >= 0] == truth()[expected >= 0]).all() and (expected >= 0).sum() == len(points)
    degrees.to_file(tmp_path / "p.geojson")
    points.to_crs(3035).to_file(tmp_path / "p.shp.zip")
    points.to_parquet(tmp_path / "p.parquet")
    table.assign(Longitude=degrees.geometry.x, LAT=degrees.geometry.y).to_excel(
        tmp_path / "p.xlsx", index=False
    )
    table.assign(x=points.geometry.x, y=points.geometry.y).to_csv(tmp_path / "xy.csv", sep=";", decimal=",")
    table.assign(WKT=degrees.geometry.to_wkt()).to_csv(tmp_path / "wkt.csv")
    write(tmp_path / "p.tif", expected.astype(np.float32), nodata=-1)
    for path in tmp_path.iterdir():
        assert (painted(path) == expected).all(), path.name


def test_polygons_label_the_cells_whose_centres_they_cover_at_any_tile_size():
    shapes = [
        shapely.Point(TRANSFORM @ (40.2, 50.1)).buffer(300, 100).difference(box(45, 35, 55, 45)),
        box(5, 90, 30, 130),
    ]
    x, y = TRANSFORM @ (np.indices(GRID.window.shape)[::-1] + 0.5)
    expected = np.select([shapely.contains_xy(shape, x, y) for shape in shapes], [0, 4], -1)
    for size in (512, 17):
        assert (painted(frame(shapes, code=[0, 4]), size) == expected).all()


def test_nested_overlapping_tiny_and_invalid_polygons():
    bow_tie = shapely.Polygon([TRANSFORM @ corner for corner in ((60, 60), (80, 80), (80, 60), (60, 80))])
    shapes = [box(5, 5, 8, 8), box(0, 0, 20, 20), box(15, 15, 30, 30), box(40.1, 40.1, 40.3, 40.3), bow_tie]
    codes = painted(frame(shapes, code=[1, 2, 3, 4, 5]))
    assert [codes[cell] for cell in ((6, 6), (2, 2), (17, 17), (25, 25), (40, 40), (70, 62), (70, 78))] == [
        1,
        2,
        -1,
        3,
        4,
        5,
        5,
    ]


def test_spellings_of_a_name_are_one_class():
    assert set(classes_of(label=["Forest", "forest ", "FOREST", "Forest", "water"])) == {
        (1, "Forest"),
        (2, "water"),
    }


def test_a_code_column_is_paired_with_its_names():
    columns = {
        "fid": [1, 2, 3],
        "LC_ID": [9, 0, 9],
        "LC_NAME": ["forest", "water", "forest"],
        "height": [1.5, 2.5, 1.0],
    }
    for field in (None, "lc_id", "LC_NAME"):
        assert classes_of(field, **columns) == [(9, "forest"), (0, "water"), (9, "forest")]
    assert classes_of(ignore=["0"], **columns)[1] is classes_of(ignore=["Water"], **columns)[1] is None


def test_row_numbers_are_not_class_codes():
    assert classes_of(id=[11, 12, 13, 14], kind=["b", "a", "b", "c"]) == [
        (2, "b"),
        (1, "a"),
        (2, "b"),
        (3, "c"),
    ]


def test_doubt_about_the_column_is_refused():
    with pytest.raises(InputError, match=r"cover.*use.*--field"):
        classes_of(cover=list("aabb"), use=list("xyxy"))
    conflicting = {"id": [1] * 5 + [2] * 5, "class": ["forest"] * 6 + ["water"] * 4}
    with pytest.raises(InputError, match="forest with 2"):
        classes_of(**conflicting)
    assert classes_of("id", **conflicting)[5] == (2, "")


def test_codes_that_the_legend_lacks_are_listed(tmp_path):
    with pytest.raises(InputError, match="legend lacks: 20, 30"):
        painted(Labels(write(tmp_path / "l.tif", truth()), legend={10: "water"}))


def test_label_tiles_and_unusual_codes(tmp_path):
    codes = np.choose(truth() // 10 - 1, [-5, 0, 2_000_000_001]).astype(np.int32)
    write(tmp_path / "a.tif", codes[:40])
    write(tmp_path / "b.tif", codes[40:], transform=moved(rows=40))
    assert (painted(tmp_path) == codes).all()


def test_imagery_is_not_taken_for_labels(tmp_path):
    with pytest.raises(InputError, match="whole numbers"):
        painted(write(tmp_path / "ndvi.tif", truth() / np.float32(40)))


def test_one_of_several_layers_must_be_chosen(tmp_path):
    for layer, code in (("old", 1), ("new", 2)):
        frame([box(0, 0, 5, 5)], code=[code]).to_file(tmp_path / "l.gpkg", layer=layer)
    with pytest.raises(InputError, match="old, new"):
        painted(tmp_path / "l.gpkg")
    assert painted(Labels(f"{tmp_path / 'l.gpkg'}|layername=new", field="code")).max() == 2


def test_a_legend_renames_by_code_only_when_the_codes_are_chosen():
    labels, legend = (
        frame([box(0, 0, 5, 5), box(9, 9, 12, 12)], id=[1, 2], name=["forêt", "eau"]),
        {
            1: "water",
            2: "urban",
        },
    )
    with pytest.raises(InputError, match="legend lacks: forêt, eau"):
        painted(Labels(labels, legend=legend))
    assert painted(Labels(labels, field="id", legend=legend))[10, 10] == 2
    assert (
        painted(Labels(labels.assign(name=["2", "Water"])[["name", "geometry"]], legend=legend))[10, 10] == 1
    )


def test_empty_columns_row_numbers_and_hierarchies(tmp_path):
    (tmp_path / "l.csv").write_text("id,x,y,notes,kind\n1,500015,4999985,,1.1\n2,500035,4999985,,1.2\n")
    with pytest.raises(InputError, match="no column of classes"):
        painted(tmp_path / "l.csv")
    assert painted(Labels(tmp_path / "l.csv", field="kind"))[1, :4].tolist() == [-1, 1, -1, 2]


def test_a_grid_that_runs_past_the_antimeridian():
    grid = Grid("EPSG:4326", Affine(0.1, 0, 179.5, 0, -0.1, -16), 10, 10)
    labels = frame(shapely.points([179.75, -179.75], [-16.25, -16.25]), 4326, code=[1, 2])
    assert Labels(labels).place(grid, Engine(1)).cells(grid.window).cols.tolist() == [2, 7]


@pytest.mark.parametrize("suffix", [".shp", ".gpkg"])
@pytest.mark.parametrize("folder", ["", "survey/final"])
def test_zipped_multi_part_polygons_in_three_dimensions(tmp_path, suffix, folder):
    (tmp_path / "all" / folder).mkdir(parents=True)
    parts = shapely.force_3d([shapely.MultiPolygon([box(0, 0, 2, 2), box(4, 4, 5, 7)]), box(8, 0, 9, 1)], 300)
    frame(parts, label=["a", "b"]).to_file(tmp_path / "all" / folder / f"labels{suffix}")
    grid = Grid(CRS, TRANSFORM, 10, 10)
    placed = Labels(shutil.make_archive(tmp_path / "sent", "zip", tmp_path / "all")).place(grid, Engine.of())
    assert np.bincount(placed.cells(grid.window).classes).tolist() == [7, 1]
