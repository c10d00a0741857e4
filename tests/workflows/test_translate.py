import numpy as np
import pytest
from affine import Affine
from helpers import EQUAL_AREA, box, frame, points_at, read, write
from scipy import ndimage

import landloom
from landloom import InputError, Labels, Map

CORINE = np.array([[311, 312, 211, 211], [211, 313, 211, 512], [112, 112, 0, 0], [112, 231, 0, 0]], np.uint16)
WORLDCOVER = np.array([[10, 10, 40, 40], [40, 10, 40, 80], [50, 50, 255, 255], [50, 30, 255, 255]], np.uint8)


@pytest.fixture
def corine(tmp_path):
    return write(tmp_path / "clc.tif", CORINE, nodata=0, **EQUAL_AREA)


def test_the_table_is_written_edited_and_passed_back(cli, corine, tmp_path):
    told = cli(
        "translate",
        corine,
        "--from",
        "corine",
        "--to",
        "worldcover",
        "-o",
        "a.tif",
        "--table",
        "t.csv",
        "--report",
        "r.html",
    )
    assert "model-labelled" in told.err and "Tree cover" in (tmp_path / "r.html").read_text()
    np.testing.assert_array_equal(read("a.tif"), WORLDCOVER)
    text = (tmp_path / "t.csv").read_text(encoding="utf-8-sig")
    (tmp_path / "t.csv").write_text(text.replace("Pastures,30,Grassland", "Pastures,40,"))
    assert not cli("translate", corine, "--crosswalk", "t.csv", "-o", "b.tif").err
    np.testing.assert_array_equal(read("b.tif"), np.where(WORLDCOVER == 30, 40, WORLDCOVER))
    assert landloom.info("b.tif").classes[0].color == "#006400"
    (tmp_path / "t.csv").write_text(text.replace("Pastures,30,", "Pastures,40,"))
    assert "40" in cli("translate", corine, "--crosswalk", "t.csv", "-o", "c.tif", status=2).err


@pytest.mark.parametrize(
    "text",
    [
        "from,to\n311,1\n312,1\n313,1\n211,2\n231,2\n112,3\n512,\n",
        (
            "\ufeffOur table\n\nSource Code;Target"
            " Code\n311;1\n312;1,0\n\n313;1\n211;2\n231;2\n112;3\n512;nodata\n523;9\n"
        ),
        "CLC\tours\n311\t1\n312\t1\n313\t1\n211\t2\n231\t2\n112\t3\n512\t-\n",
    ],
)
def test_crosswalks_as_people_type_them(corine, tmp_path, text):
    (tmp_path / "t.csv").write_text(text, encoding="utf-8")
    landloom.translate(corine, crosswalk=tmp_path / "t.csv", output=tmp_path / "a.tif")
    assert read(tmp_path / "a.tif")[:2].tolist() == [[1, 1, 2, 2], [2, 1, 2, 255]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": "worldcover"}, "--from"),
        ({"from_": "corine", "to": "worldcovr"}, "Did you mean 'worldcover'"),
        ({"from_": "nlcd", "to": "worldcover"}, "112, 211"),
        ({"crosswalk": {311: 1}}, "no row for 112"),
        ({"from_": "corine", "to": {1: "Quercus", 2: "Zea"}}, "Nothing is known"),
        ({}, "--to"),
    ],
)
def test_refusals(corine, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        landloom.translate(corine, output=tmp_path / "a.tif", **options)
    assert [file.name for file in tmp_path.iterdir()] == ["clc.tif"]


def test_the_majority_is_taken_after_merging_and_parents_go_up(tmp_path):
    codes = np.array([[311, 311, 312], [312, 313, 211], [211, 211, 211]], np.uint16)
    source = write(tmp_path / "clc.tif", codes, **EQUAL_AREA)
    landloom.translate(source, from_="corine", to="parent", resolution=300, output=tmp_path / "a.tif")
    assert read(tmp_path / "a.tif").tolist() == [[31]]
    found = landloom.translate(tmp_path / "a.tif", to="parent", resolution=150, output=tmp_path / "b.tif")
    assert read(tmp_path / "b.tif").tolist() == [[3, 3], [3, 3]]
    assert (
        max(found.classes, key=lambda c: c.pixels).name == "Forest and semi natural areas"
        and not found.derived
    )


def test_polygons_with_text_codes_are_rasterised(tmp_path):
    shapes = frame([box(0, 0, 10, 10), box(2, 2, 4, 6)], code_cs=["CS2.1.1.1", "CS1.2.2"])
    landloom.translate(shapes, from_="ocsge-cover", to="worldcover", resolution=10, output=tmp_path / "a.tif")
    expected = np.full((10, 10), 10)
    expected[2:4, 2:6] = 80
    np.testing.assert_array_equal(read(tmp_path / "a.tif"), expected)


def test_maltas_polygons_give_its_raster_and_its_level_two_codes_are_ambiguous(data, tmp_path):
    malta = data / "osm" / "malta"
    landloom.translate(
        malta / "clc2018.gpkg",
        from_="corine",
        to="corine",
        like=malta / "clc2018.tif",
        output=tmp_path / "a.tif",
    )
    found, published = read(tmp_path / "a.tif"), read(malta / "clc2018.tif")
    assert (found == published)[published > 0].mean() > 0.999
    with pytest.raises(InputError, match="more than one coding"):
        landloom.translate(
            malta / "clc2018_level2_land.tif", from_="corine", to="nlcd", output=tmp_path / "b.tif"
        )


def test_the_minimum_mapping_unit_holds_on_a_real_speckled_map(data, tmp_path):
    source = data / "maps" / "western_switzerland" / "arealstatistik17_1997.tif"
    landloom.translate(
        source, from_="arealstatistik", to="corine", min_area="25ha", output=tmp_path / "a.tif"
    )
    found = read(tmp_path / "a.tif", masked=True)
    land = ndimage.label(~found.mask)[0]
    on_islands = (np.bincount(land.ravel()) < 25)[land]
    for code in np.unique(found.compressed()):
        patches = ndimage.label((found == code).filled(False) & ~on_islands)[0]
        assert np.bincount(patches.ravel())[1:].min() >= 25


def test_change_and_assess_across_legends(cli, corine, tmp_path):
    later = WORLDCOVER.copy()
    later[0, 0] = 50
    cover = write(tmp_path / "cover.tif", later, nodata=255, **EQUAL_AREA)
    (tmp_path / "t.csv").write_text("from,to\n311,10\n312,10\n313,10\n211,40\n231,30\n112,50\n512,80\n")
    for options in (("--from", "corine", "--from", "worldcover"), ("--crosswalk", "t.csv")):
        found = cli("change", corine, cover, *options, "-o", "c.tif", "--json", "--overwrite").json
        assert [(t["from"], t["to"], round(t["area_ha"])) for t in found["transitions"]] == [(10, 50, 1)]
    for options in (("--from", "corine", "--legend", "worldcover"), ("--crosswalk", "t.csv")):
        found = cli("assess", corine, "--reference", cover, *options, "--json").json
        assert found["overall_accuracy"] == pytest.approx(11 / 12)
    with pytest.raises(InputError, match="both sides"):
        landloom.change(
            cover, cover, crosswalk={10: 30, 30: 10, 40: 40, 50: 50, 80: 80}, output=tmp_path / "d.tif"
        )


def patchwork(seed=0, side=160):
    field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(3, side, side)), (0, 4, 4))
    return field.argmax(axis=0)


@pytest.fixture(scope="module")
def maps(tmp_path_factory):
    """One in CORINE; one where forest beside water is a class of its own; one ten times coarser."""
    folder, classes = tmp_path_factory.mktemp("maps"), patchwork()
    ours = np.where((classes == 0) & ndimage.binary_dilation(classes == 2, np.ones((3, 3))), 4, classes + 1)
    shares = np.stack([(classes == k).reshape(16, 10, 16, 10).mean(axis=(1, 3)) for k in range(3)])
    wide = {**EQUAL_AREA, "transform": EQUAL_AREA["transform"] @ Affine.scale(10)}
    coarse = np.array([10, 40, 80], np.uint8)[shares.argmax(axis=0)]
    return [
        Map(
            write(folder / "fine.tif", np.array([311, 211, 512], np.uint16)[classes], **EQUAL_AREA), "corine"
        ),
        Map(write(folder / "ours.tif", ours.astype(np.uint8), **EQUAL_AREA), "ours"),
        Map(write(folder / "coarse.tif", coarse, **wide), "worldcover"),
    ]


def agreement(model, source, target, path, **options):
    landloom.predict(model, source, to=target.name, output=path, overwrite=True, **options)
    return (read(path) == read(target.path)).mean()


def test_statistical_is_the_mean_of_the_conditional_probabilities(maps, tmp_path):
    fine, _, coarse = maps
    model = landloom.train([fine, coarse], method="statistical").model
    landloom.predict(model, fine, output=tmp_path / "a.tif", probabilities=tmp_path / "p.tif")
    source, target = read(fine.path), read(coarse.path).repeat(10, 0).repeat(10, 1)
    expected = np.zeros((3, 160, 160))
    for code in np.unique(source):
        expected[:, source == code] = [[(target[source == code] == own).mean()] for own in (10, 40, 80)]
    np.testing.assert_allclose(
        read(tmp_path / "p.tif", None), expected.reshape(3, 16, 10, 16, 10).mean(axis=(2, 4)), atol=1e-5
    )


def test_auto_uses_context_goes_both_ways_at_ten_to_one_and_reports_each_pair(cli, maps, tmp_path):
    flags = [part for one in maps for part in ("--map", f"{one.name}={one.path}")]
    found = cli(
        "train",
        *flags,
        "--set",
        "trees=15",
        "--set",
        "samples=6000",
        "-o",
        "t.loom",
        "--report",
        "t.html",
        "--json",
    ).json
    assert len(found["validation"]["pairs"]) == 6 and found["validation"]["overall_accuracy"] > 0.75
    assert "Map corine" in cli("info", "t.loom").out
    fine, ours, coarse = maps
    assert agreement("t.loom", fine, ours, "a.tif") > 0.99
    assert (
        agreement("t.loom", fine, coarse, "b.tif") > 0.9 and agreement("t.loom", coarse, fine, "c.tif") > 0.7
    )
    agreement("t.loom", coarse, fine, "d.tif", tile_size=37)
    np.testing.assert_array_equal(read("c.tif"), read("d.tif"))
    # With no sources, all the other maps.
    assert (
        "Mapped 160 x 160"
        in cli("predict", "t.loom", "--to", "ours", "-o", "e.tif", "--report", "e.html").out
    )
    assert "--to corine" in cli("predict", "t.loom", "-o", "f.tif", status=2).err
    assert (
        "translator"
        in cli("train", *flags[:2], "--model", "t.loom", "--labels", ours.path, "-o", "g.loom", status=2).err
    )


@pytest.mark.parametrize("method", ["auto", "mlct"])
def test_the_target_outside_the_area_is_never_learnt(maps, tmp_path, method):
    fine, ours, _ = maps
    west = frame([box(0, 0, 160, 80, EQUAL_AREA["transform"])], EQUAL_AREA["crs"])
    spoilt = read(ours.path)
    spoilt[:, 80:] = spoilt[::-1, 80:]
    settings = {"auto": {"trees": 5}, "mlct": {"epochs": 8, "width": 8}}[method]
    for name, target in (
        ("a", ours),
        ("b", Map(write(tmp_path / "spoilt.tif", spoilt, **EQUAL_AREA), "ours")),
    ):
        model = landloom.train(
            [fine, target], method=method, area=west, settings=settings, validation="none"
        ).model
        landloom.predict(
            model,
            [fine, target],
            to="ours",
            output=tmp_path / f"{name}.tif",
            probabilities=tmp_path / f"p{name}.tif",
        )
    np.testing.assert_array_equal(read(tmp_path / "pa.tif", None), read(tmp_path / "pb.tif", None))


@pytest.mark.parametrize("method", ["auto", "mlct"])
def test_position_helps_inside_and_changes_nothing_outside(tmp_path, method):
    classes = patchwork()
    by_place = np.where((classes == 0) & (np.arange(160)[:, None] > 80), 4, classes + 1).astype(np.uint8)
    source = Map(write(tmp_path / "a.tif", classes.astype(np.uint8), **EQUAL_AREA), "a")
    target = Map(write(tmp_path / "b.tif", by_place, **EQUAL_AREA), "b")
    west, found = frame([box(0, 0, 160, 80, EQUAL_AREA["transform"])], EQUAL_AREA["crs"]), []
    for position in (True, False):
        net = {"epochs": 100, "window": 32, "width": 8, "embedding": 8, "poolings": 1, "rate": 0.02}
        settings = {
            "position": position,
            **({"trees": 8, "fractions.windows": 3} if method == "auto" else net),
        }
        model = landloom.train(
            [source, target], method=method, area=west, settings=settings, validation="none"
        ).model
        agreement(model, source, target, tmp_path / "c.tif")
        found.append(read(tmp_path / "c.tif"))
    inside = [(one == by_place)[:, :78].mean() for one in found]
    assert inside[0] > 0.93 > 0.9 > inside[1]
    assert (found[0] == found[1])[:, 96:].mean() > 0.999


def test_an_unseen_class_falls_back_to_the_class_table(maps, tmp_path):
    fine, _, coarse = maps
    model, codes = landloom.train([fine, coarse], method="statistical").model, read(fine.path)
    codes[:20, :20] = 335
    elsewhere = Map(write(tmp_path / "new.tif", codes, **EQUAL_AREA), "corine")
    found = landloom.predict(model, elsewhere, output=tmp_path / "a.tif")
    assert (read(tmp_path / "a.tif")[:2, :2] == 70).all() and "Snow and ice" in " ".join(found.notes)


@pytest.mark.parametrize("method", ["mono", "mlct"])
def test_networks_learn_and_do_not_depend_on_the_tile_size(maps, tmp_path, method):
    fine, _, coarse = maps
    settings = {"epochs": 25, "window": 32, "width": 8, "embedding": 8, "poolings": 2, "rate": 0.02}
    trained = landloom.train(
        [fine, coarse],
        method=method,
        settings=settings,
        output=tmp_path / "t.loom",
        report=tmp_path / "t.html",
    )
    assert trained.validation.overall_accuracy > 0.65
    assert agreement(tmp_path / "t.loom", fine, coarse, tmp_path / "a.tif") > 0.8
    assert agreement(tmp_path / "t.loom", coarse, fine, tmp_path / "b.tif") > 0.7
    agreement(tmp_path / "t.loom", coarse, fine, tmp_path / "c.tif", tile_size=50)
    np.testing.assert_array_equal(read(tmp_path / "b.tif"), read(tmp_path / "c.tif"))
    assert ("Geographical context" in (tmp_path / "t.html").read_text()) == (method == "mlct")


def test_mlct_joins_maps_that_never_meet_and_shares_their_embedding(tmp_path):
    classes, cols = patchwork().astype(np.uint8), np.arange(160)
    parts = {
        "whole": classes + 1,
        "west": np.where(cols < 80, classes + 11, 0),
        "east": np.where(cols >= 80, 23 - classes, 0),
    }
    given = [
        Map(write(tmp_path / f"{name}.tif", codes, nodata=0, **EQUAL_AREA), name)
        for name, codes in parts.items()
    ]
    settings = {
        "epochs": 50,
        "window": 32,
        "width": 8,
        "embedding": 8,
        "poolings": 2,
        "rate": 0.02,
        "agreement": 1,
    }
    trained = landloom.train(given, method="mlct", settings=settings)
    assert [pair.overall_accuracy is None for pair in trained.validation.pairs].count(True) == 2
    landloom.predict(trained.model, given[1], to="east", output=tmp_path / "a.tif", like=given[0].path)
    assert (read(tmp_path / "a.tif") == 23 - classes)[:, :80].mean() > 0.9
    stacks = []
    for one in given[:2]:
        landloom.features([one, trained.model], output=tmp_path / "e.tif", overwrite=True)
        stacks.append(read(tmp_path / "e.tif", None)[:, :, :70])
    assert len(stacks[0]) == 8 and np.corrcoef(stacks[0].ravel(), stacks[1].ravel())[0, 1] > 0.9
    trees = landloom.train(given, method="statistical").model
    with pytest.raises(InputError, match="Only mlct"):
        landloom.predict(trees, given[1], to="east", output=tmp_path / "b.tif")


def test_the_papers_network_has_its_size():
    from landloom.methods.translation.networks import Mlct

    method = Mlct(recipe="paper").on_cells(10, 10).changed(ratio=10)
    assert (method.window, method.embedding, method.batch, method.rate) == (608, 50, 20, 1e-4)
    assert 0.3e6 < sum(weights.numel() for weights in method.build(46, 44, False).parameters()) < 0.45e6


def test_real_maps_in_three_crss(data, tmp_path):
    swiss = data / "maps" / "western_switzerland"
    given = [
        Map(swiss / "corine_2000_bern_valais.tif", "corine"),
        Map(swiss / "modis_igbp_2012.tif", "modis"),
    ]
    model = landloom.train(
        given, method="statistical", area=swiss / "train_area.gpkg", validation="none"
    ).model
    landloom.predict(model, given[0], output=tmp_path / "a.tif")
    found = landloom.assess(
        tmp_path / "a.tif", Labels(given[1].path, legend="modis"), area=swiss / "test_area.gpkg"
    )
    assert 0.49 < found.overall_accuracy < 0.54


@pytest.mark.parametrize("reference", ["clc.tif", "points.gpkg"])
def test_a_map_agrees_with_itself_in_any_legend(cli, corine, reference):
    rows, cols = np.nonzero(CORINE)
    points_at(rows, cols, EQUAL_AREA["transform"], EQUAL_AREA["crs"], code=CORINE[rows, cols]).to_file(
        "points.gpkg"
    )
    cli("translate", corine, "--from", "corine", "--to", "worldcover", "--table", "t.csv", "-o", "cover.tif")
    cli("translate", corine, "--from", "corine", "--to", "parent", "-o", "upper.tif")
    for line in (
        "clc.tif --legend corine --to parent",
        "clc.tif --legend corine --from corine --to corine-level1",
        "clc.tif --crosswalk t.csv",
        "cover.tif --crosswalk t.csv",
        "cover.tif --legend corine --to worldcover",
    ):
        assert (
            cli("assess", *line.split(), "--reference", reference, "--json").json["overall_accuracy"] == 1
        ), line
    assert "--to" in cli("assess", "cover.tif", "--reference", reference, "--legend", "corine", status=2).err
    assert "--legend" in cli("assess", corine, "--reference", reference, "--from", "corine", status=2).err
    assert (
        cli(
            "change", corine, "upper.tif", "--from", "corine", "--to", "parent", "-o", "c.tif", "--json"
        ).json["changed_ha"]
        == 0
    )


def test_doubtful_codes_tables_and_outputs_are_refused(cli, corine, tmp_path):
    small = write(tmp_path / "tiles" / "a.tif", np.array([[1, 2], [10, 13]], np.uint8))
    assert (
        "does not say"
        in cli(
            "change", small, small, "--from", "arealstatistik", "--to", "modis", "-o", "c.tif", status=2
        ).err
    )
    (tmp_path / "t.csv").write_text("from,to_code,to_name\n1,5,a\n2,5,a\n10,6,b\n13,,c\n")
    assert "without a code" in cli("translate", small, "--crosswalk", "t.csv", "-o", "c.tif", status=2).err
    for source in ("tiles", "tiles/*.tif"):
        assert (
            "both an input"
            in cli("translate", source, "--resolution", 20, "-o", small, "--overwrite", status=2).err
        )


def test_a_sliver_between_neighbours_is_no_pair_and_unnamed_maps_are_numbered(cli, tmp_path):
    classes, cols = patchwork().astype(np.uint8), np.arange(160)
    parts = classes + 1, np.where(cols < 81, classes + 11, 0), np.where(cols >= 80, classes + 21, 9)
    flags = [flag for n, codes in enumerate(parts) for flag in ("--map", write(tmp_path / f"{n}.tif", codes))]
    found = cli(
        "train",
        *flags,
        "--nodata",
        "map2=0",
        "--nodata",
        "map3=9",
        "--method",
        "statistical",
        "-o",
        "t.loom",
        "--json",
    ).json
    assert [(pair["source"], pair["target"]) for pair in found["validation"]["pairs"]] == [
        ("map", "map2"),
        ("map", "map3"),
        ("map2", "map"),
        ("map3", "map"),
    ]
    assert "blocks of 150 m" in found["validation"]["statement"]
