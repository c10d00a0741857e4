"""`predict`: a map from a model and imagery."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing, unknown
from landloom.core.grid import Grid, Window
from landloom.core.legend import NO_CLASS
from landloom.core.progress import note
from landloom.core.settings import parse_area
from landloom.mapping.outputs import RASTER, Outputs, PathLike, scratch_beside
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.mapping.writers import MAP_SUFFIXES, LayerWriter, MapWriter
from landloom.methods.nets.extra import check_device
from landloom.sources.area import open_area
from landloom.workflows import pages
from landloom.workflows.areas import AreaCounter, ClassArea, ZoneAreas
from landloom.workflows.binding import bind
from landloom.workflows.fitness import MISMATCH_ACTIONS, Drift, check_fit
from landloom.workflows.inputs import Opened, as_sources, choose_grid, input_paths
from landloom.workflows.mapper import Mapper, Tile, has_model_cells, working_grid
from landloom.workflows.model import Model
from landloom.workflows.previews import Previews
from landloom.workflows.survey import survey
from landloom.workflows.verbs import Result, verb

if TYPE_CHECKING:
    from landloom.workflows.predict_table import TablePrediction


@dataclass(frozen=True, kw_only=True)
class Prediction(Result):
    path: Path
    width: int
    height: int
    resolution_m: float
    classes: list[ClassArea]
    """As mapped. Unbiased areas come from `sample` and `assess`."""
    zones: list[ZoneAreas] | None
    drift: Drift


@verb
def predict(
    model: PathLike | Model,
    sources: Any = None,
    *,
    output: PathLike,
    probabilities: PathLike | None = None,
    confidence: PathLike | None = None,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    min_area: str | float | None = None,
    smooth: bool = False,
    mismatch: str = "refuse",
    settings: Mapping[str, Any] | None = None,
    device: str = "auto",
    zones: Any = None,
    table: PathLike | None = None,
    report: PathLike | None = None,
    workers: int | None = None,
    tile_size: int | None = None,
    overwrite: bool = False,
) -> "Prediction | TablePrediction":
    """Map the ground that the sources cover.

    Args:
        model: A `.loom` file, or `train(...).model`.
        sources: As in `train`; a chip model also takes an `Image`. By default, the model's training files.
        output: A `.tif` for a Cloud-Optimized GeoTIFF, a `.gpkg` for polygons; a `.csv` for rows or chips.
        probabilities, confidence: Further rasters: a band for each class, and the highest of those.
        area: Polygons, or a raster's valid cells, to which the map is limited.
        like, resolution: The output grid: that of a raster, or cells of so many metres.
        min_area: The minimum mapping unit, such as "25ha" or "9px".
        smooth: Average the probabilities over neighbouring cells before choosing the class.
        mismatch: `refuse`, `match` or `allow` imagery that is clearly unlike the training imagery.
        settings, device: A network's `step`, `span`, `blend` and `views`; and where it runs.
        zones: Polygons, or `Zones`, to report areas for.
        table, report: The areas as CSV; one HTML page.
    """
    engine, trained = Engine.of(workers, tile_size), Model.load(model)
    if mismatch not in MISMATCH_ACTIONS:
        raise unknown("--mismatch", mismatch, MISMATCH_ACTIONS)
    if min_area is not None:
        parse_area(min_area)
    check_device(device)
    inputs, trained = bind(trained, sources, engine, device, mismatch), trained.on(device, settings)
    with Outputs(overwrite) as outputs:
        if not inputs[0].has_grid:
            from landloom.workflows.predict_table import predict_table

            for_maps = {
                "confidence": confidence,
                "area": area,
                "like": like,
                "resolution": resolution,
                "min-area": min_area,
                "smooth": smooth or None,
                "zones": zones,
                "table": table,
                "report": None if inputs[0].kind == "chips" else report,
            }
            if given := [f"--{option}" for option, value in for_maps.items() if value is not None]:
                raise InputError(f"{inputs[0].gridless}, and {listing(given)} is for maps.")
            return predict_table(trained, inputs[0], outputs, output, probabilities, report, mismatch, engine)
        if trained.manifest.recipe.local_positions:
            raise InputError(
                "The model learnt from a table's own x and y, which are on no map. Train it with --crs, or"
                " without position."
            )
        staged = outputs.claim(output, MAP_SUFFIXES)
        layer_paths = outputs.claim_if(probabilities, RASTER), outputs.claim_if(confidence, RASTER)
        table_path, page = outputs.claim_if(table, [".csv"]), outputs.claim_if(report, pages.SUFFIXES)
        outputs.protect([*input_paths(inputs), model, area, like, getattr(zones, "path", zones)])
        working, grid = _grids(trained, inputs, not as_sources(sources), like, resolution)
        study = open_area(area, grid, inputs[0].given.crs)
        looked_at = study if working == grid else open_area(area, working, inputs[0].given.crs)
        sample = survey([opened.gridded for opened in inputs], looked_at, engine)
        inputs, drift = check_fit(trained, inputs, sample, mismatch)
        legend, mapper = trained.legend, Mapper.of(trained, inputs, working, study, smooth, any(layer_paths))
        windows = mapper.tiles(engine)
        names = [entry.label for entry in legend], ["confidence"]
        layers = [
            LayerWriter(path, grid, bands) if path else None
            for path, bands in zip(layer_paths, names, strict=True)
        ]
        painted = _painted(engine.run(mapper, windows, "Mapping"), windows, *layers)
        if min_area is not None:
            from landloom.mapping.sieve import sieve

            painted = sieve(painted, grid, min_area, scratch_beside(staged), engine)
        writer, counter = MapWriter(staged, grid, legend), AreaCounter(grid, legend, zones)
        previews = Previews(grid, windows if page else [])
        views = previews.blank(NO_CLASS)
        for window, classes in painted:
            writer.write(window, classes)
            counter.add([counter.count(window, classes)])
            previews.add(views, window, classes)
        areas = counter.areas()
        if not any(entry.pixels for entry in areas.classes):
            raise InputError("No cell of the output grid has data. Check --area, --like and the masks.")
        tags = _tags(trained, inputs, min_area, smooth)
        writer.finish(engine, tags)
        for layer in filter(None, layers):
            layer.finish(engine, tags)
        result = Prediction(
            path=Path(output),
            width=grid.width,
            height=grid.height,
            resolution_m=grid.cell_m,
            classes=areas.classes,
            zones=areas.zones,
            drift=drift,
        )
        if table_path:
            write_table(areas.rows(), table_path)
        if page:
            imagery = pages.imagery_pane(pages.imagery_views(inputs[0].gridded, previews, engine))
            figures = pages.figures(previews, pages.class_pane("Map", views, legend), imagery)
            pages.write(
                page, "predict", result, figures=figures, validation=trained.manifest.validation.model_dump()
            )
        return result


def _painted(
    results: Iterator[Tile],
    windows: list[Window],
    probabilities: LayerWriter | None,
    confidence: LayerWriter | None,
) -> Iterator[tuple[Window, Array]]:
    filled = 0
    for tile, window in zip(results, windows, strict=True):
        filled += tile.filled
        if probabilities and tile.probabilities is not None:
            probabilities.write(window, tile.probabilities)
        if confidence and tile.probabilities is not None:
            confidence.write(window, tile.probabilities.max(axis=0))
        yield window, tile.classes
    if filled:
        note(f"{filled:,} cells lack some bands, which are estimated from their other bands.")


def _grids(
    model: Model, inputs: list[Opened], as_trained: bool, like: Any, resolution: float | None
) -> tuple[Grid, Grid]:
    """The grid to classify on, and the grid to write."""
    recipe = model.manifest.recipe
    if recipe.chip and recipe.cell_m is None and resolution is None and like is None:
        raise InputError(
            "The model's chips did not state the size of their cells, so a scene cannot be brought to it."
            " Give that size with --resolution, here or in training."
        )
    working = working_grid(model, inputs, model.grid if as_trained else None)
    grid = choose_grid(working, like, resolution, inputs[0].given.crs)
    return grid if has_model_cells(model, grid) else working, grid


def _tags(model: Model, inputs: list[Opened], min_area: str | float | None, smooth: bool) -> dict[str, str]:
    """Names only: a map is passed on, and the folders that it was made in are nobody else's business."""
    return {
        "LANDLOOM_MODEL": (
            f"{model.path.name if model.path else 'unsaved'} ({model.manifest.method.name},"
            f" {model.fingerprint})"
        ),
        "LANDLOOM_INPUTS": json.dumps(
            {opened.name: [Path(path).name for path in input_paths([opened])[:50]] for opened in inputs}
        ),
        "LANDLOOM_CLEANUP": json.dumps({"min_area": min_area, "smooth": smooth}),
    }
