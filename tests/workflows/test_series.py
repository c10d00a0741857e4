import numpy as np
import pandas as pd
import pytest
import rasterio
from helpers import labelled_points, read, truth, write

import landloom
from landloom import Image, InputError, Labels, Series

CLASSES = truth(48, 60)
QUICK = {"forest": {"trees": 10}, "stack": {"forest.trees": 10, "folds": 2}, "xgboost": {"trees": 10}}


def greenness(classes, dates, seed):
    """The classes differ only in when they green up."""
    days = (dates - pd.Timestamp(dates[0].year, 1, 1)).days.to_numpy()
    clean = 0.2 + 0.6 * np.exp(-(((days[:, None] - 60 - 6.0 * classes.ravel()) / 40) ** 2))
    return (clean + np.random.default_rng(seed).normal(0, 0.03, clean.shape)).reshape(
        len(dates), *classes.shape
    )


@pytest.fixture(scope="module")
def table():
    dates, classes = pd.date_range("2019-01-10", periods=22, freq="16D"), np.arange(90) % 3 * 10 + 10
    ids, when = np.meshgrid(np.arange(100, 190), dates)
    columns = {
        "sample_id": ids,
        "date": when,
        "NDVI": greenness(classes, dates, 0),
        "label": classes[ids - 100],
        "lon": ids / 100,
        "lat": ids % 7 / 10,
    }
    return pd.DataFrame({name: values.ravel() for name, values in columns.items()})


@pytest.fixture(scope="module")
def cube(tmp_path_factory):
    """Another year, irregular dates, clouds, and a corner that is never seen."""
    folder, random = tmp_path_factory.mktemp("cube"), np.random.default_rng(0)
    dates = pd.Timestamp("2023-01-05") + pd.to_timedelta(
        np.arange(0, 355, 10) + random.integers(0, 5, 36), "D"
    )
    for date, ndvi in zip(dates, greenness(CLASSES, dates, 1), strict=True):
        cloud = random.random(CLASSES.shape) < 0.25
        cloud[:2, :2] = True
        write(
            folder / f"{date:%Y%m%d}.tif",
            np.array([np.where(cloud, 0, ndvi * 1e4), cloud], np.int16),
            ("NDVI", "cloud"),
        )
    return folder


@pytest.mark.parametrize("method", ["auto", "muse", "forest", "stack", "xgboost"])
def test_a_table_model_maps_a_cloudy_cube_of_another_year_at_any_tile_size(table, cube, tmp_path, method):
    landloom.train(
        table, method=method, settings=QUICK.get(method), validation="none", output=tmp_path / "m.loom"
    )
    for name, options in (("a", {}), ("b", {"tile_size": 29, "workers": 3})):
        outputs = {"output": tmp_path / f"{name}.tif", "probabilities": tmp_path / f"{name}_p.tif"}
        landloom.predict(tmp_path / "m.loom", Series(cube, scale=1e-4), **outputs, **options)
    found = read(tmp_path / "a.tif")
    assert (found[:2, :2] == 255).all() and (found == CLASSES).mean() > 0.95
    np.testing.assert_array_equal(read(tmp_path / "a_p.tif", None), read(tmp_path / "b_p.tif", None))


def test_missing_bands_another_scale_and_another_season_are_caught(table, cube, tmp_path):
    model, output = landloom.train(table, validation="none").model, tmp_path / "map.tif"
    for series, cause in (
        (Series(cube), r"--scale 0\.0001"),
        (Series(cube, scale=1e-4, bands="evi,cloud"), "needs the bands NDVI"),
        (Series(cube, scale=1e-4, dates="2023-06/2023-12"), "of the season"),
        (Image(next(cube.iterdir())), "takes --series"),
    ):
        with pytest.raises(InputError, match=cause):
            landloom.predict(model, series, output=output)
    assert not list(tmp_path.iterdir())


def test_table_predictions_keep_order_and_ids_and_need_no_labels(table, tmp_path, cli):
    table.to_parquet("train.parquet")
    trained = cli(
        "train",
        "--series",
        "train.parquet",
        "--method",
        "muse",
        "-o",
        "m.loom",
        "--report",
        "m.html",
        "--json",
    ).json
    assert trained["validation"]["scheme"] == "blocks" and trained["validation"]["overall_accuracy"] > 0.95
    assert (
        np.argmax(trained["seasons"]["profiles"][0][1]) == 7
        and "most telling words" in (tmp_path / "m.html").read_text()
    )
    unlabelled = table[["sample_id", "date", "NDVI"]][::-1].copy()
    unlabelled.loc[unlabelled["sample_id"] == 188, "NDVI"] = np.nan
    unlabelled.to_csv("new.csv", index=False)
    cli("predict", "m.loom", "--series", "new.csv", "-o", "p.csv")
    found = pd.read_csv("p.csv")
    assert list(found) == ["sample_id", "class", "confidence"] and found["sample_id"].tolist() == list(
        range(189, 99, -1)
    )
    assert found["class"].isna().tolist() == [False, True, *[False] * 88]
    assert cli("assess", "p.csv", "--reference", "train.parquet", "--json").json["overall_accuracy"] == 1
    assert "22 steps" in cli("info", "m.loom").out and "90 samples" in cli("info", "train.parquet").out


def test_a_cube_with_labels_an_image_context_and_position(cube, tmp_path):
    dem = write(tmp_path / "dem.tif", np.indices(CLASSES.shape).sum(axis=0).astype(np.float32))
    sources = [Series(cube, dates="2023-02/2023-11"), Image(dem)]
    trained = landloom.train(
        sources, labelled_points(CLASSES), features="bands,context,position", report=tmp_path / "m.html"
    )
    assert {"image.dem", "image.longitude", "series.NDVI_01", "series.NDVI_part4_mean9"} <= set(
        trained.features
    )
    landloom.predict(trained.model, output=tmp_path / "map.tif", report=tmp_path / "map.html")
    assert (read(tmp_path / "map.tif") == CLASSES).mean() > 0.93


def test_series_features_against_numpy(tmp_path):
    values = np.random.default_rng(0).uniform(0.05, 0.6, (2, 13, 20, 15)).astype(np.float32)
    write(
        tmp_path / "s.tif",
        values.reshape(26, 20, 15),
        [f"{band}_{n}" for band in ("red", "nir") for n in range(1, 14)],
    )
    landloom.features(
        Series(tmp_path / "s.tif"),
        features="ndvi,differences,dynamics,seasons,position",
        output=tmp_path / "f.tif",
    )
    with rasterio.open(tmp_path / "f.tif") as file:
        found = dict(zip(file.descriptions, file.read(), strict=True))
    red, ndvi = values[0], (values[1] - values[0]) / values.sum(axis=0)
    expected = {
        "ndvi_13": ndvi[12],
        "ndvi_change_02": ndvi[1] - ndvi[0],
        "red_rise_04": red[3] - red[0],
        "red_bend_12": red[12] - 2 * red[11] + red[10],
        "red_shape_05": (red[4] - red.mean(axis=0)) / red.std(axis=0),
        **{f"ndvi_p{p}": np.percentile(ndvi, p, axis=0) for p in (0, 10, 50, 100)},
        "red_change_p75": np.percentile(np.diff(red, axis=0), 75, axis=0),
        "red_std": red.std(axis=0),
        "red_roughness": np.abs(np.diff(red, 2, axis=0)).mean(axis=0),
        "red_peak_step": red.argmax(axis=0) + 1,
        "red_amplitude2": np.abs(np.fft.fft(red, axis=0)[2]) * 2 / 13,
    }
    for name, plane in expected.items():
        assert found[name] == pytest.approx(plane, abs=1e-5), name
    assert (found["longitude"][0, 0], found["latitude"][0, 0]) == pytest.approx(
        (15.00006, 45.15343), abs=1e-5
    )


def test_what_a_table_cannot_give_is_refused(table, scene):
    with pytest.raises(InputError, match="no surroundings"):
        landloom.train(table, features="context")
    with pytest.raises(InputError, match="longitude and latitude"):
        landloom.train(table.drop(columns=["lon", "lat"]), features="bands,position")
    with pytest.raises(InputError, match="muse reads series"):
        landloom.train(scene.image, scene.labels, method="muse")


@pytest.mark.parametrize(
    ("samples", "folder", "points", "least"),
    [
        ("bahia-cbers-cube/samples.parquet", "bahia-cbers-cube", "points_in_cube.csv", 0.9),
        ("mato-grosso-modis/train.parquet", "sinop-modis-cube", "points.csv", 0.6),
    ],
)
def test_real_cubes_from_their_sample_tables(data, tmp_path, samples, folder, points, least):
    home = data / "timeseries"
    model = landloom.train(Series(home / samples, use="NDVI,EVI"), validation="none").model
    landloom.predict(model, Series(home / folder / "cube", scale=1e-4), output=tmp_path / "map.tif")
    assert landloom.assess(tmp_path / "map.tif", home / folder / points).overall_accuracy > least


def test_cloudy_slovenia_from_the_polygons_of_its_north(data, tmp_path):
    home = data / "timeseries" / "slovenia-s2-cube"
    with rasterio.open(home / "lulc_reference.tif") as file:
        north = (np.indices(file.shape)[0] < 50).astype(np.uint8)
        halves = [
            write(tmp_path / f"{n}.tif", half, crs=file.crs, transform=file.transform)
            for n, half in enumerate((north, 1 - north))
        ]
    model = landloom.train(
        Series(home / "cube"), Labels(home / "lulc_polygons.gpkg"), area=halves[0], validation="none"
    ).model
    landloom.predict(model, output=tmp_path / "map.tif")
    assert (
        landloom.assess(tmp_path / "map.tif", home / "lulc_reference.tif", area=halves[1]).overall_accuracy
        > 0.85
    )


@pytest.mark.parametrize("column", ["id", "plot_id"])
def test_predictions_are_joined_by_whatever_id_the_table_has(table, tmp_path, column):
    long = table.rename(columns={"sample_id": column})
    landloom.predict(landloom.train(long, validation="none").model, long, output=tmp_path / "p.csv")
    for reference in (
        long.sort_values("label"),
        long[[column, "label"]].drop_duplicates().sort_values("label"),
    ):
        assert landloom.assess(tmp_path / "p.csv", reference).overall_accuracy == 1
