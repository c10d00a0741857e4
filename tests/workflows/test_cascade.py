import numpy as np
import pytest
from helpers import BANDS, QUICK, labelled_points, moved, points_at, read, write

import landloom
from landloom import FromModel, InputError, Map
from landloom.core.grid import Window
from landloom.mapping.tiles import Engine
from landloom.sources.classes.classmap import ClassRaster

TREES = {"method": "extratrees", "settings": {"trees": 12}}


@pytest.fixture
def noise(tmp_path):
    values = np.random.default_rng(1).integers(500, 3000, (4, 96, 120), np.uint16)
    return write(tmp_path / "noise.tif", values, BANDS)


def test_a_finer_map_gives_shares_and_keeps_nodata(tmp_path):
    codes = np.array([[1, 1, 2, 0, 0, 0], [1, 2, 2, 2, 0, 1]], np.uint8)
    source = Map(write(tmp_path / "m.tif", codes, nodata=0)).open(Engine(1))
    coarse = ClassRaster(write(tmp_path / "c.tif", codes[:1, :3], transform=moved(scale=2))).grid
    np.testing.assert_array_equal(
        source.read(coarse, Window(0, 0, 1, 3))[:, 0], [[0.75, 0, np.nan], [0.25, 1, np.nan]]
    )


def test_a_map_helps_and_is_bound_by_class_not_position(scene, noise, cli, tmp_path):
    sources = "--image", noise, "--map", f"old={scene.truth}", "--labels", scene.labels
    found = cli("train", *sources, "--set", "trees=20", "-o", "m.loom", "--report", "r.html", "--json").json
    assert found["validation"]["overall_accuracy"] > 0.95 and "old.20_share3" in found["features"]
    other = np.where(scene.classes == 10, 30, scene.classes)
    other[:4] = 0
    cli(
        "predict",
        "m.loom",
        "--image",
        noise,
        "--map",
        write(tmp_path / "new.tif", other, nodata=0),
        "-o",
        "a.tif",
    )
    mapped = read(tmp_path / "a.tif", masked=True)
    assert (mapped.mask == (other == 0)).all() and (mapped == other).mean() > 0.9
    foreign = write(tmp_path / "foreign.tif", scene.classes + 1)
    assert (
        "no class in common"
        in cli("predict", "m.loom", "--image", noise, "--map", foreign, "-o", "b.tif", status=2).err
    )
    assert "--map old=PATH" in cli("predict", "m.loom", "--image", noise, "-o", "b.tif", status=2).err


def test_maps_alone_take_the_label_rasters_cells(scene, tmp_path):
    labels = write(tmp_path / "labels.tif", scene.classes[:48:2, ::2] // 10, transform=moved(scale=2))
    model = landloom.train(Map(scene.truth), labels, report=tmp_path / "r.html", **QUICK).model
    landloom.predict(model, output=tmp_path / "a.tif")
    assert (read(tmp_path / "a.tif") == scene.classes[::2, ::2] // 10).mean() > 0.98


def test_an_earlier_model_is_stored_inside_and_follows_new_imagery(scene, tmp_path):
    first = tmp_path / "first.loom"
    first.write_bytes(scene.model.read_bytes())
    use = (
        labelled_points(scene.classes, seed=5).assign(code=lambda rows: rows.code // 20).drop(columns="name")
    )
    result = landloom.train(FromModel(first, "cover"), use, output=tmp_path / "use.loom", **QUICK)
    assert "cover.forest" in result.features
    first.unlink()
    flipped = write(tmp_path / "flipped.tif", scene.values[::-1, ::-1], BANDS[::-1])
    for name, size in (("a", None), ("b", 50)):
        landloom.predict(tmp_path / "use.loom", flipped, output=tmp_path / f"{name}.tif", tile_size=size)
    found = read(tmp_path / "a.tif")
    assert (found == scene.classes[::-1] // 20).mean() > 0.97 and (found == read(tmp_path / "b.tif")).all()
    with pytest.raises(InputError, match="takes --image image=PATH"):
        landloom.train([Map(scene.truth), tmp_path / "use.loom"], use, **QUICK)


def test_an_earlier_models_memory_of_the_labels_does_not_flatter_validation(noise, tmp_path):
    """The labels are random, so anything above chance is a leak."""
    random = np.random.default_rng(0)
    labels = points_at(
        *np.unravel_index(random.choice(96 * 120, 300, False), (96, 120)), code=random.integers(1, 3, 300)
    )
    labels.to_file(tmp_path / "labels.gpkg")
    options = {**TREES, "features": "bands", "validation": "random"}
    first = landloom.train(noise, tmp_path / "labels.gpkg", **options).model
    honest = landloom.train([noise, first], labels, **options)
    assert honest.validation.overall_accuracy < 0.62 and "refitted" in " ".join(honest.notes)
    (tmp_path / "labels.gpkg").unlink()
    leaky = landloom.train([noise, first], labels, **options).validation
    assert leaky.overall_accuracy > 0.85 and "optimistic" in leaky.statement


def test_a_network_takes_a_map_and_a_model(scene, noise):
    pytest.importorskip("torch")
    settings = {"window": 8, "epochs": 25, "batch": 32}
    for sources in ([noise, Map(scene.truth)], [scene.image, scene.model]):
        result = landloom.train(sources, scene.labels, method="smallcnn", settings=settings, workers=1)
        assert len(result.features) == 7 and result.validation.overall_accuracy > 0.7
