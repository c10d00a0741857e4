import subprocess
import sys
from pathlib import Path

import pytest
from helpers import BANDS, read, write

QUICK = "--method", "extratrees", "--set", "trees=10"


def test_the_json_has_the_promised_keys(cli, scene):
    trained = cli(
        "train", "--image", scene.image, "--labels", scene.labels, *QUICK, "-o", "m.loom", "--json"
    ).json
    assert (trained["method"], trained["samples"], trained["validation"]["scheme"]) == (
        "extratrees",
        150,
        "matched",
    )
    assert trained["validation"]["overall_accuracy"] > 0.95 and trained["validation"]["macro_f1"] > 0.95
    mapped = cli("predict", "m.loom", "-o", "map.tif", "--json").json
    classes = cli("info", "map.tif", "--json").json["classes"]
    assert classes == mapped["classes"] and list(classes[0]) == ["code", "name", "color", "pixels", "area_ha"]
    assessed = cli("assess", "map.tif", "--reference", scene.truth, "--json").json
    assert assessed.keys() >= {
        "overall_accuracy",
        "overall_accuracy_se",
        "kappa",
        "macro_f1",
        "weighted_f1",
        "confusion",
    }
    assert assessed["classes"][0].keys() >= {
        "code",
        "name",
        "users_accuracy",
        "producers_accuracy",
        "f1",
        "iou",
        "area_ha",
        "area_se_ha",
    }
    after = write(Path("after.tif"), scene.classes.clip(20))
    changed = cli("change", scene.truth, after, "-o", "change.tif", "--json").json
    assert (
        changed["transitions"][0].items() >= {"from": 10, "to": 20, "area_ha": changed["changed_ha"]}.items()
    )


def test_every_command_prints_its_result(cli, scene):
    job = "--image", scene.image, "--labels", scene.labels
    for arguments, expected in (
        (("train", *job, *QUICK, "-o", "m.loom", "--tune", 2), "Validation (matched)"),
        (("compare", *job, *QUICK, "--method", "forest", "--learning-curve"), "share of the labels"),
        (("features", "--image", scene.image, "--features", "ndvi", "-o", "f.tif"), "ndvi"),
        (("predict", "m.loom", "-o", "map.gpkg"), "forest"),
        (("sample", scene.map, "-n", 60, "-o", "p.gpkg"), "60 points"),
        (("assess", scene.map, "--reference", scene.truth), "Agreement"),
        (("change", scene.truth, scene.map, "-o", "c.tif"), "exchange"),
        (("info", "m.loom"), "blue, green, red, nir"),
        (("info", scene.image), "nir"),
        (("info", scene.map), "m.loom"),
        (("info", scene.labels), "crops"),
        (("--version",), "landloom"),
    ):
        assert expected in cli(*arguments).out


def test_named_sources_with_their_own_options(cli, scene):
    write(Path("a.tif"), scene.values)
    write(Path("b.tif"), scene.classes * 1.5)
    options = (
        "--bands",
        "s2=" + ",".join(BANDS),
        "--use",
        "s2=red,nir",
        "--scale",
        "s2=0.0001",
        "--bands",
        "dem=elevation",
    )
    trained = cli(
        "train",
        "--image",
        "s2=a.tif",
        "--image",
        "dem=b.tif",
        *options,
        "--labels",
        scene.labels,
        "--features",
        "bands,ndvi",
        *QUICK,
        "-o",
        "m.loom",
        "--json",
    )
    assert trained.json["features"] == ["s2.red", "s2.nir", "s2.ndvi", "dem.elevation"]
    assert (
        cli(
            "predict", "m.loom", "--image", "dem=b.tif", "--image", "s2=a.tif", "-o", "map.tif", "--quiet"
        ).err
        == ""
    )
    assert (read("map.tif") == scene.classes).all()
    assert (
        "--image s2=PATH, --image dem=PATH"
        in cli("predict", "m.loom", "--image", "a.tif", "-o", "other.tif", status=2).err
    )


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (("--set", "tres=5"), "Choose from: samples"),
        (("--method", "forest", "--set", "trees=many"), "trees=many"),
        (("--method", "forrest"), "Did you mean 'forest'"),
        (("--features", "glcm", "--set", "glcm.window=99999"), "1025"),
        (("--features", "ndv"), "Did you mean 'ndvi'"),
        (("--field", "kind"), "no column 'kind'"),
        (("--bands", "red,nir"), "has 4 bands"),
        (("--use", "swir1"), "swir1"),
        (("--scale", "x"), "--scale"),
        (("--validation", "spatial"), "matched"),
        (("--area", "nowhere.gpkg"), "nowhere.gpkg does not exist"),
        (("--legend", "nothing.csv"), "nothing.csv does not exist"),
        (("--ignore", "10,20"), "two classes"),
        (("--report", "page.pdf"), ".html"),
        (("--workers", "0"), "at least 1"),
        (("--seed", "-1"), "--seed"),
        (("--resolution", "0.000001"), "limit"),
        (("second.tif",), "quotes"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(cli, scene, more, cause):
    failed = cli("train", "--image", scene.image, "--labels", scene.labels, "-o", "m.loom", *more, status=2)
    assert cause in failed.err and failed.err.count("\n") == 1 and failed.out == ""
    assert not list(Path().iterdir())


def test_the_demo_is_honest_and_repeatable(cli):
    result = cli("demo", "--json").json
    assessment = result["assessment"]
    assert (
        result["true_accuracy"] > 0.9 and abs(result["validated_accuracy"] - result["true_accuracy"]) < 0.03
    )
    assert (
        abs(assessment["overall_accuracy"] - result["true_accuracy"]) < 3 * assessment["overall_accuracy_se"]
    )
    assert Path(result["picture"]).stat().st_size > 50_000 and "synthetic" in cli("demo").out
    write(Path("mine/map.tif"), read("landloom-demo/map.tif"))
    assert "map.tif" in cli("demo", "mine", status=2).err


def test_help_and_predict_load_only_what_they_need(scene, tmp_path):
    for arguments, unwanted in (
        (["train", "--help"], {"numpy", "rasterio"}),
        (
            ["predict", str(scene.model), "-o", str(tmp_path / "map.tif")],
            {"pandas", "sklearn", "xgboost", "matplotlib"},
        ),
    ):
        code = (
            f"import sys; from landloom.cli.main import run; assert run({arguments}) == 0;"
            " print(*sys.modules)"
        )
        loaded = subprocess.run(
            [sys.executable, "-c", code], capture_output=True, text=True, check=True
        ).stdout.splitlines()[-1]
        assert not unwanted & set(loaded.split())
