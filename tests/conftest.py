import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from helpers import BANDS, QUICK, imagery, labelled_points, truth, write
from hypothesis import settings

import landloom
from landloom.cli.main import run

os.environ.setdefault("OMP_WAIT_POLICY", "passive")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("LANDLOOM_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"No real data at {folder}; set LANDLOOM_DATA.")
    return folder


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    """An easy scene with its truth, labels, a model and the model's map."""
    folder, classes = tmp_path_factory.mktemp("scene"), truth()
    made = SimpleNamespace(
        classes=classes, values=imagery(classes), model=folder / "m.loom", map=folder / "map.tif"
    )
    made.image = write(folder / "scene.tif", made.values, BANDS)
    made.truth = write(folder / "truth.tif", classes)
    made.labels = folder / "labels.gpkg"
    labelled_points(classes).to_file(made.labels)
    landloom.train(made.image, made.labels, output=made.model, **QUICK)
    landloom.predict(made.model, output=made.map)
    return made


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        capsys.readouterr()
        found = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert found == status, err
        return SimpleNamespace(
            out=out, err=err, json=json.loads(out) if "--json" in arguments and out else None
        )

    return call
