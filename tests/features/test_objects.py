"""Against plain loops, geodesics and shapely."""

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from helpers import CRS, box, frame, moved, write
from pyproj import Geod
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import landloom
from landloom import ObjectEncoder, Osm

ONTOLOGY = pd.DataFrame(
    [
        ("Pet", "Shop", "shop", "pet"),
        ("Pet", "Animal", "", ""),
        ("Shop", "Amenity", "shop", ""),
        ("Bank", "Amenity", "amenity", "bank"),
    ],
    columns=["class", "parent", "osm_key", "osm_value"],
)
CLASSES = {
    "pet": {"Pet", "Shop", "Animal", "Amenity"},
    "toys": {"Shop", "Amenity"},
    None: {"Bank", "Amenity"},
}


def scattered(longitude, latitude):
    random = np.random.default_rng(0)
    x, y, _ = Geod(ellps="WGS84").fwd(
        *np.repeat([[longitude], [latitude]], 400, 1),
        random.uniform(0, 360, 400),
        random.uniform(0, 2000, 400),
    )
    shops = [list(CLASSES)[n] for n in random.integers(3, size=400)]
    columns = {"shop": shops, "amenity": [None if shop else "bank" for shop in shops]}
    return geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy(x, y), crs=4326), shops


def polar(objects, place):
    azimuths, _, distances = Geod(ellps="WGS84").inv(
        *np.repeat(np.array([place]).T, len(objects), 1), objects.geometry.x, objects.geometry.y
    )
    return distances, azimuths % 360


@pytest.mark.parametrize("place", [(14.4, 35.9), (-70, -62), (179.999, 70)])
@pytest.mark.parametrize(("encoding", "rings"), [("gscm", 1), ("lgscm", 3)])
def test_statistics(place, encoding, rings):
    objects, shops = scattered(*place)
    encoder = ObjectEncoder(Osm(objects, ontology=ONTOLOGY), encoding, sparse=False).fit()
    places = [place, (place[0] + 0.02, place[1]), (place[0], place[1] + 1)]
    for found, own in zip(encoder.transform(places), places, strict=True):
        distances, azimuths = polar(objects, own)
        expected = []
        for name in encoder.classes_:
            for ring in range(rings):
                chosen = np.array([name in CLASSES[shop] for shop in shops]) & (
                    distances // (1000 / rings) == ring
                )
                statistics = [
                    kind(values[chosen])
                    for values in (distances, azimuths)
                    for kind in (np.min, np.max, np.mean, np.std)
                    if chosen.any()
                ]
                expected += [chosen.sum(), *(statistics or [1000, 1000, 1000, 0, 0, 0, 0, 0])]
        np.testing.assert_allclose(found, expected, atol=0.02)


def test_cube_channels_levels_and_sparseness():
    objects, shops = scattered(10, 50)
    source, (distances, azimuths) = Osm(objects, ontology=ONTOLOGY), polar(objects, (10, 50))
    encoder = ObjectEncoder(source, "cube", sparse=False).fit()
    is_shop = np.array([shop is not None for shop in shops])
    south, east = (
        (-distances * np.cos(np.radians(azimuths)))[is_shop],
        (distances * np.sin(np.radians(azimuths)))[is_shop],
    )
    expected = np.histogram2d(south, east, 100, [[-1000, 1000]] * 2)[0]
    np.testing.assert_array_equal(
        encoder.transform([(10, 50)])[0, list(encoder.classes_).index("Shop")], expected
    )
    flat, channels = (
        ObjectEncoder(source, name, sparse=False).fit_transform([(10, 50)]) for name in ("gscm", "cgscm")
    )
    np.testing.assert_array_equal(channels[0].T.ravel(), flat[0])
    top = ObjectEncoder(source, level=0).fit()
    found = top.transform([(10, 50), (11, 50)])
    assert (
        list(top.classes_) == ["Amenity", "Animal"]
        and found[0, 0] == (distances < 1000).sum()
        and found[[1]].nnz == 0
    )
    places = [(10, 50), (10.001, 50), (11, 50), (11.001, 50)]
    assert (
        make_pipeline(ObjectEncoder(source), LogisticRegression())
        .fit(places, list("aabb"))
        .score(places, list("aabb"))
        == 1
    )


def stack_of(source, tmp_path, **options):
    landloom.features(source, output=tmp_path / "f.tif", overwrite=True, **options)
    with rasterio.open(tmp_path / "f.tif") as file:
        return dict(zip(file.descriptions, file.read(), strict=True))


def test_area_length_count_and_distance(tmp_path):
    x, y = moved() @ (20, 20)
    wood = shapely.Point(x, y).buffer(93, 3).difference(box(18.3, 17.6, 21.5, 22.2))
    road = shapely.LineString([(x - 170, y - 120), (x + 31, y + 144), (x + 31, y + 161), (x + 900, y + 161)])
    trees = shapely.points([(x + 3, y + 4), (x + 6, y + 2), (x - 105, y + 55)])
    objects = frame(
        [wood, road, *trees],
        landuse=["forest", *[None] * 4],
        highway=[None, "track", *[None] * 3],
        amenity=[None, None, *["bank"] * 3],
    )
    like = write(tmp_path / "like.tif", np.zeros((40, 40), np.uint8))
    options = {"like": like, "settings": {"cover.radii": "50"}}
    found = stack_of(Osm(objects), tmp_path, **options)
    cells = np.array([[box(row, col, row + 1, col + 1) for col in range(40)] for row in range(40)])
    covered = ~np.isnan(found["forest_area"])
    assert covered.sum() > 700
    np.testing.assert_allclose(
        found["forest_area"][covered],
        shapely.area(shapely.intersection(cells, wood))[covered] / 100,
        atol=0.003,
    )
    np.testing.assert_allclose(
        found["track_length"][covered], shapely.length(shapely.intersection(cells, road))[covered], atol=0.12
    )
    for name, shape in (("forest", wood), ("track", road)):
        expected = shapely.distance(shapely.centroid(cells), shape).clip(max=50)
        np.testing.assert_allclose(found[f"{name}_distance"][covered], expected[covered], atol=0.05)
    assert (
        found["office_objects"][19, 20] == found["office_objects_50m"][19, 25] == 2
        and found["office_objects_50m"][19, 26] == 0
    )
    for name, values in stack_of(Osm(objects), tmp_path, tile_size=13, **options).items():
        np.testing.assert_array_equal(values, found[name])


def test_metres_are_true_in_web_mercator(tmp_path):
    objects = frame(
        [shapely.LineString([moved() @ (0, 0), moved() @ (100, 100)]), box(-50, -50, 150, 150)],
        highway=["track", None],
        landuse=[None, "forest"],
    )
    west, _, _, north = objects.to_crs(3857).total_bounds
    like = write(
        tmp_path / "like.tif",
        np.zeros((30, 30), np.uint8),
        crs="EPSG:3857",
        transform=rasterio.Affine(100, 0, west, 0, -100, north),
    )
    assert objects.crs == CRS
    assert np.nansum(stack_of(Osm(objects), tmp_path, like=like)["track_length"]) == pytest.approx(
        1414.8, rel=0.003
    )
