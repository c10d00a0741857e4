import gzip

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from landloom import InputError
from landloom.mapping.tables import write_table
from landloom.sources.classes.legends import read_legend
from landloom.sources.tables import numbers, read_table

CLEAN = "lon,lat,label\n15.25,45.5,forêt\n15.125,45.75,water\n15.5,45.0,water\n"
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "semicolons and decimal commas": SEMICOLONS.encode("cp1252"),
    "tabs in UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "byte-order mark and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "title": ("Field survey, June\n\n" + CLEAN).encode(),
    "padded title": ("Survey;;\nDate;2024-06-01;\n;;\n" + SEMICOLONS).encode(),
    "sep line": ("sep=;\n" + SEMICOLONS).encode(),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "row numbers": (
        pd.DataFrame([line.split(",") for line in CLEAN.split()[1:]], columns=["lon", "lat", "label"])
        .to_csv()
        .encode()
    ),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    table = read_table(tmp_path / "t.csv")
    assert table["label"].tolist() == ["forêt", "water", "water"]
    assert numbers(table, "lon", "t").tolist() == [15.25, 15.125, 15.5]


def test_xlsx_parquet_and_gzip(tmp_path):
    table = pd.DataFrame({"x": [1.234, 2.0], "label": ["a", "b"]})
    table.to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1, index=False)
    table.to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    for path in tmp_path.iterdir():
        assert numbers(read_table(path), "x", "t").tolist() == [1.234, 2.0]


@pytest.mark.parametrize(
    "cells",
    [["200,000", "3,200,000"], ["200.000", "3.200.000"], ["200 000", "3 200 000"], ["2e5", "3200000.0"]],
)
def test_grouped_thousands(cells):
    assert numbers(pd.DataFrame({"n": cells}), "n", "t", whole=True).tolist() == [200_000, 3_200_000]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [(["1,234", "5,678"], "decimal mark"), (["1.5", "n.d."], "'n.d.'"), (["1.5", "2,5"], "'2,5'")],
)
def test_doubtful_numbers_are_refused_with_their_value(cells, cause):
    with pytest.raises(InputError, match=cause):
        numbers(pd.DataFrame({"n": cells}), "n", "t")


def test_names_that_look_like_formulas_stay_text_and_come_back(tmp_path):
    names = ["=1+1", "+cmd", "-x", "@SUM(A1)", "<script>"]
    write_table([{"code": -n, "name": name} for n, name in enumerate(names)], tmp_path / "t.csv")
    assert pd.read_csv(tmp_path / "t.csv")["name"].tolist() == [
        "'=1+1",
        "'+cmd",
        "'-x",
        "'@SUM(A1)",
        "<script>",
    ]
    assert [entry.name for entry in read_legend(tmp_path / "t.csv")] == names[::-1]


def test_legends_from_a_table_and_from_qgis(tmp_path):
    (tmp_path / "l.csv").write_text("Code;Name;Colour\n0;Water;0,0,255\n7;Forest;green\n")
    (tmp_path / "l.qml").write_text(
        '<qgis><pipe><rasterrenderer><colorPalette><paletteEntry value="7" color="#008000"'
        ' label="Forest"/><paletteEntry value="0" color="#0000FF"'
        ' label="Water"/></colorPalette></rasterrenderer></pipe></qgis>'
    )
    for path in tmp_path.iterdir():
        assert [(c.code, c.name, c.color) for c in read_legend(path)] == [
            (0, "Water", "#0000ff"),
            (7, "Forest", "#008000"),
        ]


@given(st.text('ab1,;."\t\n -', max_size=40))
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzz.csv"
    path.write_text(text)
    try:
        assert len(read_table(path)) > 0
    except InputError as error:
        assert "fuzz.csv" in str(error)


def test_qgis_styles_on_text_columns_and_with_unused_entries(tmp_path):
    categories = (
        '<category value="Water" label="Water" symbol="0"/><category value="" label="other" symbol="1"/>'
    )
    (tmp_path / "text.qml").write_text(
        f"<qgis><renderer-v2><categories>{categories}</categories></renderer-v2></qgis>"
    )
    unused = "".join(f'<paletteEntry value="{n}" color="#000000" label="{n}"/>' for n in range(2, 65_536))
    (tmp_path / "full.qml").write_text(
        f'<qgis><paletteEntry value="1" color="#0000ff" label="Water"/>{unused}</qgis>'
    )
    for path in tmp_path.iterdir():
        assert [entry.name for entry in read_legend(path)] == ["Water"]
