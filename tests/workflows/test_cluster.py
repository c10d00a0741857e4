"""A real scheduler with two worker processes, started as the manual says."""

import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from helpers import QUICK, read, write

import landloom
from landloom import InputError, Map
from landloom.mapping.writers import MapWriter


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, dask = tmp_path_factory.mktemp("cluster"), Path(sys.executable).with_name("dask")
    shared = [
        "--scheduler-file",
        "s.json",
        "--host",
        "127.0.0.1",
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    lines = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [
        subprocess.Popen([dask, *line, *shared], cwd=folder, stderr=subprocess.DEVNULL) for line in lines
    ]
    try:
        with Client(scheduler_file=folder / "s.json", set_as_default=False, timeout=60) as client:
            client.wait_for_workers(2, timeout=60)
        yield json.loads((folder / "s.json").read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()


def test_every_verb_gives_the_local_result_even_when_a_worker_dies(
    cli, cluster, scene, tmp_path, monkeypatch
):
    address, workers = cluster
    write(tmp_path / "later.tif", scene.classes[::-1])
    small = {"settings": {"epochs": 2, "widths": (8,), "window": 16}, "validation": "none"}
    landloom.train(scene.image, scene.truth, method="segnet", output="net.loom", **small)
    landloom.train(
        [Map(scene.truth, "a"), Map("later.tif", "b")],
        method="statistical",
        output="t.loom",
        scheduler=address,
    )
    (tmp_path / "t.csv").write_text("from,to\n10,1\n20,2\n30,2\n")
    for command in (
        ("predict", scene.model, "--smooth"),
        ("predict", "net.loom"),
        ("predict", "t.loom", "--to", "b"),
        ("translate", "later.tif", "--crosswalk", "t.csv"),
        ("change", scene.truth, "later.tif", "--min-area", "4px"),
    ):
        cli(*command, "-o", "here.tif", "--overwrite")
        cli(*command, "-o", "there.tif", "--overwrite", "--tile-size", 40, "--scheduler", address)
        np.testing.assert_array_equal(read("there.tif"), read("here.tif"))
    models = [
        landloom.train(scene.image, scene.labels, scheduler=where, **QUICK).model for where in (None, address)
    ]
    assert models[0].fingerprint == models[1].fingerprint

    paint, painted = MapWriter.write, []

    def kill_midway(*given):
        painted.append(paint(*given))
        if len(painted) == 30:
            workers[0].kill()
            time.sleep(0.1)

    monkeypatch.setattr(MapWriter, "write", kill_midway)
    landloom.predict(scene.model, output="killed.tif", tile_size=12, scheduler=address)
    np.testing.assert_array_equal(read("killed.tif"), read(scene.map))
    assert workers[0].poll() is not None


def test_a_missing_scheduler_is_named(scene, tmp_path, monkeypatch):
    import socket

    monkeypatch.setattr("landloom.mapping.cluster._PATIENCE_S", 0.3)
    with socket.socket() as silent, pytest.raises(InputError, match="No Dask scheduler"):
        silent.bind(("127.0.0.1", 0))
        landloom.predict(
            scene.model, output=tmp_path / "a.tif", scheduler=f"127.0.0.1:{silent.getsockname()[1]}"
        )
