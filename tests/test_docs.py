"""The manual's commands and code run, and its links exist."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import osmium
import pandas as pd
import pytest
from helpers import BANDS, box, frame, imagery, labelled_points, truth, write, write_chips

import landloom
from landloom.methods import names
from landloom.sources.imagery import image

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Small ones, of the names that the manual uses."""
    folder, classes = tmp_path_factory.mktemp("manual"), truth(64, 80)
    values, cover = imagery(classes), np.array([512, 311, 211], np.uint16)[classes // 10 - 1]
    write(folder / "scene.tif", values, BANDS)
    write(folder / "dem.tif", values[3].astype(np.float32))
    for number, band in enumerate(values, 2):
        write(folder / "scene" / f"a_B{number}.tif", band)
    corners = [(row, col) for row in range(0, 64, 16) for col in range(0, 80, 20)]
    parcels = frame(
        [box(row + 2, col + 2, row + 9, col + 9) for row, col in corners],
        label=[classes[at] for at in corners],
    )
    for name in ("polygons", "parcels"):
        parcels.to_file(folder / f"{name}.gpkg")
    for name, codes in {
        "clc2018": cover,
        "ours": classes,
        "map_2006": classes,
        "map_2012": classes[::-1],
        "map_2018": classes,
    }.items():
        write(folder / f"{name}.tif", codes)
    seasons = values[None, 2:] * np.linspace(0.5, 1, 6)[:, None, None, None]
    for month, bands in enumerate(seasons, 1):
        write(folder / "cube" / f"2024-0{month}-01.tif", bands.astype(np.int16), ["NDVI", "EVI"])
    rows = [
        {
            "sample_id": n,
            "date": f"2024-0{month}-01",
            "label": classes[at],
            "NDVI": bands[0][at] / 1e4,
            "EVI": bands[1][at] / 1e4,
        }
        for n, at in enumerate(zip(range(64), range(64), strict=True))
        for month, bands in enumerate(seasons, 1)
    ]
    pd.DataFrame(rows).to_parquet(folder / "samples.parquet")
    (folder / "samples.csv").write_text("map,reference\n" + "1,1\n1,2\n2,2\n2,2\n" * 5)
    (folder / "strata.csv").write_text("stratum,pixels\n1,1000\n2,3000\n")
    write_chips(folder / "chips")
    points = labelled_points(classes, 500).to_crs(4326)
    with osmium.SimpleWriter(folder / "region.osm.pbf") as writer:
        for number, (point, code) in enumerate(zip(points.geometry, points.code, strict=True), 1):
            tags = {"natural": {10: "spring", 20: "tree", 30: "stone"}[code]}
            writer.add_node(osmium.osm.mutable.Node(id=number, location=(point.x, point.y), tags=tags))
    return folder


def label(path):
    """What the analyst does between `sample` and `assess`."""
    import geopandas

    points = geopandas.read_file(path)
    points.assign(reference=points.stratum).to_file(path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_code(cli, page, files, scene, tmp_path, monkeypatch):
    """A `console` block needs a server, so only its options are checked."""
    if page.name == "reference.md":
        return check_in_the_demos_folder(cli, page, tmp_path)
    shutil.copytree(files, tmp_path, dirs_exist_ok=True)
    shutil.copy(scene.map, "map.tif")
    for module, table in ((names, "METHODS"), (image, "READERS")):
        for key in ("rootforest", "terrain"):
            monkeypatch.setitem(getattr(module, table), key, None)
    variables = {}
    for kind, block in re.findall(r"```(sh|console|python)\n(.*?)```", page.read_text(), re.DOTALL):
        if kind == "python":
            exec(block, variables)
        for line in re.findall(r"^landloom (.*)", block, re.MULTILINE):
            arguments = shlex.split(
                re.sub(r"--time-limit \w+", "--set epochs=1 --set weights=none", line), comments=True
            )
            if kind == "console":
                assert set(re.findall(r" (--[\w-]+)", line)) <= set(
                    re.findall(r"--[\w-]+", cli(arguments[0], "--help").out)
                )
                continue
            assert cli(*arguments, "--overwrite").out
            if arguments[0] == "sample":
                label("points.gpkg")
    return None


def check_in_the_demos_folder(cli, page, folder):
    landloom.demo(folder)
    exec(re.search(r"```python\n(.*?)```", page.read_text(), re.DOTALL)[1], {})
    assert 1000 < landloom.assess("forest.tif", "points.gpkg").classes[1].area_ha < 2000
    train, predict, _, assess = re.findall(
        r"^landloom (.*)", (folder / "ABOUT.txt").read_text(), re.MULTILINE
    )
    for line in (train, predict, assess):
        assert "Wrote" in cli(*shlex.split(line), "--overwrite").out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists()
        assert not anchor or anchor in [
            title.lower().replace(" ", "-")
            for title in re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
        ]


def test_every_command_has_an_example_and_completes(cli, monkeypatch):
    for command in re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.MULTILINE):
        assert f"Example:\n    landloom {command}" in cli(command, "--help").out
    assert landloom.__version__ in cli("--version").out
    for name, value in {
        "_LANDLOOM_COMPLETE": "complete_bash",
        "COMP_WORDS": "landloom train --onto",
        "COMP_CWORD": "2",
    }.items():
        monkeypatch.setenv(name, value)
    assert cli().out.split() == ["--ontology"]
