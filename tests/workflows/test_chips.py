import csv
import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from helpers import moved, read, textured_chip, write, write_chips

import landloom
from landloom import Chips, Image, InputError
from landloom.features import chips as chip_features

SMALL = {"method": "smallcnn", "settings": {"epochs": 40, "batch": 16}, "workers": 1}
TREES = {"method": "extratrees", "settings": {"trees": 30}, "validation": "none"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_chips(tmp_path_factory.mktemp("chips"))


def halves(scale=1):
    """Stripes on the left and speckle on the right, 48 px each."""
    columns = [
        np.vstack([textured_chip(name, 2 * n) for n in range(3)])
        for name in ["stripes"] * 3 + ["speckle"] * 3
    ]
    return np.hstack(columns).transpose(2, 0, 1).repeat(scale, 1).repeat(scale, 2)


@pytest.mark.parametrize("options", [SMALL, TREES], ids=["network", "trees"])
def test_chips_to_a_table_and_to_a_finer_scene(folder, tmp_path, cli, options):
    model = tmp_path / "m.loom"
    result = landloom.train(folder, output=model, resolution=10, report=tmp_path / "t.html", **options)
    assert (
        (result.curve is not None)
        == ("Held-out chips" in (tmp_path / "t.html").read_text())
        == (options is SMALL)
    )
    unseen = write_chips(tmp_path / "unseen", range(100, 110))
    cli("predict", model, "--chips", unseen, "-o", "p.csv", "--report", "p.html")
    rows = list(csv.DictReader((tmp_path / "p.csv").open(encoding="utf-8-sig")))
    assert list(rows[0]) == ["path", "class", "confidence"] and rows[0]["path"] == "plain/100.png"
    assert cli("assess", "p.csv", "--reference", unseen, "--json").json["overall_accuracy"] > 0.95
    assert (tmp_path / "p.html").read_text().count("data:image") == 30

    scene = write(tmp_path / "scene.tif", halves(4), ("red", "green", "blue"), transform=moved(scale=0.25))
    landloom.predict(model, scene, output=tmp_path / "a.tif")
    landloom.predict(model, scene, output=tmp_path / "b.tif", tile_size=13, workers=1)
    found = read(tmp_path / "a.tif")
    assert found.shape == (48, 96) and (found == read(tmp_path / "b.tif")).all()
    assert (found[:, :40] == 3).mean() > 0.9 and (found[:, 56:] == 2).mean() > 0.9


def test_a_scene_needs_the_chips_resolution(folder, tmp_path):
    model = landloom.train(folder, **TREES).model
    scene = write(tmp_path / "scene.tif", halves(), ("red", "green", "blue"))
    with pytest.raises(InputError, match="--resolution"):
        landloom.predict(model, scene, output=tmp_path / "a.tif")
    assert landloom.predict(model, scene, output=tmp_path / "a.tif", resolution=10).width == 96


def test_units_and_haze_are_bridged_and_an_offset_is_refused(folder, tmp_path):
    model = landloom.train(Chips(folder, scale=0.0008), resolution=10, **TREES).model
    hazy = halves() * 8.0

    def mapped(name, values):
        scene = write(tmp_path / f"{name}.tif", values.astype(np.uint16), ("B04", "B03", "B02", "B08")[:3])
        result = landloom.predict(
            model, Image(scene, bands="red,green,blue"), output=tmp_path / f"{name}_map.tif"
        )
        return read(result.path), " ".join(result.notes), max(abs(band.shift) for band in result.drift.bands)

    plain, notes, shift = mapped("hazy", hazy)
    assert "multiplied by 0.0001" in notes and "clearer" not in notes
    clear, notes, moved_by = mapped("clear", hazy - np.array([100, 200, 400])[:, None, None])
    assert "blue +0.039" in notes and (clear == plain).mean() > 0.97 and abs(moved_by - shift) < 0.05
    with pytest.raises(InputError, match="--offset -1000"):
        mapped("offset", hazy + 1000)


def test_what_chips_cannot_do(folder, tmp_path):
    for options, message in (
        ({"method": "unet"}, "chips have one each"),
        ({**TREES, "features": "context"}, "no surroundings"),
        ({**TREES, "labels": "points.gpkg"}, "takes no --labels"),
    ):
        with pytest.raises(InputError, match=message):
            landloom.train(folder, **options)
    with pytest.raises(InputError, match="no classes"):
        landloom.train(Chips(folder / "plain"), **TREES)


def test_georeferenced_chips_are_held_out_in_blocks(tmp_path):
    for number in range(60):
        name = ("plain", "stripes")[number % 2]
        write(
            tmp_path / name / f"{number}.tif",
            textured_chip(name, number).transpose(2, 0, 1),
            transform=moved(cols=16 * number),
        )
    result = landloom.train(Chips(tmp_path), method="extratrees", settings={"trees": 10})
    assert result.validation.scheme == "blocks" and result.model.manifest.recipe.cell_m == pytest.approx(
        10, 1e-3
    )


def test_statistics_against_numpy():
    chip = np.random.default_rng(0).random((1, 1, 16, 16), np.float32)
    found = dict(zip(chip_features.statistic_names(["b"]), chip_features.statistics(chip)[0], strict=True))
    plane = chip[0, 0]
    steps = np.hypot(plane[:-2, 2:] - plane[:-2, :-2], plane[2:, :-2] - plane[:-2, :-2])
    expected = {"b_std": plane.std(), "b_p50": np.median(plane), "b_contrast2": steps.mean()}
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=0.01)


def test_a_model_cannot_name_a_host_or_a_giant(folder, tmp_path):
    settings = {"epochs": 0.1, "weights": "none", "stages": 2}
    landloom.train(folder, method="resnet", settings=settings, validation="none", output=tmp_path / "m.loom")
    for change, message in (
        ({"backbone": "hf-hub:someone/model"}, "Unknown backbone"),
        ({"stages": 5}, "do not fit"),
    ):
        with zipfile.ZipFile(tmp_path / "m.loom") as old, zipfile.ZipFile(tmp_path / "bad.loom", "w") as new:
            manifest = json.loads(old.read("manifest.json"))
            manifest["method"]["settings"] |= change
            new.writestr("manifest.json", json.dumps(manifest))
            new.writestr("arrays.safetensors", old.read("arrays.safetensors"))
        with pytest.raises(InputError, match=message):
            landloom.predict(tmp_path / "bad.loom", output=tmp_path / "p.csv")


def test_without_pytorch(folder, tmp_path):
    landloom.train(folder, method="smallcnn", settings={"epochs": 0.1}, output=tmp_path / "net.loom")
    script = f"""
import sys
import landloom.core.extras as extras
extras.find_spec = lambda name: None
from landloom.cli.main import run
train = ["train", "--chips", {str(folder)!r}, "--validation", "none", "--overwrite", "-o", "m.loom"]
lines = train, ["info", "net.loom"], [*train, "--method", "resnet50"], ["predict", "net.loom", "-o", "p.csv"]
print([run(line) for line in lines], "torch" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.endswith("[0, 0, 2, 2] False\n") and "Fitted extratrees" in done.stdout, done.stderr
    assert done.stderr.count('pip install ".[nets]"') == 3
