"""`assess`: how good a map is, said in the terms that its reference supports."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landloom.assessment.confusion import Accuracy, crosstab, looks_recoded, score
from landloom.assessment.estimates import Sampling
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing, unknown
from landloom.core.grid import Window
from landloom.core.legend import NO_CLASS, Legend, recode, unite
from landloom.core.names import fold
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine, tiles
from landloom.report.pictures import Figure, paint_classes
from landloom.sources.area import Area, disjoint, open_area
from landloom.sources.classes.classmap import Classes, ClassRaster
from landloom.sources.classes.labels import Labels, PlacedLabels, RasterLabels, cells_within
from landloom.sources.classes.legends import read_legend
from landloom.sources.files import is_table
from landloom.workflows import pages
from landloom.workflows.areas import measure, read_within
from landloom.workflows.previews import Previews
from landloom.workflows.translation.across import are_alike, with_reference
from landloom.workflows.verbs import Result, plain, verb

_STATEMENTS = {
    "agreement": (
        "This is agreement with another map, cell by cell. It is accuracy only as far as that map is right."
    ),
    "labels": (
        "This is accuracy on these reference labels. They are not a probability sample, so it may not hold"
        " for the whole map, and areas are as mapped. For hectares with intervals, draw points with `landloom"
        " sample`."
    ),
    "table": "This is accuracy on these reference samples.",
    "probability sample": "These are design-based estimates for the whole sampled area, with 95% intervals.",
}


@dataclass(frozen=True, kw_only=True)
class Assessment(Result, Accuracy):
    kind: str
    """`probability sample`, `labels`, `agreement` or `table`."""
    statement: str


@verb
def assess(
    map: Any,
    reference: Any = None,
    *,
    from_: Any = None,
    to: Any = None,
    crosswalk: Any = None,
    design: str | None = None,
    strata: Any = None,
    area: Any = None,
    resolution: float | None = None,
    table: PathLike | None = None,
    report: PathLike | None = None,
    workers: int | None = None,
    tile_size: int | None = None,
    overwrite: bool = False,
) -> Assessment:
    """Compare a map, or a table of predictions, with a reference.

    Args:
        map: A class raster, or a table with a `class` column.
        reference: `Labels`, or what that takes as its path. Its legend also names an unnamed map's codes.
            A table with both a `map` and a `reference` column needs none.
        from_, to, crosswalk: For a map in another legend than the reference: its own legend; the one to
            translate it into, by default the reference's; a table to do that by.
        design: `stratified` or `random`, for a probability sample. Points from `sample` say so themselves.
        strata: A raster of the strata, or a table of their sizes. By default they are the map's classes.
        area: Polygons, or a raster's valid cells, to which the assessment is limited.
        resolution: The cell size in metres, where a table of strata counts cells that are not the map's.
        table, report: The figures by class as CSV; one HTML page.
    """
    engine, labels = Engine.of(workers, tile_size), Labels.of(reference)
    if design not in (None, "stratified", "random"):
        raise unknown("--design", str(design), ("stratified", "random"))
    if design == "random" and strata is not None:
        raise InputError("--strata belongs to --design stratified; a simple random sample has none.")
    stated = Sampling(design or (None if strata is None else "stratified"), strata, resolution)
    with Outputs(overwrite) as outputs:
        table_path, page = outputs.claim_if(table, [".csv"]), outputs.claim_if(report, pages.SUFFIXES)
        outputs.protect([map, labels.path, labels.legend, strata, area, from_, to, crosswalk])
        is_across = any(given is not None for given in (from_, to, crosswalk))
        figures: list[Figure] = []
        if is_table(map):
            from landloom.workflows.accuracy.assess_table import assess_table

            if area is not None or is_across:
                raise InputError(
                    "--area, --from, --to and --crosswalk apply to maps, not to a table of predictions."
                )
            kind, accuracy = assess_table(map, labels, stated)
        elif labels.path is None:
            raise InputError("A map is assessed against a reference. Add --reference PATH.")
        else:
            raster = ClassRaster(map, labels.crs)
            classes: Classes = raster.classified(engine, legend=from_)
            if labels.legend is not None and not classes.legend.named and crosswalk is None:
                # What is ignored in the reference must still count on the map, unless it is no class at all.
                given = read_legend(labels.legend, classes.legend, classes.where)
                known = {*given.by_name, *(str(code) for code in given.by_code)}
                no_class = [value for value in as_list(labels.ignore) if fold(value) not in known]
                classes = raster.classified(engine, legend=given, ignore=no_class)
            study, placed = open_area(area, classes.grid, labels.crs), labels.place(classes.grid, engine)
            if not tiles(study.grid, placed.footprints, classes.footprints(study.grid)):
                raise disjoint(f"The reference {placed.where}", placed.extent, "the map", study.grid)
            if is_across:
                if stated.design == "stratified" and strata is None:
                    raise InputError(
                        "The strata are the map's own classes, which translation merges. Give it as --strata"
                        " too."
                    )
                classes, placed = with_reference(classes, placed, to, crosswalk)
            elif labels.legend is not None and not are_alike(classes.legend, placed.whole_legend):
                raise InputError(
                    f"{classes.where} is not in the reference's legend. To translate it, give that legend as"
                    " --to too."
                )
            # Whoever labels a sample of the map has seen the map's codes, whoever made those up.
            is_sample = "stratum_px" in getattr(placed, "table", ())
            legend, (_, positions) = unite(
                [replace(classes.legend, own_codes=True) if is_sample else classes.legend, placed.legend],
                [classes.where, placed.where],
                labels.legend is not None or is_across,
            )
            kind, accuracy = _assess_map(classes, placed, legend, positions, study, stated, engine)
            if page:
                figures = _figures(classes, placed, legend, positions, study, engine)
        if flat := [
            c.name
            for c in accuracy.classes
            if 0 in (c.users_accuracy_se, c.producers_accuracy_se, c.area_share_se)
        ]:
            note(
                f"Some intervals of {listing(flat)} have no width, because the sample shows no variation"
                " there. That is not certainty: n points with no error allow an error rate of up to 3/n."
            )
        result = Assessment(**vars(accuracy), kind=kind, statement=_STATEMENTS[kind])
        if table_path:
            write_table(plain(result.classes), table_path)
        if page:
            pages.write(page, "assess", result, figures=figures)
        return result


def _assess_map(
    classes: Classes,
    placed: PlacedLabels,
    legend: Legend,
    positions: Array,
    study: Area,
    stated: Sampling,
    engine: Engine,
) -> tuple[str, Accuracy]:
    areas = measure(classes, study, engine).classes
    sampled = None
    if not isinstance(placed, RasterLabels):
        from landloom.workflows.accuracy.assess_points import assess_points

        sampled = assess_points(classes, placed, legend, positions, study, areas, stated, engine)
    elif stated.design:
        raise InputError(f"{placed.where} is a raster. --design and --strata are for a sample of points.")
    accuracy = sampled or score(_cross(classes, placed, legend, positions, study, engine), legend)
    mapped = [entry.area_ha for entry in areas] + [0.0] * (len(legend) - len(areas))
    entries = [
        replace(c, mapped_ha=ha, area_ha=c.area_ha if sampled else ha)
        for c, ha in zip(accuracy.classes, mapped, strict=True)
    ]
    if absent := [entry.name for entry in entries[len(areas) :] if entry.samples]:
        note(f"The reference has classes that the map lacks, and these count as errors: {listing(absent)}.")
    kind = "probability sample" if sampled else "agreement" if isinstance(placed, RasterLabels) else "labels"
    return kind, replace(accuracy, classes=entries)


def _cross(
    classes: Classes, placed: PlacedLabels, legend: Legend, positions: Array, study: Area, engine: Engine
) -> Array:
    """Counts of (map, reference) classes."""
    size = len(legend)

    def count(window: Window) -> Array:
        if isinstance(placed, RasterLabels):
            mapped, true = classes.read(study.grid, window), read_within(placed.map, study, window)
        else:
            cells = cells_within(placed, study, window)
            mapped, true = cells.pick(classes.read(study.grid, window), window), cells.classes
        # The map's nodata gets the first row, so that it can be told.
        return crosstab(mapped + 1, recode(true, positions), (size + 1, size))

    windows = engine.tiles(study.grid, placed.footprints, study.footprints)
    counts = sum(engine.run(count, windows, "Assessing"), np.zeros((size + 1, size), np.int64))
    unmapped, counts = counts[0].sum(), counts[1:]
    if not counts.any():
        raise InputError(
            f"No label of {placed.where} lies on a mapped cell of {classes.where} within the area."
        )
    if unmapped:
        note(
            f"{unmapped:,} reference cells lie on the map's nodata and are left out; {counts.sum():,} are"
            " compared."
        )
    if looks_recoded(counts) and not (classes.legend.named and placed.legend.named):
        note(
            "The map and the reference follow each other under different codes. Are they in the same legend?"
        )
    return counts


def _figures(
    classes: Classes, placed: PlacedLabels, legend: Legend, positions: Array, study: Area, engine: Engine
) -> list[Figure]:
    previews = Previews(study.grid, tiles(study.grid, study.footprints, classes.footprints(study.grid)))
    mapped = previews.of(lambda window: read_within(classes, study, window), engine, NO_CLASS)
    true = [recode(view, positions) for view in pages.label_views(placed, study, previews, engine)]
    ground = [paint_classes(view, legend) for view in mapped]
    return pages.figures(
        previews, pages.class_pane("Reference", true, legend, ground), pages.class_pane("Map", mapped, legend)
    )
