"""OpenStreetMap: Malta, Mc Cutchan et al.'s two experiments, fusion, speed and scale.

LANDLOOM_SHOWN is how many samples, repeats included, each Perceiver sees in `encodings` and `levels`.
"""

import os

import numpy as np
import osmium
import pandas as pd
from common import DATA, SCRATCH, best_seconds, command, main, points, read, row, scores
from scipy.spatial import KDTree
from sklearn.model_selection import StratifiedKFold

import landloom
from landloom import Image, Map, ObjectEncoder, Osm, Series

MALTA, LGD = DATA / "osm" / "malta", DATA / "osm" / "ontology" / "lgd_classes.csv"
PBF, CORINE = MALTA / "malta-2018-08-27.osm.pbf", MALTA / "clc2018_level2_land.tif"
TRAIN, TEST, OUT = MALTA / "train_area.gpkg", MALTA / "test_area.gpkg", SCRATCH / "malta.tif"
SHOWN = int(os.environ.get("LANDLOOM_SHOWN", 15_000))


def on_blocks(source, **options):
    model = landloom.train(source, CORINE, area=TRAIN, validation="none", **options).model
    landloom.predict(model, source, output=OUT, area=TEST, overwrite=True)
    return scores(landloom.assess(OUT, CORINE, area=TEST))


def on_balanced_folds(source, **options):
    """Up to 400 cells a class, in five random folds. The extract is read and encoded once."""
    from landloom.core.interfaces import Job
    from landloom.mapping.tiles import Engine
    from landloom.methods.names import method_named
    from landloom.workflows.training.study import open_study

    codes, random = read(CORINE), np.random.default_rng(0)
    cells = np.concatenate(
        [
            random.permutation(np.argwhere((codes == code).filled(False)))[:400]
            for code in np.unique(codes.compressed())
        ]
    )
    settings, engine = options.get("settings", {}), Engine.of()
    study = open_study(source, points(CORINE, *cells.T), None, CORINE, None, settings, engine, "auto")
    method = method_named(options["method"]).parse(settings)
    batch = study.samples(study.path([options["features"]], settings, method.view()), 10**6, 0).batch
    job, right = Job(0, engine.workers), 0
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(batch.labels, batch.labels):
        fitted = method.suited_to(batch).fit(batch.take(train), job)
        right += (fitted.decide(batch.values[test]) == batch.labels[test]).sum()
    return f"{100 * right / len(batch):.1f}"


def both(name, source, shown=None, settings=(), **options):
    cells = (
        run(source, **options, settings={**dict(settings), **({"epochs": shown / samples} if shown else {})})
        for run, samples in ((on_balanced_folds, 2_770), (on_blocks, 20_659))
    )
    row(name, *cells)


def malta():
    row("", "Balanced random folds", "Block split")
    both("Coordinates alone", Osm(PBF), method="extratrees", features="position")
    both("auto", Osm(PBF), method="auto", features="cover")
    both("perceiver", Osm(PBF), method="perceiver", features="cgscm")


def encodings():
    both("Coordinates alone", Osm(PBF), method="extratrees", features="position")
    for name in ("gscm", "lgscm", "cgscm", "cube"):
        both(name, Osm(PBF, ontology=LGD), SHOWN, method="perceiver", features=name)


def levels():
    for level in range(4):
        both(
            f"0 to {level}",
            Osm(PBF, ontology=LGD),
            SHOWN,
            method="perceiver",
            features="cgscm",
            settings={"ontology.level": level},
        )


def fusion():
    bayreuth, slovenia = DATA / "osm" / "north_bayreuth", DATA / "imagery" / "slovenia-sentinel2-two-level"
    cube = DATA / "timeseries" / "slovenia-s2-cube"
    older = Map(DATA / "maps" / "bavaria" / "corine_1990.tif", "corine")
    for sources, labels in (
        ([Osm(next(bayreuth.glob("*.pbf"))), older], bayreuth / "clc2018.tif"),
        (
            [
                Image(slovenia / "scene_4.tif"),
                Image(cube / "dem.tif", "elevation"),
                Series(cube / "cube", dates="2017"),
            ],
            slovenia / "lulc.tif",
        ),
    ):
        for candidate in landloom.compare(sources, labels, ablate=True).candidates:
            row(labels.parent.name, candidate.name, scores(candidate))


def with_pandas(encoder, places):
    """GSCM by a KD-tree and a group-by."""
    objects = encoder.objects_
    to_metres = np.array([111_320 * np.cos(np.radians(35.9)), 110_950])
    centroids = (objects.centroids + np.array([objects.meridian, 0])) * to_metres
    classes = [objects.members[objects.kind_starts[k] : objects.kind_starts[k + 1]] for k in objects.kinds]
    table = (
        pd.DataFrame({"x": centroids[:, 0], "y": centroids[:, 1], "class": classes})
        .explode("class")
        .astype(float)
    )
    tree = KDTree(table[["x", "y"]])

    def run():
        for place in places * to_metres:
            near = table.iloc[tree.query_ball_point(place, 1000)]
            east, north = near.x - place[0], near.y - place[1]
            polar = pd.DataFrame(
                {"distance": np.hypot(east, north), "azimuth": np.degrees(np.arctan2(east, north)) % 360}
            )
            polar.groupby(near["class"]).agg(["count", "min", "max", "mean", "std"])

    return run


def speed():
    from landloom.mapping.tiles import Engine

    places = points(CORINE, *np.nonzero(~read(CORINE).mask)).to_crs(4326).get_coordinates().to_numpy()
    encoder, parts = ObjectEncoder(Osm(PBF, ontology=LGD)).fit(), np.array_split(places, 32)
    peer = len(places[::100]) / best_seconds(with_pandas(encoder, places[::100]))
    for workers in (1, 2):
        ours = len(places) / best_seconds(lambda: list(Engine(workers).run(encoder.transform, parts)))  # noqa: B023
        row(
            f"GSCM, {workers} threads",
            f"pandas {peer:,.0f} cells/s",
            f"{ours:,.0f} cells/s",
            f"{ours / peer:.0f}x",
        )
    model = SCRATCH / "malta.loom"
    for options in ((), ("--validation", "none"), ("--features", "gscm", "--validation", "none")):
        training = command("train", "--osm", PBF, "--labels", CORINE, "-o", model, *options)
        mapping = command("predict", model, "-o", OUT)
        row(
            " ".join(options) or "defaults",
            *(f"{seconds:.1f} s, {size:.0f} MB" for seconds, size in (training, mapping)),
        )


def picture():
    """The README's: made from OpenStreetMap alone, a third of it on ground that was not learnt from."""
    from landloom.mapping.tiles import Engine
    from landloom.report.pictures import paint_classes
    from landloom.report.poster import write_poster

    model = landloom.train(
        PBF, landloom.Labels(CORINE, legend="corine-level2"), area=TRAIN, validation="none"
    ).model
    landloom.predict(model, output=OUT, area=CORINE, like=CORINE, overwrite=True)
    maps = {"landloom, from OpenStreetMap": Map(OUT), "CORINE 2018": Map(CORINE, "corine-level2")}
    opened = {title: one.classes(Engine.of()) for title, one in maps.items()}
    panels = {
        title: paint_classes(one.read(one.grid, one.grid.window), one.legend) for title, one in opened.items()
    }
    write_poster(SCRATCH / "malta.png", panels, model.legend)


def copies(count):
    """Malta again and again, eastwards, each half a degree from the last."""
    path = SCRATCH / f"malta_{count}.osm.pbf"
    if path.exists():
        return path
    with osmium.SimpleWriter(path) as writer:
        for kind in (osmium.osm.NODE, osmium.osm.WAY, osmium.osm.RELATION):
            for copy in range(count):
                shift = copy * 10**10
                for item in osmium.FileProcessor(PBF, kind):
                    if item.is_node():
                        changes = {"location": (item.lon + copy % 5 / 2, item.lat + copy // 5 / 3)}
                    elif item.is_way():
                        changes = {"nodes": [node.ref + shift for node in item.nodes]}
                    else:
                        changes = {"members": [(one.type, one.ref + shift, one.role) for one in item.members]}
                    writer.add(item.replace(id=item.id + shift, **changes))
    return path


def scale():
    model = SCRATCH / "malta.loom"
    command("train", "--osm", PBF, "--labels", CORINE, "-o", model, "--validation", "none")
    for count in (1, 10):
        seconds, megabytes = command("predict", model, "--osm", copies(count), "-o", OUT)
        row(f"{count} × Malta", f"{read(OUT).count():,} cells", f"{seconds:.1f} s", f"{megabytes:.0f} MB")


if __name__ == "__main__":
    main([malta, encodings, levels, fusion, speed, scale, picture])
