import numpy as np
import pytest
import scipy.sparse
import shapely
from helpers import frame, moved, read, write
from rasterio.features import shapes

import landloom
from landloom import Image, InputError, Map, Osm, Series
from landloom.workflows.examples import landscape


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    """Shops in the west, trees in the middle, and pylons in the east, on 100 m cells."""
    folder, random = tmp_path_factory.mktemp("town"), np.random.default_rng(0)
    cols, rows = random.uniform(0, 45, 3000), random.uniform(0, 30, 3000)
    tags = [("shop", "pet"), ("natural", "tree"), ("power", "tower")]
    columns = {key: np.where(cols // 15 == n, value, None) for n, (key, value) in enumerate(tags)}
    frame(shapely.points(*moved(scale=10) @ (cols, rows)), **columns).to_file(folder / "objects.gpkg")
    truth = (np.arange(45) // 15 + np.ones((30, 1))).astype(np.uint8)
    return Osm(folder / "objects.gpkg"), write(folder / "truth.tif", truth, transform=moved(scale=10))


@pytest.mark.parametrize("encoding", ["gscm", "lgscm", "cgscm", "cube"])
def test_the_perceiver_learns_each_encoding(town, tmp_path, encoding):
    settings = {f"{encoding}.radius": 300, "epochs": 3, "latent_dim": 16, "batch": 32}
    trained = landloom.train(
        *town, method="perceiver", features=encoding, settings=settings, output=tmp_path / "m.loom"
    )
    landloom.predict(tmp_path / "m.loom", output=tmp_path / "a.tif", like=town[1])
    assert (
        trained.validation.overall_accuracy > 0.8
        and (read(tmp_path / "a.tif") == read(town[1])).mean() > 0.85
    )


def test_the_perceiver_is_tuned_and_has_the_papers_sizes(town):
    from landloom.core.interfaces import Batch
    from landloom.methods.nets.perceiver import Perceiver

    assert landloom.train(*town, method="perceiver", tune=2, settings={"epochs": 0.5}).tuning.trials == 2
    for encoding in ("gscm", "lgscm", "cgscm", "cube"):
        paper = Perceiver(recipe="paper").suited_to(Batch(None, None, 0, None, encoding=(encoding, 9)))
        assert all(
            low <= getattr(paper, name) <= high for name, (low, high, *_) in paper.search_space().items()
        )
    assert (paper.depth, paper.latents, paper.optimizer) == (6, 384, "lamb")


def test_trees_on_the_labels_grid_and_the_sparse_file(cli, town, tmp_path):
    cli(
        "train",
        "--osm",
        town[0].path,
        "--labels",
        town[1],
        "--features",
        "gscm,cover",
        "--set",
        "trees=10",
        "-o",
        "m.loom",
        "--report",
        "m.html",
    )
    cli("predict", "m.loom", "-o", "a.tif", "--like", town[1], "--report", "a.html")
    assert (read("a.tif") == read(town[1])).mean() > 0.99
    cli("features", "--osm", town[0].path, "--features", "cube", "--resolution", "500", "-o", "a.npz")
    assert scipy.sparse.load_npz("a.npz").shape == (
        len(np.load("a.npz")["x"]),
        10_000 * len(np.load("a.npz")["classes"]),
    )
    assert "npz" in cli("features", "--osm", town[0].path, "--features", "cube", "-o", "b.tif", status=2).err
    with pytest.raises(InputError, match="one --osm alone"):
        landloom.train([town[0], Map("a.tif")], town[1], method="perceiver")


def test_every_kind_of_source_in_one_model(cli, tmp_path):
    grid, truth, image = landscape.invent(96, 0)
    place = {"transform": grid.transform}
    landscape.write_image(tmp_path / "scene.tif", grid, image)
    labels = write(tmp_path / "truth.tif", truth.astype(np.uint8), **place)
    for month in range(1, 7):
        write(
            tmp_path / "cube" / f"2024-0{month}-01.tif",
            image[2:4] * np.float32(1 + month / 9),
            ["red", "nir"],
            **place,
        )
    old = write(
        tmp_path / "old.tif",
        (truth[::4, ::4] == landscape.FOREST).astype(np.uint8),
        transform=grid.transform @ moved().scale(4),
    )
    outlines = list(shapes(truth.astype(np.uint8), **place))
    uses = ["reservoir", "forest", "meadow", "farmland", "residential", "salt_pond"]
    frame(
        [shapely.geometry.shape(shape) for shape, _ in outlines], landuse=[uses[int(k)] for _, k in outlines]
    ).to_file(tmp_path / "osm.gpkg")
    first = landloom.train(
        Image(tmp_path / "scene.tif"), labels, validation="none", settings={"trees": 3, "depth": 2}
    ).model
    sources = [
        Image(tmp_path / "scene.tif"),
        Series(tmp_path / "cube"),
        Osm(tmp_path / "osm.gpkg"),
        Map(old),
        first,
    ]
    net = {"epochs": 60, "widths": (16, 16), "window": 32, "rate": 0.01}
    for method, settings in (("auto", {"trees": 10}), ("segnet", net)):
        landloom.train(
            sources,
            labels,
            method=method,
            settings=settings,
            validation="none",
            output=tmp_path / "m.loom",
            overwrite=True,
        )
        landloom.predict(tmp_path / "m.loom", output=tmp_path / "a.tif", overwrite=True)
        assert (read(tmp_path / "a.tif") == truth).mean() > (0.97 if method == "auto" else 0.75)
    found = cli(
        "compare",
        "--map",
        old,
        "--osm",
        "osm.gpkg",
        "--labels",
        labels,
        "--set",
        "trees=10",
        "--ablate",
        "--json",
        "--report",
        "c.html",
    ).json
    added = {entry["source"]: entry["overall_accuracy"] for entry in found["additions"]}
    assert added["osm"] > 0.2 and abs(added["map"]) < 0.03


def test_a_real_extract_is_mapped_and_the_model_travels(data, tmp_path):
    bayreuth, lauf = (data / "osm" / site for site in ("north_bayreuth", "lauf"))
    trained = landloom.train(next(bayreuth.glob("*.pbf")), bayreuth / "clc2018.tif", settings={"trees": 20})
    landloom.predict(trained.model, next(lauf.glob("*.pbf")), output=tmp_path / "a.tif")
    assert trained.validation.overall_accuracy > 0.65
    assert landloom.assess(tmp_path / "a.tif", lauf / "clc2018.tif").kappa > 0.3
