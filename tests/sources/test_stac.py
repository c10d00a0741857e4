import json

import numpy as np
import pytest
from helpers import BANDS, QUICK, box, frame, imagery, labelled_points, moved, read, truth, write
from servers import serving

import landloom
from landloom import Image, InputError, Series
from landloom.mapping.writers import MapWriter

CLASSES = truth(512, 512)
GROUND = imagery(CLASSES)
COG = {"tiled": True, "blockxsize": 128, "blockysize": 128}
CORNER = frame([box(0, 0, 60, 60)])


def item(folder, month, cloud):
    """Each is 10 brighter than the last, and has cloud on rows of its own."""
    scl = np.full((256, 256), 4, np.uint8)
    scl[5 * month : 5 * month + 5] = 9
    stored = np.where(scl.repeat(2, 0).repeat(2, 1) == 9, 9000, GROUND + 1000 + 10 * month).astype(np.uint16)
    assets = {
        "scl": {
            "href": write(folder / f"{month}_m.tif", scl, transform=moved(scale=2), **COG).name,
            "type": "image/tiff",
        }
    }
    for name, values in zip(BANDS, stored, strict=True):
        assets[name] = {
            "href": write(folder / f"{month}_{name[::-1]}.tif", values, **COG).name,
            "type": "image/tiff; application=geotiff",
            "eo:bands": [{"common_name": name}],
            "raster:bands": [{"scale": 1e-4, "offset": -0.1, "nodata": 0}],
        }
    assets |= {
        name: {"href": "absent.tif", "type": "image/tiff", "roles": [role]}
        for name, role in (("visual", "visual"), ("aot", "data"))
    }
    properties = {"datetime": f"2024-0{month}-15T10:00:00Z", "eo:cloud_cover": cloud}
    return {
        "type": "Feature",
        "id": str(month),
        "bbox": [15, 45.1, 15.07, 45.16],
        "properties": properties,
        "assets": assets,
    }


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stac")
    items = [item(folder, month, cloud) for month, cloud in enumerate((5, 5, 5, 80, 5), 1)]
    (folder / "items.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    (folder / "item.json").write_text(json.dumps(items[0]))
    with serving(folder) as address:
        yield folder, address


@pytest.fixture
def server(archive, monkeypatch):
    for module in ("raster", "products.catalogue"):
        monkeypatch.setattr(f"landloom.sources.{module}.PAUSE_S", 0.01)
    for name in ("log.txt", "faults.json"):
        (archive[0] / name).unlink(missing_ok=True)
    return archive


def values(given):
    source = given.open()
    return source.read(source.grid, source.grid.window)


def test_an_item_is_named_scaled_and_masked_here_and_on_a_server(server):
    folder, address = server
    expected = (GROUND + 10) / 1e4
    expected[:, 10:20] = np.nan
    for path in (folder / "item.json", f"{address}/item.json"):
        assert [band.role for band in Image(path).open().bands] == list(BANDS)
        np.testing.assert_allclose(values(Image(path)), expected, atol=1e-6)


def test_a_paged_search_gives_the_clear_median_and_reads_only_its_window(cli, server):
    folder, address = server
    CORNER.to_file("area.gpkg")
    options = "--area", "area.gpkg", "--dates", "2024-01/2024-04", "--max-cloud", "20", "--features", "bands"
    cli("features", "--image", f"{address}/collections/ours", *options, "-o", "a.tif")
    added = np.round(read("a.tif", None)[:, :60, :60] * 1e4 - GROUND[:, :60, :60])
    assert added.mean(axis=(0, 2))[5::10].tolist() == [20, 25, 20, 15, 20, 20]
    log = (folder / "log.txt").read_text()
    assert (
        "page=2" in log and "collections=ours" in log and "bbox=15.0" in log and "datetime=2024-01-01" in log
    )
    assert "/4_" not in log and sum(int(line.split()[0]) for line in log.splitlines()) < 3 * GROUND.nbytes / 3
    assert "--area" in cli("features", "--image", f"{address}/collections/ours", "-o", "b.tif", status=2).err


def test_a_series_from_a_search_round_the_labels(server, tmp_path):
    series = Series(f"{server[1]}/search?collections=ours", use="red,nir")
    trained = landloom.train(series, labelled_points(CLASSES[:60, :60]), **QUICK)
    landloom.predict(trained.model, Series(series.path), area=CORNER, output=tmp_path / "a.tif")
    assert (read(tmp_path / "a.tif")[:60, :60] == CLASSES[:60, :60]).mean() > 0.97
    with pytest.raises(InputError, match="on a server"):
        landloom.predict(trained.model, output=tmp_path / "b.tif")


@pytest.mark.parametrize(
    "fault",
    [
        {"search": (2, "error")},
        {"HEAD /1_der": (2, "error")},
        {r"1_der.* bytes=[1-9]": (2, "error")},
        {r"1_der.* bytes=[1-9]": (2, "cut")},
    ],
)
def test_passing_faults_are_retried(server, fault):
    folder, address = server
    (folder / "faults.json").write_text(json.dumps(fault))
    found = values(Image(f"{address}/search?bbox=14,45,16,46", dates="2024-01"))
    np.testing.assert_allclose(found[:, 20:], (GROUND[:, 20:] + 10) / 1e4, atol=1e-6)
    assert [times for times, _ in json.loads((folder / "faults.json").read_text()).values()] == [0]


def test_a_server_that_fails_midway_is_an_error_and_the_job_carries_on_later(cli, server, scene, monkeypatch):
    folder, address = server
    write(folder / "whole.tif", np.tile(GROUND, (3, 3)), BANDS, interleave="pixel", **COG)
    command = (
        "predict",
        scene.model,
        "--image",
        f"{address}/whole.tif?key=secret",
        "--tile-size",
        128,
        "--workers",
        1,
        "-o",
    )
    cli(*command, "whole.tif")
    paint = MapWriter.write

    def then_fail(writer, window, classes):
        if window.row == 768:
            (folder / "faults.json").write_text(json.dumps({"whole.* bytes=": (1000, "error")}))
        paint(writer, window, classes)

    with monkeypatch.context() as patched:
        patched.setattr(MapWriter, "write", then_fail)
        told = cli(*command, "a.tif", status=2).err
    assert "4 tries" in told and "secret" not in told
    (folder / "faults.json").unlink()
    assert "Resumed" in cli(*command, "a.tif").err
    np.testing.assert_array_equal(read("a.tif"), read("whole.tif"))
    assert "secret" not in json.dumps(landloom.info("a.tif").to_dict())


def test_a_server_cannot_point_at_local_files(server):
    folder, address = server
    stated = json.loads((folder / "item.json").read_text())
    stated["assets"]["red"]["href"] = (folder / "1_der.tif").as_uri()
    (folder / "odd.json").write_text(json.dumps(stated))
    with pytest.raises(InputError, match="no http"):
        Image(f"{address}/odd.json").open()


@pytest.mark.parametrize(
    ("flag", "stored", "expected"),
    [(True, 300, 0.03), (False, 300, 0.03), (False, 1300, 0.03), (None, 1300, 0.03)],
)
def test_sentinels_offset_is_removed_once(tmp_path, flag, stored, expected):
    write(tmp_path / "a.tif", np.full((8, 8), stored, np.uint16))
    asset = {"href": "a.tif"} | (
        {} if flag is None else {"bands": [{"raster:scale": 1e-4, "raster:offset": -0.1}]}
    )
    properties = {"s2:processing_baseline": "05.10"} | (
        {} if flag is None else {"earthsearch:boa_offset_applied": flag}
    )
    (tmp_path / "a.json").write_text(
        json.dumps({"type": "Feature", "properties": properties, "assets": {"B04": asset}})
    )
    np.testing.assert_allclose(values(Image(tmp_path / "a.json")), expected, atol=1e-6)


def test_geojson_labels_are_no_catalogue(tmp_path):
    (tmp_path / "labels.json").write_text(labelled_points(CLASSES).to_crs(4326).to_json())
    assert landloom.info(tmp_path / "labels.json").kind == "labels"


def test_item_files_are_filtered_together_and_mapped_whole(archive, tmp_path):
    folder = archive[0]
    for one in json.loads((folder / "items.json").read_text())["features"]:
        one["assets"]["cloud"] = one["assets"]["scl"]
        (folder / f"one_{one['id']}.json").write_text(json.dumps(one))
    trained = landloom.train(
        Image(folder / "one_*.json", dates="2024-02/2024-03"), labelled_points(CLASSES[:60, :60]), **QUICK
    )
    landloom.predict(trained.model, output=tmp_path / "a.tif")
    assert "median of 2" in trained.notes[0] and (read(tmp_path / "a.tif") == CLASSES).mean() > 0.95
