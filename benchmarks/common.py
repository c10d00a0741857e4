"""What the benchmarks share: the data, timing, and the table that they print."""

import logging
import os
import subprocess
import sys
import time
from pathlib import Path

import geopandas
import numpy as np
import rasterio

DATA = Path(os.environ.get("LANDLOOM_DATA", Path(__file__).parents[2] / "shared" / "data"))
GEWATA = DATA / "imagery" / "gewata-landsat7"
GEWATA_BANDS = ("B1", "B2", "B3", "B4", "B5", "B7")
SCRATCH = Path(__file__).parent / "scratch"


def main(parts):
    """Run the parts named on the command line, or all."""
    if not DATA.is_dir():
        sys.exit(f"Skipped: no data at {DATA}. Set LANDLOOM_DATA.")
    SCRATCH.mkdir(exist_ok=True)
    logging.getLogger("landloom").setLevel(logging.ERROR)
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - by_name.keys():
        sys.exit(f"No part called {', '.join(unknown)}. Choose from {', '.join(by_name)}.")
    for name in sys.argv[1:] or by_name:
        print(f"\n## {name}", flush=True)
        by_name[name]()


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def scores(accuracy):
    return f"{100 * accuracy.overall_accuracy:.1f} / {100 * accuracy.macro_f1:.1f}"


def mirrored(source, side):
    """A raster, mirrored out to a square."""
    path = SCRATCH / f"{source.stem}_{side}.tif"
    if not path.exists():
        with rasterio.open(source) as file:
            profile, values = file.profile | {"height": side, "width": side}, file.read()
        with rasterio.open(
            path, "w", **profile | {"tiled": True, "blockxsize": 256, "blockysize": 256}
        ) as file:
            file.write(np.pad(values, ((0, 0), (0, side), (0, side)), "symmetric")[:, :side, :side])
    return path


def best_seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(*arguments):
    """Seconds and peak megabytes of a whole `landloom` command."""
    # A child's peak memory starts at its parent's, so a small process stands between.
    launcher = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    line = [sys.executable, "-c", launcher, sys.executable, "-m", "landloom", *map(str, arguments)]
    if "--help" not in arguments:
        line += ["--quiet", "--overwrite"]
    return tuple(map(float, subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.split()))


def read(path):
    with rasterio.open(path) as file:
        return file.read(1, masked=True)


def gewata_bands():
    return np.stack([read(GEWATA / f"gewata_2001_{band}.tif").data for band in GEWATA_BANDS])


def gewata_scene(side=None):
    """Gewata's bands in one file, mirrored out to a square of that side."""
    path = SCRATCH / f"gewata_{side or 'whole'}.tif"
    if not path.exists():
        bands = gewata_bands()
        height, width = (side, side) if side else bands.shape[1:]
        with rasterio.open(GEWATA / "gewata_2001_B1.tif") as first:
            profile = first.profile | {"height": height, "width": width, "count": 6, "interleave": "band"}
        with rasterio.open(path, "w", **profile) as file:
            for number, band in enumerate(bands, 1):
                file.write(np.pad(band, ((0, height), (0, width)), "symmetric")[:height, :width], number)
            file.descriptions = GEWATA_BANDS
    return path


def points(reference, rows, cols):
    """Those cells of a class raster as labelled points."""
    with rasterio.open(reference) as file:
        x, y = file.transform @ (cols + 0.5, rows + 0.5)
        codes = file.read(1)[rows, cols].astype(int)
        return geopandas.GeoDataFrame({"code": codes}, geometry=geopandas.points_from_xy(x, y), crs=file.crs)


def gewata_training_cells(count=20_000):
    """Random labelled cells of the training area."""
    from rasterio.features import geometry_mask

    with rasterio.open(GEWATA / "lulc_2011.tif") as file:
        area = geopandas.read_file(GEWATA / "train_area.gpkg").geometry
        rows, cols = np.nonzero((file.read(1) > 0) & ~geometry_mask(area, file.shape, file.transform))
    chosen = np.random.default_rng(0).choice(len(rows), count, replace=False)
    return rows[chosen], cols[chosen]
