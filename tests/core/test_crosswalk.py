import csv
from itertools import permutations

import pytest

from landloom import InputError
from landloom.core.builtin import NAMES, builtin
from landloom.core.crosswalk import derive, similarity
from landloom.core.hierarchy import parents
from landloom.core.legend import LandClass, Legend
from landloom.sources.classes.legends import read_legend


def table(source, target):
    return {row["from_code"]: row["to_code"] for row in derive(builtin(source), builtin(target)).rows()}


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("corine", "corine"),
        ("corine-index", "corine_raster_values"),
        ("worldcover", "esa_worldcover"),
        *(
            (name, name)
            for name in ("oso23", "mos11", "nlcd", "esa_cci", "modis_igbp", "dynamic_world", "cgls_lc100")
        ),
    ],
)
def test_built_in_legends_are_the_published_ones(data, name, file):
    with (data / "legends" / f"{file}.csv").open(encoding="utf-8") as published:
        rows = [(int(row["code"]), row["name"], row["color"]) for row in csv.DictReader(published)]
    assert [(entry.code, entry.name, entry.color) for entry in builtin(name)] == rows


def test_every_class_goes_somewhere_and_water_and_forest_stay_what_they_are():
    for source, target in permutations(NAMES[1:], 2):
        found = derive(builtin(source), builtin(target))
        assert (found.positions >= 0).all(), (source, target)
        for entry, position in zip(found.source, found.positions, strict=True):
            cover = entry.attributes.split()[0]
            if cover in ("water", "trees", "built", "crops") and len(entry.attributes.split()) < 5:
                assert cover in found.target[position].attributes or "open" in entry.attributes, (
                    source,
                    target,
                    entry,
                )


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        (
            "corine",
            "worldcover",
            {111: 50, 211: 40, 231: 30, 312: 10, 322: 20, 332: 60, 335: 70, 411: 90, 523: 80},
        ),
        ("worldcover", "corine", {10: 313, 30: 321, 40: 211, 50: 112, 60: 332, 70: 335, 80: 512, 90: 411}),
        (
            "corine",
            "oso",
            {111: 1, 112: 2, 121: 3, 122: 4, 211: 6, 213: 11, 221: 15, 311: 16, 312: 17, 331: 21},
        ),
        ("corine", "nlcd", {141: 21, 231: 81, 311: 41, 312: 42, 313: 43, 335: 12, 512: 11}),
        ("nlcd", "dynamic-world", {11: 0, 12: 8, 23: 6, 42: 1, 82: 4, 95: 3}),
        ("modis", "corine", {1: 312, 4: 311, 5: 313, 12: 211, 14: 243, 17: 512}),
        ("worldcover", "modis", {10: 5, 20: 6, 30: 10, 40: 12, 50: 13}),
        ("worldcover", "nlcd", {10: 43, 30: 71, 50: 23}),
        ("corine", "cgls", {311: 114, 312: 111, 313: 115, 512: 80, 523: 200}),
    ],
)
def test_links_that_any_analyst_would_make(source, target, expected):
    assert expected.items() <= table(source, target).items()


def test_corines_levels_follow_its_codes():
    assert all(new == old // 10 for old, new in table("corine", "corine-level2").items())
    assert all(new == old // 100 for old, new in table("corine", "corine-level1").items())
    assert table("corine-index", "corine")[25] == 313


def test_tversky_by_hand():
    first, second = LandClass(1, attributes="a b c"), LandClass(2, attributes="b c d e")
    assert similarity(first, second) == pytest.approx(2 / (2 + 0.4 * 1 + 0.6 * 2))


def test_corine_picks_the_one_coding_that_fits():
    assert builtin("corine", [112, 523])[0].code == 111
    assert builtin("corine", [2, 12, 25])[24].name == "Mixed forest"
    assert len(builtin("corine", [11, 52])) == 15
    with pytest.raises(InputError, match=r"corine-index.*corine-level2"):
        builtin("corine", [11, 12, 24, 31, 42], "malta.tif")


def test_parents_as_groups_as_classes_and_as_codes_that_collide(data):
    upper, positions = parents(builtin("nlcd"), "")
    assert [upper[k].name for k in positions[:3]] == ["Water", "Water", "Developed"]
    upper, positions = parents(builtin("esa-cci"), "")
    assert [upper[k].code for k in positions[:4]] == [10, 10, 10, 20]
    # Here 11 is a parent, and also the code of sport and leisure.
    upper, positions = parents(read_legend(data / "legends" / "corine_raster_values.csv"), "")
    assert (upper[positions[0]].code, upper[positions[0]].name) == (11, "Urban fabric")
    with pytest.raises(InputError, match="no level above"):
        parents(Legend.of([LandClass(1, "a")]), "it")
