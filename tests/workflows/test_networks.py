import numpy as np
import pytest
from helpers import BANDS, box, frame, read, write

import landloom
from landloom import InputError, Labels
from landloom.mapping.tiles import Engine
from landloom.methods.table import NETWORKS
from landloom.workflows.training.study import open_study
from landloom.workflows.training.trial import Plan
from landloom.workflows.training.validation import single_split

pytest.importorskip("torch")

DENSE = {"window": 32, "widths": "8,8", "epochs": 40, "batch": 8, "rate": 0.01}
CENTRAL = {"window": 8, "step": 2, "epochs": 30, "batch": 32}


@pytest.mark.parametrize("method, settings", [("segnet", DENSE), ("smallcnn", CENTRAL)])
def test_from_sparse_points_to_a_whole_map_at_any_tile_size(scene, tmp_path, method, settings):
    values = scene.values.astype(np.float32)
    values[:, 40:50, 50:70] = np.nan
    image, model = write(tmp_path / "scene.tif", values, BANDS), tmp_path / "m.loom"
    result = landloom.train(
        image,
        scene.labels,
        method=method,
        settings=settings,
        output=model,
        report=tmp_path / "r.html",
        workers=1,
    )
    assert result.features == list(BANDS) and result.validation.folds == 1
    assert (
        result.curve[-1]["loss"] < result.curve[0]["loss"]
        and "<polyline" in (tmp_path / "r.html").read_text()
    )
    assert not list(tmp_path.glob("*.checkpoint"))
    for name, size, workers in (("a", None, 2), ("b", 37, 1)):
        paths = {"output": tmp_path / f"{name}.tif", "probabilities": tmp_path / f"p{name}.tif"}
        landloom.predict(model, **paths, tile_size=size, workers=workers)
    np.testing.assert_array_equal(read(tmp_path / "pa.tif", None), read(tmp_path / "pb.tif", None))
    found = read(tmp_path / "a.tif", masked=True)
    assert (found.mask == np.isnan(values[0])).all() and (found == scene.classes).mean() > 0.75
    landloom.predict(
        model, output=tmp_path / "c.tif", settings={"step": 4, "views": 2}, resolution=20, smooth=True
    )
    assert (read(tmp_path / "c.tif", masked=True) == scene.classes[::2, ::2]).mean() > 0.75
    with pytest.raises(InputError, match="Unknown setting of prediction 'window'"):
        landloom.predict(model, output=tmp_path / "d.tif", settings={"window": 16})


@pytest.mark.parametrize("kind", ["polygons", "raster"])
def test_patches_show_every_training_label_and_no_held_out_one(scene, kind):
    corners = [(row, col) for row in range(0, 96, 16) for col in range(0, 120, 20)]
    polygons = frame(
        (box(r, c, r + 16, c + 20) for r, c in corners), code=[int(scene.classes[c]) for c in corners]
    )
    study = open_study(
        scene.image,
        Labels(polygons if kind == "polygons" else scene.truth),
        *[None] * 3,
        {},
        Engine(1),
        "cpu",
    )
    stack = study.path([], {}, "dense patch")
    samples = study.with_patches(stack, study.samples(stack, 900, 0), NETWORKS["unet"](window=128))
    plan = Plan("blocks", 0, once=True)
    ((train, test),) = plan.splits(plan.folds(study, samples, 0), samples)

    def visible(part):
        to_middle = np.array([[64 - samples.rows[part[0]], 64 - samples.cols[part[0]]]])
        return samples.batch.take(part).patches.labels(np.array([0]), 128, to_middle)[0, :96, :120]

    learnt, held = visible(train), visible(test)
    assert ((learnt >= 0) ^ (held >= 0)).all() and (10 + 10 * np.maximum(learnt, held) == scene.classes).all()
    assert (learnt[samples.rows[test], samples.cols[test]] < 0).all()
    if kind == "polygons":
        assert all(len(np.unique(learnt[r : r + 16, c : c + 20])) == 1 for r, c in corners)


def test_a_class_in_one_place_is_learnt_rather_than_held_out():
    from landloom.core.interfaces import Batch

    batch = Batch(np.zeros((6, 1)), np.array([0, 1, 0, 1, 2, 2]), 3, np.ones(6))
    ((train, test),) = single_split([(np.array([0, 1]), np.array([2, 3, 4, 5]))], batch)
    assert (train.tolist(), test.tolist()) == ([0, 1, 4, 5], [2, 3])


def test_compare_and_tune_share_one_hold_out(scene, cli):
    sources = (
        "--image",
        scene.image,
        "--labels",
        scene.labels,
        "--workers",
        1,
        "--set",
        "window=8",
        "--set",
        "epochs=4",
    )
    found = cli(
        "compare",
        *sources,
        "--method",
        "smallcnn",
        "--method",
        "forest",
        "--set",
        "trees=5",
        "--json",
        "--report",
        "c.html",
    ).json
    assert found["folds"] == 1 and {c["overall_accuracy_sd"] for c in found["candidates"]} == {None}
    assert {c["method"]: "context" in c["features"] for c in found["candidates"]} == {
        "smallcnn": False,
        "forest": True,
    }
    assert (
        cli("train", *sources, "--method", "smallcnn", "--tune", 2, "-o", "m.loom", "--json").json["tuning"][
            "trials"
        ]
        == 2
    )


@pytest.mark.parametrize(
    "options, message",
    [
        (["--method", "unet", "--time-limit", "10"], "with its unit"),
        (["--method", "unet", "--device", "gpu"], "Unknown --device"),
        (["--method", "unet", "--set", "backbone=resnet81"], "Did you mean"),
        (["--method", "resnet", "--set", "weights=missing.pth"], "not a file"),
        (["--method", "tempcnn"], "looks at series"),
    ],
)
def test_refusals(scene, cli, options, message):
    assert (
        message
        in cli(
            "train", "--image", scene.image, "--labels", scene.labels, "-o", "m.loom", *options, status=2
        ).err
    )


def test_any_timm_backbone_by_name(scene, tmp_path):
    settings = {"epochs": 0.1, "batch": 4, "weights": "none", "step": 16}
    for name in ("test_convnext", "timm/test_vit"):
        landloom.train(
            scene.image,
            scene.labels,
            method=name,
            settings=settings,
            validation="none",
            output=tmp_path / "m.loom",
            overwrite=True,
        )
        assert landloom.info(tmp_path / "m.loom").settings["backbone"] == name.removeprefix("timm/")
        assert landloom.predict(tmp_path / "m.loom", output=tmp_path / "m.tif", overwrite=True).width == 120


def test_tempcnn_on_real_series(data, tmp_path):
    folder = data / "timeseries" / "mato-grosso-modis"
    train, test = (next(folder.glob(f"{part}*")) for part in ("train", "test"))
    model = landloom.train(
        train, method="tempcnn", settings={"epochs": 6}, output=tmp_path / "m.loom", workers=1
    ).path
    landloom.predict(model, test, output=tmp_path / "p.csv")
    assert landloom.assess(tmp_path / "p.csv", test).overall_accuracy > 0.85
