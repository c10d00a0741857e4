import csv
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import geopandas
import pytest
from helpers import box, frame, values_at, write

import landloom
from landloom import Labels

NAMES = {10: "<script>document.title='ran'</script>", 20: "=1+1", 30: '"><img src=x onerror=ran()>'}
PAGES = "train", "predict", "assess", "compare", "change"


@pytest.fixture(scope="module")
def folder(scene, tmp_path_factory):
    home, labels = tmp_path_factory.mktemp("pages"), Labels(scene.truth, legend=NAMES)
    zones = frame([box(0, 0, 50, 50)], name=[NAMES[20]])
    quick = {"settings": {"trees": 5, "samples": 600}, "features": "bands"}

    def outputs(command):
        return {"report": home / f"{command}.html", "table": home / f"{command}.csv"}

    spoilt = scene.classes.copy()
    spoilt[18:30, 2:18] = 30
    wrong = Labels(write(home / "wrong.tif", spoilt), legend=NAMES)
    model = landloom.train(scene.image, wrong, method="forest", report=home / "train.html", **quick).model
    landloom.predict(model, output=home / "map.tif", zones=zones, **outputs("predict"))
    landloom.sample(home / "map.tif", output=home / "points.gpkg", size=90)
    points = geopandas.read_file(home / "points.gpkg")
    landloom.assess(
        home / "map.tif", points.assign(reference=values_at(scene.truth, points)), **outputs("assess")
    )
    landloom.compare(
        scene.image,
        labels,
        methods="forest,xgboost",
        settings=quick["settings"],
        learning_curve=True,
        report=home / "compare.html",
    )
    landloom.change(
        scene.truth, wrong.path, legend=NAMES, output=home / "change.tif", zones=zones, **outputs("change")
    )
    return home


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


@pytest.mark.parametrize("command", PAGES)
def test_a_page_is_self_contained_and_names_stay_text(folder, command):
    html = (folder / f"{command}.html").read_text()
    page = Page(html)
    assert not {"script", "link"} & page.tags and all(link.startswith("data:image/") for link in page.links)
    assert not re.search(r"https?://|url\(", html)
    assert all(name in page.text for name in NAMES.values()) and f"landloom.{command}(" in page.text


@pytest.mark.parametrize("command", ["predict", "assess", "change"])
def test_no_cell_of_a_table_is_a_formula(folder, command):
    cells = [cell for row in csv.reader((folder / f"{command}.csv").read_text().splitlines()) for cell in row]
    assert "'=1+1" in cells and not any(cell.startswith("=") for cell in cells)


@pytest.mark.parametrize("command", PAGES)
def test_a_page_works_in_chromium(folder, tmp_path, command):
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("Chromium is not installed.")
    probe = """<script>onload = () => {
      const slider = document.querySelector('.swipe input');
      if (slider) { slider.value = 20; slider.dispatchEvent(new Event('input')); }
      document.body.dataset.found = [
        [...document.images].every(image => image.naturalWidth && image.clientHeight),
        document.documentElement.scrollWidth <= innerWidth,
        !slider || getComputedStyle(document.querySelector('.over')).clipPath.includes('20%'),
        document.title != 'ran'];
    }</script>"""
    (tmp_path / "page.html").write_text((folder / f"{command}.html").read_text() + probe)
    flags = [
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    flags += [f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", (tmp_path / "page.html").as_uri()]
    shown = subprocess.run([browser, *flags], capture_output=True, text=True, timeout=120).stdout
    assert 'data-found="true,true,true,true"' in shown
