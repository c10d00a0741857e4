import json
import zipfile

import numpy as np
import pytest
from helpers import read

import landloom
from landloom import InputError


def edited(scene, path, change):
    with zipfile.ZipFile(scene.model) as old, zipfile.ZipFile(path, "w") as new:
        manifest = json.loads(old.read("manifest.json"))
        change(manifest)
        new.writestr("manifest.json", json.dumps(manifest))
        new.writestr("arrays.safetensors", old.read("arrays.safetensors"))
    return path


def test_the_file_is_json_and_safetensors_and_survives_a_round_trip(scene, tmp_path):
    assert zipfile.ZipFile(scene.model).namelist() == ["manifest.json", "arrays.safetensors"]
    landloom.Model.load(scene.model).save(tmp_path / "copy.loom")
    landloom.predict(tmp_path / "copy.loom", output=tmp_path / "map.tif")
    assert (read(tmp_path / "map.tif") == read(scene.map)).all()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=99), "Upgrade landloom"),
        (lambda m: m["features"].pop(), "features"),
        (lambda m: m["targets"][0]["classes"].pop(), "inconsistent"),
        (lambda m: m["targets"][0]["classes"][0].update(color="red;background:url(x)"), "color"),
        (lambda m: m["targets"][0]["grid"].update(crs="not WKT"), "crs"),
        (lambda m: m["recipe"]["inputs"][0]["files"].update(paths=["/vsimem/scene.tif"]), "not a local file"),
        (lambda m: m["method"].update(name="os.system"), "Unknown method"),
    ],
)
def test_an_altered_model_is_refused(scene, tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        landloom.predict(edited(scene, tmp_path / "m.loom", change), output=tmp_path / "map.tif")


def test_damaged_bytes_give_a_clear_error_or_the_same_model(scene, tmp_path):
    content, random = scene.model.read_bytes(), np.random.default_rng(0)
    expected = landloom.Model.load(scene.model).fingerprint
    for place in [*random.integers(len(content), size=60), *range(len(content) - 150, len(content), 2)]:
        for damaged in (content[:place], content[:place] + b"\xff" + content[place + 1 :]):
            (tmp_path / "m.loom").write_bytes(damaged)
            try:
                assert landloom.Model.load(tmp_path / "m.loom").fingerprint == expected
            except InputError as error:
                assert "m.loom" in str(error)
