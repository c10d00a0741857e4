"""Time series: accuracy on fixed splits, the paper's comparison, speed beside aeon, and a cube of its size.

For aeon, set AEON_PYTHON to an interpreter that has it.
"""

import logging
import os
import subprocess
import time
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from common import DATA, SCRATCH, best_seconds, command, main, row
from threadpoolctl import threadpool_limits

import landloom

FOLDER = DATA / "timeseries"
SETS = {
    "mato-grosso-modis": "parquet",
    "mato-grosso-crops-modis": "parquet",
    "tiselac": "csv.gz",
    "ucr-crop": "csv.gz",
}
BANDS = ["NDVI", "EVI", "BLUE", "RED", "NIR", "MIR"]
PAPER = {"forest": {"features": "bands"}, "muse": {}, "stack": {"features": "bands"}}


def assessed(name, train=None, **options):
    given, test = (FOLDER / name / f"{part}.{SETS[name]}" for part in ("train", "test"))
    model = landloom.train(given if train is None else train, validation="none", **options).model
    landloom.predict(model, test, output=SCRATCH / "predicted.csv", overwrite=True)
    return landloom.assess(SCRATCH / "predicted.csv", test)


def percent(share, digits=1):
    return "–" if share is None else f"{100 * share:.{digits}f}"


def accuracy():
    """Weighted F1 on the test part, with no coordinates as features."""
    methods = {**PAPER, "auto": {}}
    row("set", *methods)
    for name in SETS:
        row(
            name,
            *(
                percent(assessed(name, method=method, **options).weighted_f1, 2)
                for method, options in methods.items()
            ),
        )


def paper():
    """Its Table 2 and Figure 3, on the part of TiSeLaC that is available. Its forest has the coordinates."""
    methods = {
        "forest": {"method": "forest", "features": "bands,position"},
        "muse, recipe=paper": {"method": "muse", "settings": {"recipe": "paper"}},
        "muse": {"method": "muse"},
        "stack": {"method": "stack", "features": "bands,position"},
    }
    table = pd.read_csv(FOLDER / "tiselac" / "train.csv.gz").sample(frac=1, random_state=0)
    results = [assessed("tiselac", table, **options) for options in methods.values()]
    row("F1", *methods)
    for classes in zip(*(result.classes for result in results), strict=True):
        row(classes[0].name, *(percent(entry.f1) for entry in classes))
    row("mean", *(percent(result.macro_f1) for result in results))
    for share in (0.1, 0.25, 0.5):
        part = table.head(round(share * len(table)))
        row(
            f"weighted, {len(part):,} samples",
            *(percent(assessed("tiselac", part, **options).weighted_f1) for options in methods.values()),
        )
    row(f"weighted, {len(table):,} samples", *(percent(result.weighted_f1) for result in results))


def load(name):
    table = pd.read_parquet(FOLDER / name / "train.parquet").sort_values(["sample_id", "date"])
    return (
        table,
        table[BANDS].to_numpy(np.float32).reshape(-1, 23, 6).transpose(0, 2, 1),
        table["label"].to_numpy(str)[::23],
    )


def write_cube(folder, table, bands, height, width):
    """Fields of 8 x 8 cells, each a sample of the table with noise, in a file for each band and date."""
    if folder.exists():
        return folder
    folder.mkdir()
    random = np.random.default_rng(0)
    fields = (
        random.integers(len(table) // 23, size=(height // 8 + 1, width // 8 + 1))
        .repeat(8, 0)
        .repeat(8, 1)[:height, :width]
    )
    placement = {
        "crs": "EPSG:32721",
        "transform": Affine(30, 0, 6e5, 0, -30, 8.6e6),
        "compress": "deflate",
        "zlevel": 1,
    }
    for step, date in enumerate(table["date"][:23]):
        for band in bands:
            values = (table[band].to_numpy(np.float32)[step::23] * 1e4).astype(np.int16)[
                fields
            ] + random.integers(-50, 50, fields.shape, np.int16)
            with rasterio.open(
                folder / f"cube_{date}_{band}.tif", "w", "GTiff", width, height, 1, dtype="int16", **placement
            ) as file:
                file.write(values, 1)
                file.scales = [1e-4]
    return folder


def speed():
    """On one core."""
    row("set", "work", "aeon", "landloom", "ratio")
    for name in list(SETS)[:2]:
        table, series, labels = load(name)
        np.savez(SCRATCH / "series.npz", series=series, labels=labels)
        peer_fit = peer_predict = np.nan
        if python := os.environ.get("AEON_PYTHON"):
            line = [python, Path(__file__).with_name("aeon_peer.py"), SCRATCH / "series.npz"]
            one_core = os.environ | {
                "NUMBA_NUM_THREADS": "1",
                "OPENBLAS_NUM_THREADS": "1",
                "OMP_NUM_THREADS": "1",
            }
            peer_fit, peer_predict = map(
                float, subprocess.run(line, env=one_core, check=True, capture_output=True).stdout.split()
            )
        muse, many = landloom.MuseClassifier(n_jobs=1), np.tile(series, (20_000 // len(series), 1, 1))
        with threadpool_limits(1):
            fit = best_seconds(lambda: muse.fit(series, labels), 2)  # noqa: B023
            predict = best_seconds(lambda: muse.predict(many)) / len(many)  # noqa: B023
        row(
            name, f"fit {len(series):,} series", f"{peer_fit:.1f} s", f"{fit:.2f} s", f"{peer_fit / fit:.0f}x"
        )
        cube = write_cube(SCRATCH / f"cube_{name}", table, BANDS, 700, 700)
        command(
            "train",
            "--series",
            FOLDER / name / "train.parquet",
            "--method",
            "muse",
            "--validation",
            "none",
            "-o",
            SCRATCH / "muse.loom",
        )
        whole = (
            min(
                command(
                    "predict",
                    SCRATCH / "muse.loom",
                    "--series",
                    cube,
                    "--workers",
                    1,
                    "-o",
                    SCRATCH / "map.tif",
                )[0]
                for _ in range(2)
            )
            / 700**2
        )
        for work, seconds in (("predict", predict), ("whole command, 700 x 700 cube", whole)):
            row(
                name,
                work,
                f"{peer_predict * 1e6:,.0f} µs",
                f"{seconds * 1e6:.1f} µs",
                f"{peer_predict / seconds:.0f}x",
            )


def island():
    """The paper's 2866 x 2633 cells, 23 dates and 10 bands, four of them mixtures of the six real ones."""
    table = load("mato-grosso-modis")[0]
    mixed = {
        f"MIX{letter}": (table[BANDS[n + 1]] + table[BANDS[n + 2]]) / 2 for n, letter in enumerate("ABCD")
    }
    table = table.assign(**mixed)
    cube = write_cube(SCRATCH / "island", table, [*BANDS, *mixed], 2633, 2866)
    for method in ("muse", "auto"):
        start = time.perf_counter()
        landloom.train(
            table, method=method, validation="none", output=SCRATCH / "island.loom", overwrite=True
        )
        trained = time.perf_counter() - start
        seconds, megabytes = command(
            "predict", SCRATCH / "island.loom", "--series", cube, "-o", SCRATCH / "island.tif"
        )
        row(method, f"train {trained:.1f} s", f"map {seconds:.0f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    logging.getLogger("landloom").setLevel(logging.ERROR)
    main([accuracy, paper, speed, island])
