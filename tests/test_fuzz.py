"""Damaged files give a clear error or an answer: never a traceback, a crash or a hang."""

import contextlib
import io
import json
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from helpers import labelled_points, truth, write

import landloom
from landloom import Image, InputError, Labels, Osm, Series
from landloom.sources.osm.ontologies import read_ontology

ROUNDS = int(os.environ.get("LANDLOOM_FUZZ_ROUNDS", 40))
MODELS = sorted((Path(__file__).parent / "fixtures").glob("v*/*.loom"))
ODD = (None, -1, 0, 1e308, 2**40, "", "x", [], [[]], {}, True)


def damaged(content, random):
    start, length = random.integers(len(content)), random.integers(1, 12)
    filler = (b"", random.bytes(length), b'",\n;', content[:length], b"9" * length)[random.integers(5)]
    return content[:start] + (filler + content[start + length :]) * bool(random.integers(8))


def with_an_odd_value(node, random):
    if not (isinstance(node, dict | list) and node and random.integers(12)):
        return ODD[random.integers(len(ODD))]
    key = list(node if isinstance(node, dict) else range(len(node)))[random.integers(len(node))]
    node[key] = with_an_odd_value(node[key], random)
    return node


@pytest.mark.parametrize("model", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_models(model, tmp_path):
    random, refused = np.random.default_rng(0), 0
    with zipfile.ZipFile(model) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    for _ in range(ROUNDS):
        name, file = random.choice(list(members)), io.BytesIO()
        if name.endswith("json"):
            content = json.dumps(with_an_odd_value(json.loads(members[name]), random))
        else:
            arrays = safetensors.numpy.load(members[name])
            array = arrays[key := random.choice(sorted(arrays))]
            arrays[key] = (array.ravel()[1:], array.astype(np.int8), np.full_like(array, 100), array[None])[
                random.integers(4)
            ]
            content = safetensors.numpy.save(arrays)
        with zipfile.ZipFile(file, "w") as archive:
            for own, stored in (members | {name: content}).items():
                archive.writestr(own, stored)
        (tmp_path / "m.loom").write_bytes(
            file.getvalue() if random.integers(5) else damaged(file.getvalue(), random)
        )
        try:
            json.dumps(landloom.info(tmp_path / "m.loom").to_dict())
        except InputError:
            refused += 1
    assert refused > ROUNDS / 4


ITEM = {
    "type": "Feature",
    "bbox": [0, 0, 1, 1],
    "properties": {"datetime": "2024-01-01"},
    "assets": {"red": {"href": "map.tif", "raster:bands": [{"scale": 2}]}},
}
READERS = {
    "legend.csv": (
        "code,name,color,parent\n10,a,#ff0000,x\n20,b,blue,x\n30,c,,y\n",
        lambda path: landloom.translate("map.tif", from_=path, to="parent", output="a.tif", overwrite=True),
    ),
    "crosswalk.csv": (
        "from,to,to_name\n10,1,a\n20,2,b\n30,2,b\n",
        lambda path: landloom.translate("map.tif", crosswalk=path, output="a.tif", overwrite=True),
    ),
    "labels.csv": (
        "x,y,class\n500015.5,4999905,10\n500305,4999805,20\n",
        lambda path: landloom.assess("map.tif", Labels(path, crs=32633)),
    ),
    "series.csv": (
        "sample_id,date,label,ndvi\n"
        + "".join(f"{n},2024-0{m}-01,c{n},0.{m}\n" for n in (1, 2) for m in (1, 2, 3, 4)),
        lambda path: landloom.info(Series(path)),
    ),
    "ontology.csv": ("class,parent,osm_key,osm_value\nPet,Shop,shop,pet\nShop,,shop,\n", read_ontology),
    "ontology.ttl": (
        (
            "<urn:a#Pet> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <urn:a#Shop> ; <urn:m#sourceKey>"
            ' "shop" .'
        ),
        read_ontology,
    ),
    "a.osm": (
        (
            '<osm version="0.6"><node id="1" lon="1" lat="1"><tag k="shop" v="pet"/></node><node id="2"'
            ' lon="1.01" lat="1"/><way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway"'
            ' v="path"/></way></osm>'
        ),
        lambda path: landloom.info(Osm(path)),
    ),
    "item.json": (json.dumps(ITEM), lambda path: landloom.info(Image(path))),
    "copy.tif": (None, landloom.info),
    "labels.geojson": (
        labelled_points(truth(), 6).to_crs(4326).to_json(),
        lambda path: landloom.assess("map.tif", path),
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_readers(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raster, (text, reader), random = (
        write(tmp_path / "map.tif", truth(), compress="deflate"),
        READERS[name],
        np.random.default_rng(0),
    )
    Path(name).write_bytes(content := text.encode() if text else raster.read_bytes())
    assert reader(name)
    for turn in range(ROUNDS):
        is_json = name.endswith("json") and turn % 2
        Path(name).write_bytes(
            json.dumps(with_an_odd_value(json.loads(content), random)).encode()
            if is_json
            else damaged(content, random)
        )
        with contextlib.suppress(InputError):
            reader(name)
