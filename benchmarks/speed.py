"""Speed beside scikit-learn, XGBoost and Orfeo ToolBox (Debian: otb-bin and libotb-apps), on all cores."""

import functools
import shutil
import subprocess

import numpy as np
import xgboost
from common import (
    DATA,
    GEWATA,
    SCRATCH,
    best_seconds,
    command,
    gewata_bands,
    gewata_scene,
    gewata_training_cells,
    main,
    points,
    read,
    row,
)
from sklearn.ensemble import RandomForestClassifier

import landloom
from landloom.assessment.folds import matched_folds
from landloom.features.texture import glcm
from landloom.mapping.tiles import Engine
from landloom.methods.binning import Binning
from landloom.methods.trees.boosting import from_xgboost
from landloom.methods.trees.forests import from_sklearn

ENGINE = Engine.of()
REFERENCE = GEWATA / "lulc_2011.tif"
SIDE = 4000
"""Of the scene for whole commands."""


@functools.cache
def gewata():
    """All cells' values and bins, and the training cells' numbers and classes."""
    bands, (rows, cols) = gewata_bands(), gewata_training_cells()
    values, chosen = bands.reshape(6, -1).T.astype(np.float32), rows * bands.shape[2] + cols
    binning = Binning.fit(values[chosen])
    points(REFERENCE, rows, cols).to_file(SCRATCH / "cells.gpkg")
    bins = np.ascontiguousarray(binning.apply(values).T, np.float32)
    return values, bins, binning, chosen, read(REFERENCE).data[rows, cols] - 1


@functools.cache
def scikit_forest():
    _, bins, _, chosen, classes = gewata()
    model = RandomForestClassifier(100, max_depth=25, n_jobs=ENGINE.workers, random_state=0).fit(
        bins[chosen], classes
    )
    return model, len(bins) / best_seconds(lambda: model.predict(bins), 2)


def evaluate(work):
    """landloom's evaluator on every cell, binning included."""
    values, _, binning, *_ = gewata()
    chunks = np.array_split(values, 28)
    return np.concatenate(list(ENGINE.run(lambda chunk: work(binning.apply(chunk)), chunks)), axis=-1)


def compare(name, speed, peer):
    row(name, f"{speed / 1e6:.3g} Mpx/s", f"{speed / peer:.1f}x")


def whole_command(name, peer, *options):
    command(
        "train",
        "--image",
        gewata_scene(),
        "--labels",
        SCRATCH / "cells.gpkg",
        "--validation",
        "none",
        *options,
        "-o",
        SCRATCH / "m.loom",
    )
    for side, cells in ((None, len(gewata()[0])), (SIDE, SIDE**2)):
        arguments = "predict", SCRATCH / "m.loom", "--image", gewata_scene(side), "-o", SCRATCH / "map.tif"
        compare(
            f"{name}, whole command, {cells / 1e6:.3g} Mpx",
            cells / min(command(*arguments)[0] for _ in range(2)),
            peer,
        )
    seconds = best_seconds(
        lambda: landloom.predict(
            SCRATCH / "m.loom", gewata_scene(SIDE), output=SCRATCH / "map.tif", overwrite=True
        ),
        1,
    )
    compare(f"{name}, landloom.predict, {SIDE**2 / 1e6:.3g} Mpx", SIDE**2 / seconds, peer)


def otb(application, *arguments):
    subprocess.run([f"otbcli_{application}", *map(str, arguments)], check=True, capture_output=True)


def forest():
    (model, peer), bins = scikit_forest(), gewata()[1]
    ensemble = from_sklearn(model, 6)
    compare("scikit-learn", peer, peer)
    compare("landloom", len(bins) / best_seconds(lambda: evaluate(ensemble.decide)), peer)
    row("cells with another label", (evaluate(ensemble.decide) != model.predict(bins)).sum())
    whole_command("landloom", peer, "--method", "forest", "--features", "bands")
    if not shutil.which("otbcli_ImageClassifier"):
        return row("Orfeo ToolBox is not installed")
    table = points(REFERENCE, *gewata_training_cells())
    table[list("abcdef")] = gewata()[0][gewata()[3]].astype(float)
    table.to_file(SCRATCH / "otb.shp")
    settings = (
        "-classifier rf -classifier.rf.nbtrees 100 -classifier.rf.max 25 -classifier.rf.min 2"
        " -classifier.rf.acc 0"
    )
    otb(
        "TrainVectorClassifier",
        "-io.vd",
        SCRATCH / "otb.shp",
        "-cfield",
        "code",
        "-feat",
        *"abcdef",
        *settings.split(),
        "-io.out",
        SCRATCH / "otb.txt",
    )
    seconds = best_seconds(
        lambda: otb(
            "ImageClassifier",
            "-in",
            gewata_scene(),
            "-model",
            SCRATCH / "otb.txt",
            "-out",
            SCRATCH / "otb.tif",
        ),
        1,
    )
    return compare("Orfeo ToolBox, whole command", len(bins) / seconds, peer)


def boosted():
    _, bins, _, chosen, classes = gewata()
    settings = {"objective": "multi:softprob", "num_class": 6, "max_depth": 6, "nthread": ENGINE.workers}
    booster = xgboost.train(settings, xgboost.DMatrix(bins[chosen], classes), 200)
    ensemble, peer = (
        from_xgboost(booster, np.arange(6), 6),
        len(bins) / best_seconds(lambda: booster.inplace_predict(bins), 2),
    )
    compare("XGBoost", peer, peer)
    compare("landloom", len(bins) / best_seconds(lambda: evaluate(ensemble.probabilities)), peer)
    row(
        "largest difference in a probability",
        f"{np.abs(evaluate(ensemble.probabilities).T - booster.inplace_predict(bins)).max():.0e}",
    )


def auto():
    peer = scikit_forest()[1]
    compare("scikit-learn's forest, prediction alone", peer, peer)
    whole_command("auto", peer)


def texture():
    band = gewata_bands()[3]
    low, high = np.quantile(band, [0.001, 0.999])
    grey = np.clip((band - low) * 32 / (high - low), 0, 31).astype(np.int16)
    for size, side in ((15, 1000), (65, 500)):
        peer = np.nan
        if shutil.which("otbcli_HaralickTextureExtraction"):
            settings = {
                "max": high,
                "min": 0,
                "xrad": size // 2,
                "yrad": size // 2,
                "xoff": 1,
                "yoff": 0,
                "nbbin": 32,
            }
            options = [word for key, value in settings.items() for word in (f"-parameters.{key}", value)]
            job = functools.partial(
                otb,
                "HaralickTextureExtraction",
                "-in",
                gewata_scene(side),
                "-channel",
                4,
                *options,
                "-out",
                SCRATCH / "otb.tif",
            )
            peer = side**2 / best_seconds(job, 1)
            compare(f"Orfeo ToolBox, {size} px, whole command", peer, peer)
        padded = np.pad(grey, size // 2, constant_values=-1)

        def strip(top, size=size, padded=padded):
            part = padded[top : top + 147 + size]
            glcm(part, 32, size, (0,), np.empty((4, len(part) - size + 1, grey.shape[1]), np.float32))

        seconds = best_seconds(lambda strip=strip: list(ENGINE.run(strip, range(0, len(grey), 148))))
        compare(f"landloom, {size} px, in memory", grey.size / seconds, peer)
        for side, cells in ((None, grey.size), (SIDE, SIDE**2)):
            arguments = (
                "--image",
                gewata_scene(side),
                "--use",
                "B4",
                "--features",
                "glcm",
                "--set",
                f"glcm.window={size}",
            )
            seconds = min(command("features", *arguments, "-o", SCRATCH / "glcm.tif")[0] for _ in range(2))
            compare(f"landloom, {size} px, whole command, {cells / 1e6:.3g} Mpx", cells / seconds, peer)


def change():
    folder = DATA / "maps" / "bavaria"
    arguments = (
        *sorted(folder.glob("corine_*.tif")),
        "--legend",
        folder / "corine_raster_values.csv",
        "-o",
        SCRATCH / "change.tif",
    )
    for name, more in (
        ("five dates of Bavaria", ()),
        ("with its report", ("--report", SCRATCH / "change.html")),
    ):
        row(name, f"{min(command('change', *arguments, *more)[0] for _ in range(2)):.1f} s")


def folds():
    random = np.random.default_rng(0)
    cluster, targets = np.repeat(np.arange(2000), 500), random.uniform(0, 1e5, (8000, 2))
    places = random.uniform(0, 1e5, (2000, 2))[cluster] + random.uniform(-100, 100, (len(cluster), 2))
    row(
        "matched folds for a million labels",
        f"{best_seconds(lambda: matched_folds(cluster % 8, None, places, targets, 5, 0)):.1f} s",
    )


if __name__ == "__main__":
    main([forest, boosted, auto, texture, change, folds])
