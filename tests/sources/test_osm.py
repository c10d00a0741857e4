import gzip

import numpy as np
import osmium
import pandas as pd
import pytest
from helpers import box, frame

from landloom import InputError, Osm
from landloom.sources.osm.ontologies import read_ontology

STEP = 0.001
SQUARE_M2 = (111_195 * STEP) ** 2


def xml(ways_first=False, sign=1):
    """On the equator. Node 99 and way 99 lie beyond the extract."""
    places = {1: (0, 0), 2: (4, 0), 3: (4, 4), 4: (0, 4), 5: (1, 1), 6: (2, 1), 7: (2, 2), 8: (1, 2)}
    nodes = "".join(
        f'<node id="{sign * n}" lon="{x * STEP}" lat="{y * STEP}"/>' for n, (x, y) in places.items()
    )
    nodes += f'<node id="{sign * 9}" lon="0.003" lat="0.003"><tag k="shop" v="Bakery;unheard_of"/></node>'

    def tagged(tags):
        return "".join(f'<tag k="{key}" v="{value}"/>' for key, value in tags.items())

    def way(number, refs, **tags):
        return (
            f'<way id="{number}">'
            + "".join(f'<nd ref="{sign * ref}"/>' for ref in refs)
            + tagged(tags)
            + "</way>"
        )

    def relation(number, members, **tags):
        listed = "".join(f'<member type="way" ref="{ref}" role="{role}"/>' for ref, role in members.items())
        return f'<relation id="{number}">{listed}{tagged({"type": "multipolygon", **tags})}</relation>'

    ways = way(1, [1, 2, 3]) + way(2, [1, 4, 3]) + way(3, [5, 6, 7, 8, 5], building="no", highway="track")
    ways += way(4, [5, 6, 99, 7, 8, 5], landuse="quarry") + way(5, [1, 99], highway="motorway")
    relations = relation(1, {1: "outer", 2: "outer", 3: "inner"}, landuse="forest")
    relations += relation(2, {1: "outer", 99: "outer"}, natural="scrub")
    body = ways + relations + nodes if ways_first else nodes + ways + relations
    return (
        '<?xml version="1.0"?><osm version="0.6"><bounds minlon="0" minlat="0" maxlon="0.05"'
        f' maxlat="0.01"/>{body}</osm>'
    )


@pytest.mark.parametrize(
    "form", ["plain.osm", "overpass.osm", "unsaved.osm", "packed.OSM.gz", "binary.osm.pbf"]
)
def test_nodes_ways_and_relations_whole_and_cut(tmp_path, form):
    text, path = xml(form == "overpass.osm", -1 if form == "unsaved.osm" else 1).encode(), tmp_path / form
    if form.endswith("pbf"):
        with osmium.SimpleWriter(path) as writer:
            osmium.apply(osmium.io.Reader(osmium.io.FileBuffer(text, "osm")), writer)
    else:
        path.write_bytes(gzip.compress(text) if form.endswith("gz") else text)
    found = {entry.name: entry for entry in Osm(path).open().classes}
    areas = [found[name].area_m2 / SQUARE_M2 for name in ("forest", "quarry", "scrub", "track")]
    np.testing.assert_allclose(areas, [15, 1, 8, 0], atol=0.01)
    assert found["track"].length_m == pytest.approx(4 * 111.195, abs=1)
    assert found["food shop"].count == found["shop"].count == 1 and found["vegetation"].count == 2
    assert not {"building", "motorway"} & found.keys()


def test_ground_is_the_headers_box_near_objects_unless_an_area_says_more(tmp_path):
    (tmp_path / "a.osm").write_text(xml())
    near, whole = (Osm(tmp_path / "a.osm").open(everywhere=everywhere) for everywhere in (False, True))
    hectares = [np.nansum(source.read(whole.grid, whole.grid.window.padded(5))) for source in (near, whole)]
    assert hectares[1] == pytest.approx(5566 * 1106 / 1e4, rel=0.03) and 140 < hectares[0] < 180


@pytest.mark.parametrize(
    "columns",
    [
        {"LANDUSE": ["forest", None], "Shop": [None, "bakery"]},
        {"other_tags": ['"name"=>"a \\"b\\"","landuse"=>"forest"', '"shop"=>"bakery"']},
        {"tags": ['{"landuse": "forest"}', '{"shop": "bakery"}']},
        {"fclass": ["forest", "bakery"]},
    ],
)
def test_vector_files_in_layers(tmp_path, columns):
    objects = frame([box(0, 0, 10, 10), box(3, 3, 4, 4).centroid], **columns)
    for number in (0, 1):
        objects.iloc[[number]].to_file(tmp_path / "a.gpkg", layer=f"layer{number}")
    for source in (objects, tmp_path / "a.gpkg"):
        found = {entry.name: entry for entry in Osm(source).open().classes}
        assert found["forest"].area_m2 == pytest.approx(1e4, rel=0.01) and found["food shop"].count == 1


def test_linkedgeodata_as_rdf_and_as_a_table(data):
    folder = data / "osm" / "ontology"
    sizes = [len(read_ontology(folder / "lgd_classes.csv", level)) for level in range(4)]
    assert sizes == [49, 834, 1152, 1200]
    table, graph = (
        {c.tags for c in read_ontology(folder / name)} for name in ("lgd_classes.csv", "lgdo_2014-07-26.n3")
    )
    assert table == graph


def test_owl(tmp_path):
    (tmp_path / "a.owl").write_text(
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:m="urn:meta#"'
        ' xmlns:rdfs="http://www.w3.org/2000/01/rdf-schema#"><rdf:Description'
        ' rdf:about="urn:x#Pet"><rdfs:subClassOf'
        ' rdf:resource="urn:x#Shop"/><m:sourceTag>shop=pet</m:sourceTag></rdf:Description></rdf:RDF>'
    )
    assert [(c.name, c.tags) for c in read_ontology(tmp_path / "a.owl")] == [
        ("Pet", ("shop=pet",)),
        ("Shop", ("shop=pet",)),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "b", "k"), ("b", "a", "k")], "each other's ancestors"),
        ([(f"c{n}", f"c{n + 1}", "k") for n in range(5000)], "limit of 32"),
    ],
)
def test_loops_and_endless_depth_are_refused(rows, message):
    with pytest.raises(InputError, match=message):
        read_ontology(pd.DataFrame(rows, columns=["class", "parent", "key"]))


@pytest.mark.parametrize("site", ["garmisch", "lauf", "north_bayreuth"])
def test_real_extracts_cover_their_stated_ground(data, site):
    import geopandas

    source = Osm(next((data / "osm" / site).glob("*.pbf"))).open()
    stated = geopandas.read_file(data / "osm" / site / "coverage.geojson").to_crs(3035).area.sum() / 1e4
    assert 0.9 < np.nansum(source.read(source.grid, source.grid.window)) / stated < 1.35


def test_geofabriks_values_go_by_their_geometry_and_other_columns_by_their_type():
    shapes = [box(0, 0, 1, 1).exterior, box(0, 0, 2, 2), box(0, 0, 3, 3)]
    found = {
        c.name: c.count
        for c in Osm(frame(shapes, fclass=["residential", "residential", "building"])).open().classes
    }
    assert (found["street"], found["residential land"], found["building"]) == (
        1,
        1,
        1,
    ) and "dwelling" not in found
    own = pd.DataFrame({"class": ["one", "built"], "key": ["zone", "building"], "value": ["1", ""]})
    source = Osm(frame(shapes, zone=[1, None, 2], building=[True, False, True]), ontology=own)
    assert [(c.name, c.count) for c in source.open().classes] == [("built", 2), ("one", 1)]
