"""Every verb and source, on a small and a larger input: as a whole command, and in a running Python."""

import contextlib
import io

from common import DATA, GEWATA, SCRATCH, best_seconds, command, main, row

from landloom.cli.main import run

CHIAPAS = DATA / "imagery" / "chiapas-landsat7-two-dates"
CUBES, OSM, MAPS = DATA / "timeseries", DATA / "osm", DATA / "maps"
MODEL, MAP, OTHER = SCRATCH / "wide.loom", SCRATCH / "wide.tif", SCRATCH / "wide_other.tif"
SWISS = MAPS / "western_switzerland"


def timed(*arguments):
    whole, _ = command(*arguments)
    with contextlib.redirect_stdout(io.StringIO()):
        warm = best_seconds(lambda: run([*map(str, arguments), "--quiet", "--overwrite"]), 1 + (whole < 4))
    return f"{whole:.1f} / {warm:.1f}"


def sources():
    cube, malta = CUBES / "slovenia-s2-cube", OSM / "malta"
    jobs = {
        "Image, 62,500 cells": (
            "--image",
            CHIAPAS / "LE70220491999322EDC01_stack.tif",
            "--labels",
            CHIAPAS / "training_data.shp",
            "--field",
            "id",
        ),
        "Image, 1.8 million": (
            "--image",
            GEWATA / "gewata_2001_B*.tif",
            "--labels",
            GEWATA / "lulc_2011.tif",
            "--set",
            "samples=50000",
        ),
        "Cube, 68 dates": (
            "--series",
            cube / "cube",
            "--dates",
            "2017",
            "--labels",
            cube / "lulc_polygons.gpkg",
            "--field",
            "LULC_ID",
            "--ignore",
            "0",
        ),
        "OpenStreetMap, Lauf": (
            "--osm",
            next((OSM / "lauf").glob("*.pbf")),
            "--labels",
            OSM / "lauf" / "clc2018.tif",
        ),
        "OpenStreetMap, Malta": (
            "--osm",
            next(malta.glob("*.pbf")),
            "--labels",
            malta / "clc2018_level2_land.tif",
        ),
        "Map, Lausanne": (
            "--map",
            SWISS / "arealstatistik17_2009.tif",
            "--labels",
            SWISS / "corine_2006_lausanne.tif",
        ),
    }
    row("Seconds: command / warm", "train", "predict", "features")
    for name, given in jobs.items():
        evidence = given[: given.index("--labels")]
        row(
            name,
            timed("train", *given, "-o", MODEL),
            timed("predict", MODEL, "-o", MAP),
            timed("features", *evidence, "-o", OTHER),
        )


def maps():
    row("Seconds: command / warm", "info", "translate", "sample", "assess", "change")
    for name, first, second in (
        ("Lausanne, 142,000 cells", SWISS / "corine_2006_lausanne.tif", SWISS / "corine_2012_lausanne.tif"),
        ("Bavaria, 13 million", MAPS / "bavaria" / "corine_2006.tif", MAPS / "bavaria" / "corine_2012.tif"),
    ):
        row(
            name,
            timed("info", first),
            timed("translate", first, "--from", "corine-index", "--to", "worldcover", "-o", MAP),
            timed("sample", first, "-o", SCRATCH / "wide.gpkg"),
            timed("assess", first, "--reference", second),
            timed("change", first, second, "-o", MAP),
        )


if __name__ == "__main__":
    main([sources, maps])
