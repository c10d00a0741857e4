"""Jobs that are cut short."""

import os
import pickle
import resource
import signal
import subprocess
import sys
import zlib

import numpy as np
import pytest
from helpers import BANDS, imagery, read, truth, write

import landloom
from landloom import InputError
from landloom.mapping.journal import Journal
from landloom.mapping.outputs import Outputs
from landloom.workflows.prediction.mapper import Mapper

KILLED_AT_TILE = """
import os, signal, sys
from landloom.cli.main import main
from landloom.mapping.writers import MapWriter
write, count = MapWriter.write, iter(range(1, 999))
MapWriter.write = lambda *given: os.kill(os.getpid(), signal.SIGKILL) if next(count) == 48 else write(*given)
main()
"""


@pytest.fixture
def tiles_run(monkeypatch):
    """The windows that are computed. Set `stop` to interrupt the job after so many."""
    call, run = Mapper.__call__, type("Run", (list,), {"stop": None})()

    def counted(mapper, window):
        if len(run) == run.stop:
            raise KeyboardInterrupt
        run.append(window)
        return call(mapper, window)

    monkeypatch.setattr(Mapper, "__call__", counted)
    return run


def test_a_killed_run_redoes_little_and_spares_the_old_map(cli, scene, tmp_path, tiles_run):
    command = [
        "predict",
        scene.model,
        "-o",
        "a.tif",
        "--confidence",
        "c.tif",
        "--tile-size",
        "12",
        "--overwrite",
    ]
    (tmp_path / "a.tif").write_bytes(b"the old map")
    assert subprocess.run([sys.executable, "-c", KILLED_AT_TILE, *command]).returncode == -signal.SIGKILL
    assert (tmp_path / "a.tif").read_bytes() == b"the old map"
    (journal,) = tmp_path.glob(".landloom-*/tiles-*")
    journal.write_bytes(journal.read_bytes()[:-9])
    assert "Resumed: 47 of 80" in cli(*command).err and len(tiles_run) == 33
    np.testing.assert_array_equal(read("a.tif"), read(scene.map))
    assert not np.isnan(read("c.tif")).any() and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize("changed", ["nothing", "image", "model", "smooth", "area", "scale"])
def test_tiles_are_reused_only_by_the_same_job(scene, tmp_path, tiles_run, changed):
    image, area = (
        write(tmp_path / "scene.tif", scene.values, BANDS),
        write(tmp_path / "area.tif", scene.classes),
    )
    job = {
        "model": scene.model,
        "sources": image,
        "output": tmp_path / "a.tif",
        "area": area,
        "tile_size": 24,
        "workers": 1,
    }
    tiles_run.stop = 12
    with pytest.raises(KeyboardInterrupt):
        landloom.predict(**job)
    tiles_run.stop = None
    if changed in ("image", "area"):
        path, before = tmp_path / f"{changed.replace('image', 'scene')}.tif", image.stat()
        write(path, *((scene.values[:, ::-1], BANDS) if changed == "image" else (scene.classes,)))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif changed == "model":
        job["model"] = landloom.train(image, scene.labels, validation="none", settings={"trees": 3}).model
    job |= {"smooth": {"smooth": True}, "scale": {"sources": landloom.Image(image, scale=1.01)}}.get(
        changed, {}
    )
    landloom.predict(**job)
    assert len(tiles_run) == (20 if changed == "nothing" else 32)


def test_change_resumes(scene, tmp_path, monkeypatch):
    job = {"output": tmp_path / "a.tif", "tile_size": 24, "min_area": "4px"}
    later = write(tmp_path / "later.tif", scene.classes[::-1])
    with monkeypatch.context() as patched, pytest.raises(OSError, match="full"):
        patched.setattr(
            "landloom.mapping.writers.MapWriter.finish", lambda *_: (_ for _ in ()).throw(OSError("full"))
        )
        landloom.change(scene.truth, later, **job)
    found = landloom.change(scene.truth, later, **job)
    assert "Resumed: 20 of 20" in " ".join(found.notes)
    assert found.changed_ha == pytest.approx((scene.classes != scene.classes[::-1]).sum() / 100, rel=0.002)


@pytest.mark.parametrize("room", [3_000, 100_000, 700_000, 1_500_000])
def test_a_full_disk_never_gives_a_map_with_holes(scene, tmp_path, room):
    image = write(tmp_path / "scene.tif", imagery(classes := truth(600, 600)), BANDS)
    command = [
        sys.executable,
        "-m",
        "landloom",
        "predict",
        scene.model,
        "--image",
        image,
        "-o",
        "a.tif",
        "--confidence",
        "c.tif",
    ]

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    failed = subprocess.run(command, cwd=tmp_path, preexec_fn=little_room, capture_output=True, text=True)
    assert failed.returncode == 1 and "Traceback" not in failed.stderr and "error: " in failed.stderr
    assert not (tmp_path / "a.tif").exists()
    landloom.predict(scene.model, image, output=tmp_path / "a.tif", confidence=tmp_path / "c.tif")
    assert (read(tmp_path / "a.tif") == classes).mean() > 0.95


def test_a_truncated_raster_is_an_error(scene, tmp_path):
    image = write(tmp_path / "scene.tif", scene.values, BANDS, compress="deflate", blockysize=4)
    image.write_bytes(image.read_bytes()[: image.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"scene.tif cannot be .*GDAL says"):
        landloom.predict(scene.model, image, output=tmp_path / "a.tif")


def test_two_runs_cannot_write_one_output(scene, tmp_path):
    with Outputs(False) as outputs:
        outputs.claim(tmp_path / "a.tif")
        with pytest.raises(InputError, match="Another run"):
            landloom.predict(scene.model, output=tmp_path / "a.tif")


def test_a_journal_holds_data_and_never_code(tmp_path):
    def results():
        return list(Journal(tmp_path, "same").results(map, abs, [-1]))

    assert results() == [1]
    record = zlib.compress(pickle.dumps(print))
    next(tmp_path.iterdir()).write_bytes(len(record).to_bytes(8, "little") + record)
    assert results() == [1]
