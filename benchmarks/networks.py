"""Networks: EuroSAT, NAIP, the imagery paper's comparisons, the cascade, and speed.

LANDLOOM_BUDGET is the time limit of each fit in `architectures`, `channels` and `cascade`, and
LANDLOOM_LIMIT that of the other parts.
"""

import os
import time
import zipfile

import numpy as np
import rasterio
from common import DATA, SCRATCH, best_seconds, command, main, mirrored, row, scores

import landloom
from landloom import Image, Labels, Map

NAIP = DATA / "imagery" / "naip-landcover"
SLOVENIA = DATA / "imagery" / "slovenia-sentinel2-two-level"
LIMIT = os.environ.get("LANDLOOM_LIMIT", "5m")
BUDGET = os.environ.get("LANDLOOM_BUDGET", "20s")
NETWORKS = ("alexnet", "resnet", "densenet", "segnet", "deeplab", "fcn")
CHANNELS = ("bands", "neo", "bands,neo", "bands,c3", "bands,luminance,c3", "bands,c3,exg")


def eurosat_part(name):
    path = SCRATCH / f"eurosat_{name}.zip"
    if not path.exists():
        whole = zipfile.ZipFile(DATA / "imagery" / "eurosat-rgb" / "EuroSAT_RGB.zip")
        with whole, zipfile.ZipFile(path, "w") as part:
            for member in whole.namelist():
                if (int(member[:-4].rpartition("_")[2]) % 20 < 3) == (name == "test"):
                    part.writestr(member, whole.read(member))
    return path


def on_eurosat(name, *options):
    model, table = SCRATCH / f"eurosat_{name}.loom", SCRATCH / "eurosat.csv"
    seconds, megabytes = command("train", "--chips", eurosat_part("train"), "-o", model, *options)
    predicting, _ = command("predict", model, "--chips", eurosat_part("test"), "-o", table)
    claimed = landloom.info(model).validation["overall_accuracy"]
    found = landloom.assess(table, eurosat_part("test")).overall_accuracy
    row(
        name,
        f"{seconds:.0f} s",
        f"{megabytes:.0f} MB",
        f"validated {claimed:.2%}",
        f"test {found:.2%}",
        f"{predicting:.1f} s",
    )


def smallcnn():
    on_eurosat("smallcnn", "--method", "smallcnn", "--time-limit", LIMIT)


def smallcnn_paper():
    on_eurosat("paper", "--method", "smallcnn", "--set", "recipe=paper")


def eurosat_auto():
    on_eurosat("auto", "--time-limit", LIMIT)


def eurosat_trees():
    on_eurosat("trees", "--method", "xgboost")


def tempcnn():
    for name in ("mato-grosso-modis", "tiselac"):
        train, test = (next((DATA / "timeseries" / name).glob(f"{part}*")) for part in ("train", "test"))
        model = landloom.train(train, method="tempcnn", validation="none", settings={"epochs": 20}).model
        landloom.predict(model, test, output=SCRATCH / "series.csv", overwrite=True)
        row(name, f"weighted F1 {100 * landloom.assess(SCRATCH / 'series.csv', test).weighted_f1:.1f}")


def naip(part):
    labels = Labels(NAIP / part / "labels", legend=NAIP / "classes.csv")
    return Image(NAIP / part / "images", bands="red,green,blue,nir"), labels


def on_naip(model, part="test", area=None, **options):
    image, labels = naip(part)
    landloom.predict(model, image, output=SCRATCH / "naip.tif", area=area, overwrite=True, **options)
    return landloom.assess(SCRATCH / "naip.tif", labels)


def unet():
    image, labels = naip("train")
    model = SCRATCH / "unet.loom"
    sources = (
        "--image",
        image.path,
        "--bands",
        image.bands,
        "--labels",
        labels.path,
        "--legend",
        labels.legend,
    )
    seconds, megabytes = command("train", *sources, "--method", "unet", "--time-limit", LIMIT, "-o", model)
    claimed = landloom.info(model).validation["overall_accuracy"]
    row(
        "unet",
        f"{seconds:.0f} s",
        f"{megabytes:.0f} MB",
        f"validated {claimed:.1%}",
        f"test {scores(on_naip(model))}",
    )


def trained_and_tested(method, features, **options):
    """The training score is of every twelfth training tile."""
    start = time.perf_counter()
    limit = {} if method == "xgboost" else {"time_limit": BUDGET}
    model = landloom.train(
        *naip("train"), method=method, features=features, validation="none", **limit, **options
    ).model
    seconds = time.perf_counter() - start
    some = sorted((NAIP / "train" / "images").iterdir())[::12]
    row(method, features, f"{seconds:.0f} s", scores(on_naip(model, "train", some)), scores(on_naip(model)))


def architectures():
    row("Method", "Features", "Training", "On training tiles", "On the test area")
    trained_and_tested("xgboost", "bands,neo,glcm", settings={"glcm.window": 65})
    for method in (*NETWORKS, "unet"):
        trained_and_tested(method, "bands")


def channels():
    for method in ("xgboost", "fcn"):
        for features in CHANNELS:
            trained_and_tested(method, features)


def regrouped(path, groups, target):
    with rasterio.open(path) as file:
        profile, codes = file.profile, file.read(1)
    with rasterio.open(target, "w", **profile) as file:
        file.write(
            np.select(
                [np.isin(codes, own) for own in groups], range(1, len(groups) + 1), profile["nodata"] or 0
            ).astype(codes.dtype),
            1,
        )
    return target


def cascade():
    """Land use without land cover, with a model's, and with the true one."""
    scene, rows = Image(SLOVENIA / "scene_4.tif"), np.arange(101)[:, None] + np.zeros(100, int)
    with rasterio.open(SLOVENIA / "lulc.tif") as file:
        profile = file.profile
    halves = [SCRATCH / "north.tif", SCRATCH / "south.tif"]
    for half, inside in zip(halves, (rows < 50, rows >= 50), strict=True):
        with rasterio.open(half, "w", **profile) as file:
            file.write(inside.astype(profile["dtype"]), 1)
    gewata = DATA / "imagery" / "gewata-landsat7"
    # Open ground; trees (bamboo, coffee and forest); wetland.
    cover = regrouped(gewata / "lulc_2011.tif", ((1, 3), (2, 4, 5), (6,)), SCRATCH / "cover.tif")
    sites = {
        "Slovenia": (scene, SLOVENIA / "lulc.tif", SLOVENIA / "raba.tif", *halves),
        "Gewata": (
            Image(gewata / "gewata_2001_B*.tif"),
            cover,
            gewata / "lulc_2011.tif",
            gewata / "train_area.gpkg",
            gewata / "test_area.gpkg",
        ),
    }
    for site, (image, cover, use, train, test) in sites.items():
        first = landloom.train(
            image, cover, area=train, validation="none", settings={"samples": 50_000}
        ).model
        for method, options in (
            ("auto", {"settings": {"samples": 50_000}}),
            ("deeplab", {"time_limit": BUDGET}),
        ):
            found = []
            for helper in ([], [first], [Map(cover)]):
                model = landloom.train(
                    [image, *helper], use, area=train, method=method, validation="none", **options
                ).model
                landloom.predict(model, output=SCRATCH / "use.tif", area=test, overwrite=True)
                found.append(scores(landloom.assess(SCRATCH / "use.tif", use, area=test)))
            row(site, method, *found)


def speed():
    """Needs the models of `unet` and `eurosat_auto`."""
    model = landloom.Model.load(SCRATCH / "unet.loom").on("cpu")
    image, times = naip("test")[0], []
    for name, settings in (
        ("64 px windows at step 16", {"span": 64, "step": 16, "blend": "mean", "views": 1}),
        ("default", {}),
    ):
        options = {"output": SCRATCH / "naip.tif", "settings": settings, "device": "cpu", "overwrite": True}
        times.append(best_seconds(lambda: landloom.predict(model, image, **options), 2))  # noqa: B023
        row(
            name,
            f"{times[-1]:.2f} s",
            scores(landloom.assess(SCRATCH / "naip.tif", naip("test")[1])),
            f"{times[0] / times[-1]:.1f}x",
        )
    first = sorted((NAIP / "test" / "images").iterdir())[0]
    whole, times = Image(mirrored(first, 2048), bands=image.bands), []
    for settings in ({"span": 64, "step": 16, "blend": "mean"}, {}):
        options = {"output": SCRATCH / "naip.tif", "settings": settings, "device": "cpu", "overwrite": True}
        times.append(best_seconds(lambda: landloom.predict(model, whole, **options, mismatch="allow"), 1))  # noqa: B023
    row("an unbroken scene", *(f"{seconds:.2f} s" for seconds in times), f"{times[0] / times[1]:.1f}x")
    beside_eager("unet", (28, 4, 96, 96))
    beside_eager("eurosat_auto", (64, 3, 64, 64))


def scenes():
    """EuroSAT on other imagery. Needs the model of `eurosat_auto`."""
    model, folder = SCRATCH / "eurosat_auto.loom", DATA / "imagery" / "boadella-sentinel2-dates"
    maps = [SCRATCH / f"boadella_{date}.tif" for date in ("2020-06-21", "2022-03-08")]
    for path in maps:
        scene = Image(
            next(folder.glob(f"*{path.stem[9:]}*")), bands="B01,B02,B03,B04,B05,B06,B07,B08,B8A,B09,B11,B12"
        )
        landloom.predict(model, scene, output=path, report=path.with_suffix(".html"), overwrite=True)
    found = landloom.change(
        *maps, output=SCRATCH / "boadella.tif", report=SCRATCH / "boadella.html", overwrite=True
    )
    for entry in found.classes:
        row("Boadella", entry.name, f"{entry.before_ha:.0f} ha", f"{entry.net_ha:+.0f} ha")
    aerial = landloom.predict(
        model, naip("test")[0], output=SCRATCH / "naip.tif", report=SCRATCH / "naip.html", overwrite=True
    )
    row("NAIP", *(f"{entry.name} {entry.area_ha:.0f} ha" for entry in aerial.classes if entry.pixels))


def beside_eager(name, shape):
    import torch

    from landloom.mapping.tiles import Engine
    from landloom.methods.nets.inference import rebuilt

    net = landloom.Model.load(SCRATCH / f"{name}.loom").on("cpu", {"views": 1}).classifier
    plain = rebuilt(lambda: net.method.build(net.features, net.classes, False), net.arrays)
    batches = [np.random.default_rng(n).random(shape, np.float32) for n in range(12)]
    with torch.inference_mode():
        eager = best_seconds(lambda: [plain(torch.from_numpy(one)).softmax(1) for one in batches])
    ours = best_seconds(lambda: list(Engine.of().run(net.probabilities, batches)))
    cells = len(batches) * shape[0] * shape[2] * shape[3] / 1e6
    row(
        name, f"eager {cells / eager:.2f} Mpx/s", f"landloom {cells / ours:.2f} Mpx/s", f"{eager / ours:.1f}x"
    )


if __name__ == "__main__":
    main(
        [
            smallcnn,
            smallcnn_paper,
            eurosat_auto,
            eurosat_trees,
            unet,
            architectures,
            channels,
            cascade,
            speed,
            tempcnn,
            scenes,
        ]
    )
