"""The public data sets, from their files as they are."""

import shutil

import numpy as np
import pytest
from helpers import read

import landloom
from landloom import Image, InputError, Labels


def mapped(folder, image, labels, **options):
    trained = landloom.train(image, labels, validation="none", **options)
    landloom.predict(trained.model, output=folder / "map.tif")
    return folder / "map.tif"


def test_gewata_from_polygons_in_a_csv_with_no_crs(data, tmp_path):
    folder, legend = data / "imagery" / "gewata-landsat7", {1: "cropland", 5: "forest", 6: "wetland"}
    path = mapped(tmp_path, folder / "gewata_2001_B*.tif", Labels(folder / "trainingPoly.csv", legend=legend))
    assert landloom.assess(path, Labels(folder / "lulc_2011.tif", ignore="2,3,4")).overall_accuracy > 0.8


@pytest.mark.parametrize(
    ("labels", "least"),
    [
        ("landsat96_polygons.shp", 0.55),
        ("landsat96_labelled_pixels.tif", 0.55),
        ("landsat96_points.shp", 0.68),
        ("landsat96_points_lonlat.csv", 0.68),
        ("strata.tif", 0.75),
    ],
)
def test_north_carolina_from_each_form_of_labels(data, tmp_path, labels, least):
    folder = data / "imagery" / "north-carolina-landsat7"
    path = mapped(tmp_path, folder / "lsat7_*.tif", folder / labels, settings={"samples": 8000})
    result = landloom.assess(path, folder / "strata.tif")
    assert result.overall_accuracy > least
    assert (read(path) == 255).sum() == 33_209
    with pytest.raises(InputError, match=r"strata\.tif"):
        landloom.train(folder, folder / labels)


def test_chiapas_clouds_stay_nodata(data, tmp_path):
    folder = data / "imagery" / "chiapas-landsat7-two-dates"
    cloudy = folder / "LE70220492002106EDC00_stack.tif"
    path = mapped(tmp_path, cloudy, Labels(folder / "training_data_wgs84.geojson", field="id"))
    assert ((read(path) == 255) == np.isin(read(cloudy, 8), (2, 4))).all()
    model = landloom.train(cloudy, folder / "training_data.tif", validation="none").model
    landloom.predict(model, shutil.copy(cloudy, tmp_path / "renamed.tif"), output=path, overwrite=True)
    assert (read(path) == 255).sum() == 4_141 + 12_663


def test_slovenia_on_another_date(data, tmp_path):
    folder = data / "imagery" / "slovenia-sentinel2-two-level"
    model = landloom.train(
        folder / "scene_3.tif", Labels(folder / "parcels.gpkg", field="LULC_NAME"), validation="none"
    ).model
    landloom.predict(model, folder / "scene_4.tif", output=tmp_path / "map.tif")
    assert landloom.assess(tmp_path / "map.tif", folder / "lulc.tif").overall_accuracy > 0.85
    with pytest.raises(InputError, match="does not fit the model"):
        landloom.predict(model, folder / "scene_1.tif", output=tmp_path / "cloud.tif")


def test_naip_keeps_its_water_and_its_class_zero(data, tmp_path):
    folder = data / "imagery" / "naip-landcover"
    image = Image(folder / "train" / "images", bands="red,green,blue,nir")
    labels = Labels(folder / "train" / "labels", legend=folder / "classes.csv")
    model = landloom.train(image, labels, settings={"samples": 20_000}, validation="none").model
    landloom.predict(model, folder / "test" / "images", output=tmp_path / "map.tif")
    result = landloom.assess(tmp_path / "map.tif", folder / "test" / "labels")
    assert result.samples == 31 * 256 * 256 and result.overall_accuracy > 0.88
    assert (result.classes[0].name, result.classes[5].name) == ("background", "water") and result.classes[
        5
    ].f1 > 0.8
