"""`predict`: a map from a model and imagery."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from landloom.core.errors import InputError, listing, unknown
from landloom.core.grid import Grid
from landloom.core.settings import parse_area
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tiles import Engine
from landloom.methods.nets.extra import check_device
from landloom.sources.area import open_area
from landloom.sources.files import choose_grid
from landloom.workflows import pages
from landloom.workflows.inputs import Opened, as_sources, input_paths
from landloom.workflows.models.model import Model
from landloom.workflows.models.survey import survey
from landloom.workflows.painting import Mapped, Painting
from landloom.workflows.prediction.binding import bind
from landloom.workflows.prediction.fitness import MISMATCH_ACTIONS, Drift, check_fit
from landloom.workflows.prediction.mapper import Mapper, has_model_cells, working_grid
from landloom.workflows.resuming import resumable
from landloom.workflows.translation.translator import Translator, load
from landloom.workflows.verbs import verb

if TYPE_CHECKING:
    from landloom.workflows.prediction.predict_table import TablePrediction


@dataclass(frozen=True, kw_only=True)
class Prediction(Mapped):
    drift: Drift


@verb
def predict(
    model: "PathLike | Model | Translator",
    sources: Any = None,
    *,
    output: PathLike,
    to: str | None = None,
    crosswalk: Any = None,
    probabilities: PathLike | None = None,
    confidence: PathLike | None = None,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    crs: Any = None,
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
    scheduler: str | None = None,
    overwrite: bool = False,
) -> "Mapped | TablePrediction":
    """Map the ground that the sources cover.

    Args:
        model: A `.loom` file, or `train(...).model`.
        sources: As in `train`; a chip model also takes an `Image`. By default, the model's training files.
        output: A `.tif` for a Cloud-Optimized GeoTIFF, a `.gpkg` for polygons; a `.csv` for rows or chips.
        to, crosswalk: For a translator: the map to make, and a table for classes that it never saw.
        probabilities, confidence: Further rasters: a band for each class, and the highest of those.
        area: Polygons, or a raster's valid cells, to which the map is limited.
        like, resolution: The output grid: that of a raster, or cells of so many metres.
        crs: For an `area` or `like` that states none.
        min_area: The minimum mapping unit, such as "25ha" or "9px".
        smooth: Average the probabilities over neighbouring cells before choosing the class.
        mismatch: `refuse`, `match` or `allow` imagery that is clearly unlike the training imagery.
        settings, device: A network's `step`, `span`, `blend` and `views`; and where it runs.
        zones: Polygons, or `Zones`, to report areas for.
        table, report: The areas as CSV; one HTML page.
        scheduler: The address of a Dask cluster to work on.
    """
    engine, trained = Engine.of(workers, tile_size, scheduler), load(model)
    if mismatch not in MISMATCH_ACTIONS:
        raise unknown("--mismatch", mismatch, MISMATCH_ACTIONS)
    check_device(device)
    with Outputs(overwrite) as outputs:
        # Opening the sources may take minutes, and only they tell whether this is a map or a table.
        for path in filter(None, (output, probabilities, confidence, table, report)):
            outputs.check(path)
        if min_area is not None:
            parse_area(min_area)
        claim = partial(
            Painting, outputs, output, min_area, zones, report, table, (probabilities, confidence)
        )
        if not isinstance(trained, Model):
            from landloom.workflows.translation.applying import Request, apply

            request = Request(sources, to, crosswalk, area, like, resolution, smooth, settings, device, crs)
            return apply(trained, request, claim(), outputs, engine)
        if to is not None or crosswalk is not None:
            raise InputError("--to and --crosswalk are for a translator, which is trained on several --map.")
        inputs, trained = bind(trained, sources, engine, device, mismatch, area), trained.on(device, settings)
        if not inputs[0].has_grid:
            from landloom.workflows.prediction.predict_table import predict_table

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
        painting, crs = claim(), crs or inputs[0].given.crs
        outputs.protect([*input_paths(inputs), model, area, like])
        working, grid = _grids(trained, inputs, not as_sources(sources), like, resolution, crs)
        study = open_area(area, grid, crs)
        looked_at = study if working == grid else open_area(area, working, crs)
        inputs, drift = check_fit(
            trained, inputs, survey([one.gridded for one in inputs], looked_at, engine), mismatch
        )
        mapper = Mapper.of(trained, inputs, working, study, smooth, painting.keeps_probabilities)
        facts = (
            trained.fingerprint,
            settings,
            device,
            working,
            grid,
            smooth,
            mismatch,
            painting.keeps_probabilities,
        )
        read = [(one.given, one.paths, list(one.gridded.rasters)) for one in inputs if one.kind != "model"]
        engine = resumable(engine, painting.staged, facts, read, masks=(area,), crs=crs)
        tags = painting.tags(trained.signature, {one.name: one.paths for one in inputs}, smooth)
        mapped = painting.paint(mapper, mapper.tiles(engine), grid, trained.legend, engine, tags)
        result = Prediction(**mapped, drift=drift)
        if painting.page:
            previews, validation = painting.previews, trained.manifest.validation.model_dump()
            shown = pages.class_pane("Map", painting.views, trained.legend)
            figures = pages.figures(previews, shown, pages.source_pane(inputs[0].gridded, previews, engine))
            pages.write(painting.page, "predict", result, figures=figures, validation=validation)
        return result


def _grids(
    model: Model, inputs: list[Opened], as_trained: bool, like: Any, resolution: float | None, crs: Any
) -> tuple[Grid, Grid]:
    """The grid to classify on, and the grid to write."""
    recipe = model.manifest.recipe
    if recipe.chip and recipe.cell_m is None and resolution is None and like is None:
        raise InputError(
            "The model's chips did not state the size of their cells, so a scene cannot be brought to it."
            " Give that size with --resolution, here or in training."
        )
    working = working_grid(model, inputs, model.grid if as_trained else None)
    grid = choose_grid(working, like, resolution, crs)
    return grid if has_model_cells(model, grid) else working, grid
