"""Time and memory from 12 to 120 million cells, use of a second core, and small jobs."""

import os
import tempfile

from common import DATA, GEWATA, SCRATCH, command, gewata_scene, gewata_training_cells, main, points, row

MODEL = SCRATCH / "scale.loom"
SIDES = (3472, 10_980)
"""The second is a Sentinel-2 tile's."""


def train():
    points(GEWATA / "lulc_2011.tif", *gewata_training_cells()).to_file(SCRATCH / "cells.gpkg")
    command(
        "train",
        "--image",
        gewata_scene(),
        "--labels",
        SCRATCH / "cells.gpkg",
        "--validation",
        "none",
        "-o",
        MODEL,
    )


def sizes():
    train()
    mapped, sieved = SCRATCH / "big.tif", SCRATCH / "sieved.tif"
    found = {}
    (SCRATCH / "merge.csv").write_text("from,to\n1,1\n2,2\n3,1\n4,2\n5,2\n6,3\n")
    for side in SIDES:
        image = "--image", gewata_scene(side)
        jobs = {
            "predict": ("predict", MODEL, *image, "-o", mapped),
            "predict --min-area 5ha": ("predict", MODEL, *image, "--min-area", "5ha", "-o", sieved),
            "train on a label for every cell": (
                "train",
                *image,
                "--labels",
                mapped,
                "--validation",
                "none",
                "-o",
                SCRATCH / "dense.loom",
            ),
            "info": ("info", mapped),
            "sample": ("sample", mapped, "-o", SCRATCH / "points.gpkg"),
            "assess against a map": ("assess", mapped, "--reference", sieved),
            "change": ("change", mapped, sieved, "-o", SCRATCH / "change.tif"),
            "translate": (
                "translate",
                mapped,
                "--crosswalk",
                SCRATCH / "merge.csv",
                "-o",
                SCRATCH / "merged.tif",
            ),
            "features, NDVI": ("features", *image, "--features", "ndvi", "-o", SCRATCH / "ndvi.tif"),
            "train a translator": (
                "train",
                "--map",
                f"a={mapped}",
                "--map",
                f"b={sieved}",
                "--method",
                "statistical",
                "-o",
                SCRATCH / "ab.loom",
            ),
            "predict with it": ("predict", SCRATCH / "ab.loom", "--to", "b", "-o", SCRATCH / "merged.tif"),
        }
        for name, arguments in jobs.items():
            found.setdefault(name, []).append("{:.1f} s, {:.0f} MB".format(*command(*arguments)))
    row("command", *(f"{side**2 / 1e6:.0f} Mpx" for side in SIDES))
    for name, cells in found.items():
        row(name, *cells)


def workers():
    from distributed import LocalCluster

    train()
    arguments = "predict", MODEL, "--image", gewata_scene(6000), "-o", SCRATCH / "map.tif", "--workers"
    one, two = (min(command(*arguments, count)[0] for _ in range(2)) for count in (1, 2))
    row("two workers against one, 36 Mpx", f"{one / two:.2f}x")
    with LocalCluster(n_workers=1, threads_per_worker=1, dashboard_address=None) as cluster:
        times = []
        for count in (1, 2):
            cluster.scale(count)
            cluster.wait_for_workers(count)
            times.append(
                min(command(*arguments[:-1], "--scheduler", cluster.scheduler_address)[0] for _ in range(2))
            )
    row("the same on Dask", f"{times[0] / times[1]:.2f}x", f"{times[1]:.1f} s against {two:.1f} s on threads")


def small_jobs():
    folder = DATA / "imagery" / "chiapas-landsat7-two-dates"
    sources = (
        "--image",
        folder / "LE70220491999322EDC01_stack.tif",
        "--labels",
        folder / "training_data.shp",
        "--field",
        "id",
    )
    jobs = {
        "--help": ("--help",),
        "train on Chiapas, validation included": ("train", *sources, "-o", SCRATCH / "small.loom"),
        "predict on Chiapas": ("predict", SCRATCH / "small.loom", "-o", SCRATCH / "small.tif"),
    }
    for name, arguments in jobs.items():
        row(name, f"{min(command(*arguments)[0] for _ in range(3)):.2f} s")
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        row("the first demo, compilation included", f"{command('demo', SCRATCH / 'demo')[0]:.0f} s")
        del os.environ["NUMBA_CACHE_DIR"]


if __name__ == "__main__":
    main([sizes, workers, small_jobs])
