import tracemalloc

import numpy as np
import pytest
from helpers import BANDS, NAMES, QUICK, box, frame, imagery, labelled_points, points_at, read, truth, write
from scipy import ndimage

import landloom
from landloom import Image, InputError, Labels
from landloom.workflows.training import tuning


@pytest.mark.parametrize("method", ["auto", "xgboost", "forest", "extratrees"])
def test_forty_points_make_a_good_map(scene, tmp_path, method):
    trained = landloom.train(
        scene.image, labelled_points(scene.classes, 40), method=method, validation="none"
    )
    landloom.predict(trained.model, output=tmp_path / "map.tif")
    assert (read(tmp_path / "map.tif") == scene.classes).mean() > 0.97


@pytest.mark.parametrize("method", ["xgboost", "forest"])
def test_the_same_input_gives_the_same_file_on_any_number_of_workers(scene, tmp_path, method):
    settings = {"trees": 5, "samples": 3000}
    for workers in (1, 3):
        landloom.train(
            scene.image,
            scene.truth,
            output=tmp_path / f"{workers}.loom",
            method=method,
            settings=settings,
            workers=workers,
        )
    assert (tmp_path / "1.loom").read_bytes() == (tmp_path / "3.loom").read_bytes()


def test_dense_labels_are_sampled_in_bounded_memory_and_weighted_back(tmp_path):
    classes = np.full((3000, 3000), 20, np.uint8)
    classes[::50], classes[1::100] = 10, 30
    image, labels = write(tmp_path / "i.tif", classes // 10, ["pan"]), write(tmp_path / "l.tif", classes)
    options = {
        "method": "forest",
        "features": "bands",
        "settings": {"trees": 3, "samples": 3000},
        "workers": 1,
    }
    landloom.train(image, labelled_points(classes), **options)
    tracemalloc.start()
    trained = landloom.train(image, labels, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * classes.size and trained.samples == pytest.approx(3000, rel=0.1)
    assert [entry.labelled for entry in trained.classes] == [180_000, 8_730_000, 90_000]
    assert trained.classes[2].samples > 150 and trained.validation.scheme == "blocks"
    assert np.sum(trained.validation.proportions, axis=0) == pytest.approx([0.02, 0.97, 0.01])


def test_matched_validation_sees_through_clustered_labels(tmp_path):
    """The image says where a cell is and nothing of its class, so the map can be no better than chance."""
    random = np.random.default_rng(0)
    image = write(
        tmp_path / "i.tif", ndimage.gaussian_filter(random.normal(size=(4, 300, 300)), (0, 6, 6)).astype("f4")
    )
    rows, cols = np.repeat(random.integers(2, 297, (2, 60)), 9, axis=1) + np.tile(
        np.indices((3, 3)).reshape(2, 9), 60
    )
    labels = points_at(rows, cols, label=np.repeat(np.arange(60) % 3, 9))
    scores = {
        scheme: (
            landloom.train(
                image, labels, features="bands", **{**QUICK, "validation": scheme}
            ).validation.overall_accuracy
        )
        for scheme in ("matched", "random")
    }
    assert scores["matched"] < 0.5 and scores["random"] > 0.85


def test_a_class_in_one_polygon_is_named_as_not_assessed(scene):
    boxes = [box(2, 2, 9, 9), box(50, 2, 60, 9), box(18, 2, 28, 9), box(66, 2, 76, 9), box(34, 2, 44, 9)]
    labels = frame(boxes, label=["water", "water", "forest", "forest", "crops"])
    validation = landloom.train(
        scene.image, labels, features="bands", **{**QUICK, "validation": "matched"}
    ).validation
    assert validation.unassessed == ["crops"] and "crops" in validation.statement
    assert validation.classes[0].f1 is None and validation.overall_accuracy == pytest.approx(1 - 70 / 329)
    alone = landloom.train(scene.image, labels.iloc[[0, 2]], **{**QUICK, "validation": "matched"}).validation
    assert (alone.scheme, alone.overall_accuracy) == ("none", None)


def test_wrong_labels_are_pointed_out(scene):
    labels = labelled_points(scene.classes)
    right = labels.loc[6, "name"]
    labels.loc[6, "name"] = next(name for name in NAMES.values() if name != right)
    trained = landloom.train(
        scene.image, labels[["name", "geometry"]], features="bands", method="forest", settings={"trees": 30}
    )
    assert (trained.suspects[0].row, trained.suspects[0].suggested) == (7, right)


def test_the_area_limits_the_labels(scene):
    trained = landloom.train(scene.image, scene.truth, area=frame([box(0, 0, 32, 20)]), **QUICK)
    assert [(entry.code, entry.labelled) for entry in trained.classes] == [(10, 320), (20, 320)]


def test_a_gap_in_one_band_loses_no_class_and_a_cloud_names_what_is_lost(scene, tmp_path):
    values = np.concatenate([scene.values, [scene.classes == 10]]).astype(np.int16)
    values[0, scene.classes == 30] = -1
    values[0, 0, 20:40] = scene.values[0, 0, 20:40]
    image = write(tmp_path / "i.tif", values, (*BANDS, "cloud"), nodata=-1)
    trained = landloom.train(image, Labels(scene.truth, legend=NAMES), **QUICK)
    assert [entry.name for entry in trained.classes] == ["forest", "crops"]
    assert any("water 38.43 ha (100%)" in note for note in trained.notes)
    landloom.predict(trained.model, output=tmp_path / "map.tif")
    assert (read(tmp_path / "map.tif") == np.where(scene.classes == 10, 255, scene.classes)).all()


def test_labels_elsewhere_are_refused_with_both_extents(scene):
    elsewhere = points_at([0, 1], [0, 1], label=["a", "b"]).set_crs(32630, allow_override=True).to_crs(4326)
    with pytest.raises(InputError, match=r"do not overlap.*x -2\.99.*EPSG:4326.*x 500000 to 501200"):
        landloom.train(scene.image, elsewhere)


def test_the_label_raster_is_never_a_band(scene):
    with pytest.raises(InputError, match="both the labels and a band"):
        landloom.train([scene.image, scene.truth], scene.truth)


def test_embeddings_of_128_bands(tmp_path):
    random, classes = np.random.default_rng(0), truth(48, 60)
    values = (
        random.normal(size=(3, 128))[classes // 10 - 1].transpose(2, 0, 1) + random.normal(size=(128, 48, 60))
    ) * 20
    image = Image(write(tmp_path / "e.tif", values.clip(-127, 127).astype(np.int8)), scale=1 / 127)
    trained = landloom.train(image, labelled_points(classes, 40), validation="none")
    landloom.predict(trained.model, output=tmp_path / "map.tif")
    assert len(trained.features) == 128 and (read(tmp_path / "map.tif") == classes).mean() > 0.99


@pytest.mark.parametrize("method", ["auto", "xgboost", "forest", "extratrees"])
def test_tuning_never_sees_the_samples_that_give_the_figure(tmp_path, monkeypatch, method):
    seen, hold_out = set(), tuning.hold_out

    def spy(candidate, batch, splits, *args, **kwargs):
        seen.update(np.concatenate([np.concatenate(split) for split in splits]).tolist())
        return hold_out(candidate, batch, splits, *args, **kwargs)

    monkeypatch.setattr(tuning, "hold_out", spy)
    image = write(tmp_path / "i.tif", imagery(truth(), noise=900), BANDS)
    trained = landloom.train(
        image, labelled_points(truth()), method=method, features="bands", settings={"trees": 8}, tune=3
    )
    assert len(seen) + trained.validation.samples == trained.samples and trained.validation.samples > 50
    assert trained.tuning.best_score >= trained.tuning.default_score
    assert trained.settings.items() >= {"trees": 8, **trained.tuning.settings}.items()


def test_compare_uses_trains_folds_and_shows_what_context_adds(tmp_path):
    image, labels = (
        write(tmp_path / "i.tif", imagery(truth(), noise=1500), BANDS),
        labelled_points(truth(), 300),
    )
    options = {"settings": {"trees": 10}}
    result = landloom.compare(
        image,
        labels,
        methods=["forest", "xgboost"],
        feature_sets=["bands", "bands,context"],
        learning_curve=True,
        **options,
    )
    by_name = {candidate.name: candidate for candidate in result.candidates}
    alone = landloom.train(image, labels, method="forest", features="bands", **options).validation
    assert by_name["forest: bands"].fold_accuracies == alone.fold_accuracies
    assert all("context" in candidate.features for candidate in result.candidates[:2])
    curve = by_name["forest: bands,context"].learning_curve
    assert (
        curve[0].samples < 35
        and curve[-1].samples == 270
        and curve[0].overall_accuracy < curve[-1].overall_accuracy
    )
