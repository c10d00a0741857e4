"""Accuracy with default settings on fixed splits, and how well validation foretells it."""

import logging
import time

import numpy as np
from common import DATA, GEWATA, SCRATCH, gewata_training_cells, main, points, read, row

import landloom
from landloom import Image, Labels

CAROLINA = DATA / "imagery" / "north-carolina-landsat7"
SITES = {
    "Gewata": (Image(GEWATA / "gewata_2001_B*.tif"), GEWATA / "lulc_2011.tif"),
    "North Carolina": (
        Image(CAROLINA / "lsat7_*.tif", bands="blue,green,red,nir,swir1,swir2"),
        CAROLINA / "strata.tif",
    ),
}
DRAWS = 12


def score(model, sources, reference, area=None):
    landloom.predict(model, sources, output=SCRATCH / "map.tif", area=area, overwrite=True)
    return landloom.assess(SCRATCH / "map.tif", reference, area=area)


def pair(result):
    return f"{100 * result.overall_accuracy:.1f} / {100 * result.macro_f1:.1f}"


def imagery():
    folder = DATA / "imagery" / "naip-landcover"
    image = Image(folder / "train" / "images", bands="red,green,blue,nir")
    row("NAIP", "test accuracy / macro F1", "seconds to train")
    for name, options in (("xgboost on bands", {"method": "xgboost", "features": "bands"}), ("auto", {})):
        start = time.perf_counter()
        model = landloom.train(image, folder / "train" / "labels", validation="none", **options).model
        seconds = time.perf_counter() - start
        row(
            name, pair(score(model, folder / "test" / "images", folder / "test" / "labels")), f"{seconds:.0f}"
        )


def few_labels():
    """Beside the usual recipe: a random forest on the bands."""
    image, reference = SITES["Gewata"]
    rows, cols = gewata_training_cells()
    test, three = GEWATA / "test_area.gpkg", {1: "cropland", 5: "forest", 6: "wetland"}
    jobs = {
        f"Gewata, {n:,} points": (image, points(reference, rows[:n], cols[:n]), reference, test)
        for n in (40, 400, 20_000)
    }
    jobs["Gewata, 16 polygons"] = (
        image,
        Labels(GEWATA / "trainingPoly.csv", legend=three),
        Labels(reference, ignore="2,3,4"),
        test,
    )
    jobs["North Carolina, 34 polygons"] = (
        SITES["North Carolina"][0],
        CAROLINA / "landsat96_polygons.shp",
        CAROLINA / "landsat96_points.shp",
        None,
    )
    row("labels", "forest on bands", "auto")
    for name, (sources, labels, truth, area) in jobs.items():
        models = (
            landloom.train(sources, labels, validation="none", **options).model
            for options in ({"method": "forest", "features": "bands"}, {})
        )
        row(name, *(pair(score(model, None, truth, area)) for model in models))


def validation():
    """Claimed minus true overall accuracy, in points. The truth is the map against its dense reference."""
    row("site", "labels", "true", "matched: mean", "mean of sizes", "largest", "random: mean", "blocks: mean")
    for site, (image, reference) in SITES.items():
        usable = ~read(reference).mask & (site == "Gewata" or ~read(CAROLINA / "lsat7_2000_10.tif").mask)
        for layout, centres, radius in (("1,000 spread out", 1000, 0), ("40 clusters of 25", 40, 2)):
            truths, errors = [], {"matched": [], "random": [], "blocks": []}
            for draw in range(DRAWS):
                labels = points(reference, *_clusters(usable, centres, radius, draw))
                trained = {
                    scheme: landloom.train(image, labels, area=reference, validation=scheme)
                    for scheme in errors
                }
                truths.append(score(trained["matched"].model, None, reference, reference).overall_accuracy)
                for scheme, result in trained.items():
                    errors[scheme].append(100 * (result.validation.overall_accuracy - truths[-1]))
            means, sizes = [f"{np.mean(found):+.1f}" for found in errors.values()], np.abs(errors["matched"])
            row(
                site,
                layout,
                f"{100 * np.mean(truths):.1f}",
                means[0],
                f"{sizes.mean():.1f}",
                f"{sizes.max():.1f}",
                *means[1:],
            )


def _clusters(usable, count, radius, seed):
    chosen = np.zeros(usable.shape, bool)
    for centre in np.random.default_rng(seed).choice(np.flatnonzero(usable), count, replace=False):
        top, left = (max(index - radius, 0) for index in np.unravel_index(centre, usable.shape))
        chosen[top : top + 2 * radius + 1, left : left + 2 * radius + 1] = True
    return np.nonzero(chosen & usable)


if __name__ == "__main__":
    logging.getLogger("landloom").setLevel(logging.ERROR)
    main([imagery, few_labels, validation])
