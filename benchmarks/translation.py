"""Translation: Baudoux et al.'s Table 3, their extension experiment and ablations, and speed.

LANDLOOM_LIMIT is mlct's time limit in `table`, and LANDLOOM_BUDGET the networks' in the other parts.
"""

import os
import time
from itertools import permutations

import geopandas
import numpy as np
import rasterio
import shapely
from common import DATA, SCRATCH, command, main, mirrored, row, scores

import landloom
from landloom import Labels, Map

SWISS = DATA / "maps" / "western_switzerland"
TRAIN, TEST = SWISS / "train_area.gpkg", SWISS / "test_area.gpkg"
LIMIT, BUDGET = os.environ.get("LANDLOOM_LIMIT", "5m"), os.environ.get("LANDLOOM_BUDGET", "30s")
METHODS = os.environ.get("LANDLOOM_METHODS", "table,statistical,mono,mlct,auto").split(",")
MAPS = {
    "A": Map(SWISS / "arealstatistik17_1997.tif", "A", "arealstatistik"),
    "C": Map(SWISS / "corine_2000_bern_valais.tif", "C", "corine-index"),
    "M": Map(SWISS / "modis_igbp_2012.tif", "M", "modis-igbp"),
}
PAIRS = list(permutations(MAPS, 2))
OUT = SCRATCH / "translated.tif"


def trained(method, names="ACM", area=TRAIN, limit=BUDGET, maps=MAPS, **settings):
    limited = {"time_limit": limit} if method in ("mono", "mlct") else {}
    chosen = [maps[name] for name in names]
    return landloom.train(
        chosen, method=method, area=area, settings=settings, validation="none", **limited
    ).model


def scored(model, source, target, area=TEST, reference=None):
    options = {"output": OUT, "like": MAPS[target].path, "area": area, "overwrite": True}
    if model is None:
        landloom.translate(MAPS[source], to=MAPS[target].legend, **options)
    else:
        landloom.predict(model, MAPS[source], to=target, **options)
    truth = MAPS[target].path if reference is None else reference
    return landloom.assess(OUT, Labels(truth, legend=MAPS[target].legend), area=area)


def report(name, found, *more):
    means = np.mean([(one.overall_accuracy, one.macro_f1) for one in found], axis=0)
    row(name, *map(scores, found), f"{100 * means[0]:.1f} / {100 * means[1]:.1f}", *more)


def pooled_f1(found):
    """By class, from the confusion matrices of all of a target's sources."""
    tallies = {}
    for one in found:
        matrix = np.array(one.confusion)
        for entry, right, total in zip(
            one.classes, np.diag(matrix), matrix.sum(0) + matrix.sum(1), strict=True
        ):
            tallies[entry.name] = tallies.get(entry.name, 0) + np.array([2 * right, total, entry.samples])
    return {name: right / total for name, (right, total, samples) in tallies.items() if samples}


def table():
    row("Method", *(f"{a}→{b}" for a, b in PAIRS), "Mean", "Training")
    results = {}
    for method in METHODS:
        start = time.perf_counter()
        model = None if method == "table" else trained(method, limit=LIMIT if method == "mlct" else "2m")
        seconds = time.perf_counter() - start
        results[method] = {pair: scored(model, *pair) for pair in PAIRS}
        report(method, list(results[method].values()), f"{seconds:.0f} s")
    for target in MAPS:
        row(f"F1 of {target}", *results)
        pooled = [
            pooled_f1([one for (_, to), one in found.items() if to == target]) for found in results.values()
        ]
        for name in pooled[0]:
            row(name, *(f"{100 * own.get(name, 0):.0f}" for own in pooled))


def halves():
    """The overlap of all three maps, split at its middle."""
    blocks = geopandas.read_file(TRAIN)
    west, south, east, north = blocks.total_bounds
    boxes = shapely.box(west, south, 2_615_000, north), shapely.box(2_615_000, south, east, north)
    return [geopandas.GeoSeries([box], crs=blocks.crs) for box in boxes]


def position():
    """On the block split, and from the west to the east."""
    west, east = halves()
    for method in (method for method in METHODS if method in ("auto", "mlct")):
        for split, train, test in (("blocks", TRAIN, TEST), ("west to east", west, east)):
            for on in (True, False):
                small = {"samples": 30_000} if method == "auto" else {}
                model = trained(method, area=train, position=on, **small)
                report(f"{method}, {split}, position={on}", [scored(model, *pair, test) for pair in PAIRS])


def recipes():
    for recipe in ("paper", "default"):
        model = trained("mlct", recipe=recipe)
        report(f"mlct, recipe={recipe}", [scored(model, *pair) for pair in PAIRS])


def number_of_maps():
    for names in ("AC", "ACM"):
        model = trained("mlct", names)
        report(f"mlct on {names}", [scored(model, *pair) for pair in ("AC", "CA")])


def extension():
    """Arealstatistik is cut to the west, and made for the east: scored on 2,401 random cells there."""
    west, east = halves()
    landloom.translate(MAPS["A"], to="arealstatistik", area=west, output=SCRATCH / "west.tif", overwrite=True)
    maps = {**MAPS, "A": Map(SCRATCH / "west.tif", "A")}
    landloom.translate(
        MAPS["C"], to="corine-index", like=MAPS["A"].path, area=east, output=OUT, overwrite=True
    )
    with rasterio.open(MAPS["A"].path) as truth, rasterio.open(OUT) as ground:
        codes = truth.read(1)
        cells = np.argwhere((codes > 0) & (ground.read_masks(1) > 0))
        rows, cols = np.random.default_rng(0).permutation(cells)[:2401].T
        places = geopandas.points_from_xy(*truth.xy(rows, cols))
        points = geopandas.GeoDataFrame(
            {"code": codes[rows, cols].astype(int)}, geometry=places, crs=truth.crs
        )
    for method in METHODS:
        small = {"samples": 30_000} if method == "auto" else {}
        model = None if method == "table" else trained(method, area=None, maps=maps, **small)
        report(method, [scored(model, source, "A", east, points) for source in "CM"])


def ten_to_one():
    """CORINE, and a 1 km map that is derived from Arealstatistik by majority."""
    landloom.translate(MAPS["A"], resolution=1000, output=SCRATCH / "km.tif", overwrite=True)
    MAPS["K"] = Map(SCRATCH / "km.tif", "K", "arealstatistik")
    for method in (method for method in METHODS if method not in ("table", "mono")):
        model = trained(method, "CK")
        report(method, [scored(model, *pair) for pair in ("CK", "KC")])


def speed():
    bavaria = DATA / "maps" / "bavaria" / "corine_2018.tif"
    best = min(
        command("translate", bavaria, "--from", "corine", "--to", "worldcover", "-o", OUT) for _ in range(3)
    )
    row("translate Bavaria", f"{best[0]:.2f} s", f"{best[1]:.0f} MB")
    for method in ("auto", "mlct"):
        small = {"samples": 30_000} if method == "auto" else {}
        trained(method, "AC", limit="15s", **small).save(SCRATCH / "ac.loom", overwrite=True)
        for side in (1_100, 3_500):
            source = mirrored(MAPS["A"].path, side)
            seconds, megabytes = command(
                "predict", SCRATCH / "ac.loom", "--map", f"A={source}", "--to", "C", "-o", OUT
            )
            row(method, f"{side**2 / 1e6:.0f} million cells", f"{seconds:.0f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    main([table, position, recipes, number_of_maps, extension, ten_to_one, speed])
