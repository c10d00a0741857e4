"""`demo`: the whole job on a synthetic landscape, with no network."""

from dataclasses import dataclass
from pathlib import Path

import geopandas
import numpy as np

from landloom.core.errors import InputError, listing
from landloom.mapping.outputs import PathLike
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.report.pictures import paint_classes, paint_imagery
from landloom.report.poster import write_poster
from landloom.sources.classes.classmap import ClassRaster
from landloom.sources.classes.labels import Labels
from landloom.workflows.accuracy.assess import Assessment, assess
from landloom.workflows.accuracy.sample import sample
from landloom.workflows.examples import landscape
from landloom.workflows.prediction.predict import predict
from landloom.workflows.training.train import train
from landloom.workflows.verbs import Result, plain, verb

_SIZE = 600
_LABELS = 400
_MARK = "ABOUT.txt"
_ABOUT = """Everything here was made by `landloom demo`. The landscape is synthetic: it is no real place.

landloom train --image scene.tif --labels labels.gpkg --legend legend.csv -o model.loom --report training.html
landloom predict model.loom -o map.tif --confidence confidence.tif --report map.html
landloom sample map.tif -o points.gpkg
# The points' reference column was then filled in from the invented truth.
landloom assess map.tif --reference points.gpkg --report report.html
"""


@dataclass(frozen=True, kw_only=True)
class Demo(Result):
    folder: Path
    picture: Path
    report: Path
    validated_accuracy: float | None
    true_accuracy: float
    """Known only because the landscape is invented."""
    assessment: Assessment


@verb
def demo(
    folder: PathLike = "landloom-demo", *, seed: int = 0, workers: int | None = None, overwrite: bool = False
) -> Demo:
    """Invent a landscape, then train, map, sample and assess. A folder of an earlier demo is reused."""
    home = Path(folder)
    names = (
        "scene.tif labels.gpkg legend.csv model.loom training.html map.tif confidence.tif map.html"
        " points.gpkg report.html map.png"
    )
    paths = [home / name for name in names.split()]
    if home.exists() and not home.is_dir():
        raise InputError(f"{home} is a file. The demo needs a folder.")
    is_ours = (home / _MARK).is_file() and (home / _MARK).read_bytes() == _ABOUT.encode()
    if (taken := [path.name for path in (*paths, home / _MARK) if path.exists()]) and not (
        is_ours or overwrite
    ):
        raise InputError(f"{home} already has {listing(taken)}. Choose another folder, or pass --overwrite.")
    scene, labels, legend, model, training_page, mapped, confidence, map_page, points, page, picture = paths
    home.mkdir(parents=True, exist_ok=True)
    (home / _MARK).write_bytes(_ABOUT.encode())
    grid, truth, image = landscape.invent(_SIZE, seed)
    landscape.write_image(scene, grid, image)
    write_table(plain(landscape.LEGEND.classes), legend)

    def true_names(frame: geopandas.GeoDataFrame) -> list[str]:
        rows, cols = grid.to_cells(frame.geometry.x.to_numpy(), frame.geometry.y.to_numpy(), grid.crs)
        return [landscape.LEGEND[k].name for k in truth[rows.astype(int), cols.astype(int)]]

    rows, cols = np.random.default_rng(seed).integers(_SIZE, size=(2, _LABELS)) + 0.5
    labelled = geopandas.GeoDataFrame(
        geometry=geopandas.points_from_xy(*grid.to_world(rows, cols)), crs=grid.crs
    )
    labelled.assign(label=true_names(labelled)).to_file(labels)
    training = train(
        scene,
        Labels(labels, legend=legend),
        output=model,
        report=training_page,
        seed=seed,
        workers=workers,
        overwrite=True,
    )
    predict(model, output=mapped, confidence=confidence, report=map_page, workers=workers, overwrite=True)
    sample(mapped, output=points, seed=seed, workers=workers, overwrite=True)
    drawn = geopandas.read_file(points)
    drawn.assign(reference=true_names(drawn)).to_file(points)
    assessment = assess(mapped, Labels(points, legend=legend), report=page, workers=workers, overwrite=True)
    classes = ClassRaster(mapped).classified(Engine.of(workers))
    found = classes.read(grid, grid.window)
    panels = {
        "Synthetic scene": paint_imagery(image[2::-1].astype(float)),
        "Map": paint_classes(found, classes.legend),
    }
    write_poster(picture, panels, classes.legend)
    right = float((classes.legend.codes[found] == landscape.LEGEND.codes[truth]).mean())
    return Demo(
        folder=home,
        picture=picture,
        report=page,
        validated_accuracy=training.validation.overall_accuracy,
        true_accuracy=right,
        assessment=assessment,
    )
