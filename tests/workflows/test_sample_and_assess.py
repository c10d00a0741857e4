import geopandas
import numpy as np
import pandas as pd
import pytest
from affine import Affine
from helpers import EQUAL_AREA, NAMES, QUICK, box, frame, moved, points_at, values_at, write
from scipy.spatial.distance import pdist
from scipy.stats import chisquare

import landloom
from landloom import InputError, Labels

RANDOM = np.random.default_rng(0)
TRUE = RANDOM.choice(np.array([10, 20, 30], np.uint8), (150, 200), p=[0.04, 0.66, 0.3])
MAPPED = np.where(RANDOM.random(TRUE.shape) < 0.25, RANDOM.permuted(TRUE), TRUE)
MAPPED[:20] = 0
VALID = MAPPED > 0


@pytest.fixture
def maps(tmp_path):
    return write(tmp_path / "map.tif", MAPPED, nodata=0, **EQUAL_AREA), write(
        tmp_path / "true.tif", TRUE, **EQUAL_AREA
    )


def drawn(maps, path, **options):
    landloom.sample(maps[0], output=path, overwrite=True, **options)
    points = geopandas.read_file(path)
    return points.assign(reference=values_at(maps[1], points))


def test_a_stratified_sample_has_its_size_floor_and_design(maps, tmp_path):
    points = drawn(maps, tmp_path / "p.gpkg", size=400, floor=60)
    assert (len(points), points["stratum"].value_counts()[10]) == (400, 60)
    assert (values_at(maps[0], points) == points["stratum"]).all() and points.geometry.is_unique
    assert points.groupby("stratum")["stratum_px"].first().to_dict() == {
        code: (code == MAPPED).sum() for code in NAMES
    }
    assert points.equals(drawn(maps, tmp_path / "p.gpkg", size=400, floor=60, tile_size=37, workers=3))
    assert not points.equals(drawn(maps, tmp_path / "p.gpkg", size=400, floor=60, seed=1))


def test_the_size_follows_from_the_margin(maps, tmp_path):
    assert len(drawn(maps, tmp_path / "p.gpkg", design="random", margin=0.02, expected_accuracy=0.5)) == 2401
    result = landloom.assess(maps[0], drawn(maps, tmp_path / "p.gpkg", margin=0.03, expected_accuracy=0.87))
    assert 1.96 * result.overall_accuracy_se == pytest.approx(0.03, abs=0.005)


def test_points_are_uniform_on_the_ground_in_degrees(tmp_path):
    path = write(
        tmp_path / "m.tif",
        np.ones((800, 100), np.uint8),
        crs="EPSG:4326",
        transform=Affine(0.1, 0, 0, 0, -0.1, 80),
    )
    landloom.sample(path, output=tmp_path / "p.csv", size=2000)
    heights = np.sin(np.radians(pd.read_csv(tmp_path / "p.csv")["latitude"])) / np.sin(np.radians(80))
    assert chisquare(np.histogram(heights, 8, (0, 1))[0]).pvalue > 0.01


def test_spacing(maps, tmp_path):
    points = drawn(maps, tmp_path / "p.gpkg", size=200, spacing=600)
    assert len(points) == 200 and pdist(points.get_coordinates()).min() >= 600


@pytest.mark.parametrize("design", ["stratified", "random"])
def test_sample_then_assess_covers_the_true_areas(maps, tmp_path, design):
    hits = []
    for seed in range(40):
        result = landloom.assess(
            maps[0], drawn(maps, tmp_path / "p.geojson", size=500, design=design, seed=seed)
        )
        hits += [abs(c.area_ha - (TRUE[VALID] == c.code).sum()) <= c.area_ci95_ha for c in result.classes]
        hits.append(
            abs(result.overall_accuracy - (MAPPED == TRUE)[VALID].mean()) <= 1.96 * result.overall_accuracy_se
        )
    assert np.mean(hits) > 0.88 and sum(entry.area_ha for entry in result.classes) == pytest.approx(
        VALID.sum()
    )


def test_the_design_survives_other_formats_and_can_be_stated_instead(maps, tmp_path):
    points = drawn(maps, tmp_path / "p.gpkg", size=300)
    expected = [(c.area_ha, c.area_se_ha) for c in landloom.assess(maps[0], points).classes]
    points.to_crs(4326).to_file(tmp_path / "p.shp")
    table = pd.DataFrame(points.drop(columns="geometry")).assign(**points.get_coordinates())
    table.to_csv(tmp_path / "p.csv", sep=";", decimal=",", index=False)
    pd.DataFrame({"Code": [30, 10, 20], "Pixels": [(code == MAPPED).sum() for code in (30, 10, 20)]}).to_csv(
        tmp_path / "s.csv"
    )
    bare, named = (
        points[["reference", "geometry"]],
        points.assign(reference=points["reference"].map(NAMES).str.upper()),
    )
    cases = [
        (tmp_path / "p.shp", {}),
        (tmp_path / "p.csv", {}),
        (Labels(named, legend=NAMES), {}),
        (bare, {"design": "stratified"}),
        (bare, {"strata": maps[0]}),
        (bare, {"strata": tmp_path / "s.csv"}),
    ]
    for reference, options in cases:
        found = [(c.area_ha, c.area_se_ha) for c in landloom.assess(maps[0], reference, **options).classes]
        assert np.array(found) == pytest.approx(np.array(expected))
    plain = landloom.assess(maps[0], bare)
    assert (plain.kind, plain.overall_accuracy_se, plain.classes[0].area_se_ha) == ("labels", None, None)


def test_one_sample_assesses_another_map(maps, tmp_path):
    result = landloom.assess(maps[1], drawn(maps, tmp_path / "p.gpkg", size=300))
    assert result.overall_accuracy == pytest.approx(1) and sum(
        c.area_ha for c in result.classes
    ) == pytest.approx(VALID.sum())


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda p: p[p["stratum"] != 10], "stratum has been deleted"),
        (
            lambda p: p.assign(reference=p["reference"].where(p["stratum"] != 10)),
            r"too few labelled points in the strata 10 \(0\)",
        ),
        (lambda p: pd.concat([p, p[["reference", "geometry"]].head(2)]), "added by hand"),
        (lambda p: p.assign(reference=None), "reference"),
    ],
)
def test_a_spoilt_sample_is_refused(maps, tmp_path, spoil, cause):
    with pytest.raises(InputError, match=cause):
        landloom.assess(maps[0], spoil(drawn(maps, tmp_path / "p.gpkg", size=200)))


def test_uncertain_places_are_never_a_probability_sample(maps, tmp_path):
    confidence = write(
        tmp_path / "c.tif", np.where(MAPPED == TRUE, 0.9, 0.4).astype(np.float32), **EQUAL_AREA
    )
    points = drawn(maps, tmp_path / "p.gpkg", uncertain=confidence, size=30)
    result = landloom.assess(maps[0], points)
    assert (len(points), result.overall_accuracy, result.overall_accuracy_se) == (30, 0, None)
    with pytest.raises(InputError, match="uncertain"):
        landloom.assess(maps[0], points, design="stratified")


def test_another_map_gives_agreement_at_any_tile_size(maps):
    result = landloom.assess(*maps)
    assert (
        result.kind == "agreement"
        and result.confusion == pd.crosstab(MAPPED[VALID], TRUE[VALID]).to_numpy().tolist()
    )
    assert landloom.assess(*maps, tile_size=31).confusion == result.confusion
    part = landloom.assess(*maps, area=frame([box(0, 0, 50, 60, EQUAL_AREA["transform"])], EQUAL_AREA["crs"]))
    assert part.samples == 30 * 60 and sum(entry.area_ha for entry in part.classes) == pytest.approx(1800)


def test_classes_are_matched_by_name_whatever_the_codes(scene, tmp_path):
    recoded = write(
        tmp_path / "r.tif", (4 - scene.classes // 10).repeat(3, 0).repeat(3, 1), transform=moved(scale=1 / 3)
    )
    result = landloom.assess(scene.map, Labels(recoded, legend={3: "Water", 2: "Forest", 1: "Crops"}))
    assert result.confusion == landloom.assess(scene.map, scene.truth).confusion
    assert (
        landloom.assess(scene.map, points_at([5, 5, 5], [5, 5, 25], label=["water", "town", "crops"])).samples
        == 3
    )


def test_table_predictions_are_joined_by_id(tmp_path):
    pd.DataFrame({"sample_id": [3, 1, 2], "class": ["a", "b", "B"], "confidence": 0.9}).to_csv(
        tmp_path / "p.csv", index=False
    )
    long = pd.DataFrame(
        {"sample_id": [1, 1, 2, 2, 3, 3], "label": list("bbaaaa"), "date": ["2020-01-01", "2020-02-01"] * 3}
    )
    assert landloom.assess(tmp_path / "p.csv", long).confusion == [[1, 0], [1, 1]]
    assert landloom.assess(tmp_path / "p.csv", pd.DataFrame({"label": list("abb")})).overall_accuracy == 1
    with pytest.raises(InputError, match="no row for the sample_id 3"):
        landloom.assess(tmp_path / "p.csv", long.head(4))


def test_areas_by_zone(maps, tmp_path):
    shapes = [
        box(*corners, EQUAL_AREA["transform"])
        for corners in ((0, 0, 90, 70), (50, 50, 150, 200), (100, 0, 110, 10))
    ]
    zones = frame(shapes, EQUAL_AREA["crs"], name=["west", "east", "west"])
    west, east = landloom.info(maps[0], zones=zones).zones
    assert (west.zone, west.area_ha) == ("west", pytest.approx(70 * 70 + 100))
    assert [entry.pixels for entry in east.classes] == [(MAPPED[50:, 50:] == code).sum() for code in NAMES]


def test_a_sample_of_a_map_with_made_up_codes_takes_names_or_codes(scene, tmp_path):
    labels = geopandas.read_file(scene.labels).drop(columns="code")
    landloom.predict(landloom.train(scene.image, labels, **QUICK).model, output=tmp_path / "map.tif")
    landloom.sample(tmp_path / "map.tif", output=tmp_path / "p.gpkg", size=30)
    points = geopandas.read_file(tmp_path / "p.gpkg")
    with pytest.raises(InputError, match="labelled yet"):
        landloom.assess(tmp_path / "map.tif", points.assign(checked_by=["a", "b"] * 15))
    mixed = [
        ["crops", "forest", "water"][code - 1] if n % 2 else str(code)
        for n, code in enumerate(points["stratum"])
    ]
    for reference in (points["stratum"], mixed):
        assert landloom.assess(
            tmp_path / "map.tif", points.assign(reference=reference)
        ).overall_accuracy == pytest.approx(1)


def test_strata_must_cover_the_ground_that_is_assessed(maps, tmp_path):
    points = drawn(maps, tmp_path / "p.gpkg", size=200)[["reference", "geometry"]]
    (tmp_path / "s.csv").write_text("stratum;ha\n10;1.040\n20;17.160\n30;7.800\n")
    with pytest.raises(InputError, match="decimal mark or group"):
        landloom.assess(maps[0], points, strata=tmp_path / "s.csv")
    with pytest.raises(InputError, match=r"add up to 260\.0 ha, but 26,000\.0"):
        landloom.assess(maps[0], points, strata=pd.DataFrame({"stratum": [10, 20, 30], "ha": [10, 172, 78]}))


def test_a_table_keeps_its_design_and_its_sides(maps, tmp_path):
    points = drawn(maps, tmp_path / "p.gpkg", size=200)
    table = pd.DataFrame(points.drop(columns="geometry")).assign(map=points["stratum"])
    assert landloom.assess(table).overall_accuracy_se == landloom.assess(maps[0], points).overall_accuracy_se
    result = landloom.assess(pd.DataFrame({"class": list("aaab"), "pred": list("aabb")}), design="random")
    assert (result.confusion, result.overall_accuracy_se) == ([[2, 0], [1, 1]], pytest.approx(0.25))


def test_a_class_that_is_ignored_in_the_reference_still_counts_on_the_map(maps):
    for legend in (None, NAMES):
        assert (
            landloom.assess(maps[0], Labels(maps[1], legend=legend, ignore=10)).samples
            == (VALID & (TRUE != 10)).sum()
        )
