"""`sample`: points to label, either as a probability sample or where the model is least sure."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from landloom.assessment import allocation
from landloom.assessment.spacing import first_apart
from landloom.core import limits, lottery
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing, unknown
from landloom.core.grid import Window
from landloom.core.lattice import cell_hectares
from landloom.core.progress import note
from landloom.core.settings import as_list
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.points import POINT_SUFFIXES, write_points
from landloom.mapping.tiles import Engine
from landloom.report.wording import distance
from landloom.sources.area import Area, open_area
from landloom.sources.classes.classmap import Classes, ClassRaster
from landloom.sources.classes.confidence import open_confidence
from landloom.workflows.areas import measure, read_within
from landloom.workflows.verbs import Result, verb

_MARGIN = 0.03
_FLOOR = 50
_UNCERTAIN_POINTS = 100
_SPARE_CANDIDATES = 50
_MOST_CANDIDATES = 2_000_000


@dataclass(frozen=True)
class SampledStratum:
    code: int | None
    name: str
    pixels: int
    area_ha: float
    points: int


@dataclass(frozen=True, kw_only=True)
class Sample(Result):
    path: Path
    design: str
    points: int
    expected_margin: float | None
    """Half the width of the 95% interval of overall accuracy, if the map is as accurate as expected."""
    strata: list[SampledStratum]


@verb
def sample(
    map: Any,
    *,
    output: PathLike,
    design: str | None = None,
    size: int | None = None,
    margin: float | None = None,
    expected_accuracy: float = 0.8,
    floor: int | None = None,
    spacing: float | None = None,
    uncertain: Any = None,
    area: Any = None,
    legend: Any = None,
    ignore: Any = None,
    crs: Any = None,
    seed: int = 0,
    workers: int | None = None,
    tile_size: int | None = None,
    overwrite: bool = False,
) -> Sample:
    """Draw points from a map. Fill in their `reference` column, and give the file to `assess`.

    Args:
        output: A `.gpkg`, `.geojson`, `.shp` or `.csv`. It carries the design in its columns.
        design: `stratified` by the map's classes (the default), or simple `random`.
        size: The number of points. By default, enough for `margin`.
        margin: The wanted half-width of the 95% interval of overall accuracy; 0.03 by default.
        expected_accuracy: A guess, from which the size follows. 0.5 is the safest.
        floor: The fewest points in a class; 50 by default, or what `size` allows.
        spacing: The least distance between points, in metres.
        uncertain: A confidence raster. Picks the least certain places, to label for training instead.
    """
    engine = Engine.of(workers, tile_size)
    kind = _check(design, size, margin, expected_accuracy, floor, spacing, uncertain is not None)
    with Outputs(overwrite) as outputs:
        staged = outputs.claim(output, POINT_SUFFIXES)
        outputs.protect([map, uncertain, area, legend])
        classes = ClassRaster(map, crs).classified(engine, legend=legend, ignore=as_list(ignore))
        grid, study = classes.grid, open_area(area, classes.grid, crs)
        # On the usual tiles, so that not even the last digit of a stratum's area follows the tile size.
        areas = measure(classes, study, Engine(engine.workers)).classes
        cells, hectares = (
            np.array([entry.pixels for entry in areas]),
            np.array([entry.area_ha for entry in areas]),
        )
        if not cells.any():
            raise InputError(f"{classes.where} has no mapped cell within the area.")
        if kind == "random":
            stratum_of, cells, hectares = (
                np.zeros(len(areas), np.int32),
                cells.sum(keepdims=True),
                hectares.sum(keepdims=True),
            )
            names: list[tuple[int | None, str]] = [(None, "all")]
        else:
            stratum_of, names = (
                np.cumsum(cells > 0, dtype=np.int32) - 1,
                [(c.code, c.name) for c in areas if c.pixels],
            )
            cells, hectares = cells[cells > 0], hectares[cells > 0]
        if kind == "uncertain":
            size, confidence = size or _UNCERTAIN_POINTS, open_confidence(uncertain, crs)
            # Doubt lies along edges, so without spacing the points would crowd on a few of them.
            spacing = math.sqrt(hectares.sum() * 1e4 / size) / 4 if spacing is None else spacing
            quotas = allocation.allocate(size, np.sqrt(hectares), min(floor or 1, size // len(cells)), cells)
        else:
            quotas = _quotas(size, margin or _MARGIN, expected_accuracy, floor, hectares, cells)
        limits.check("Points in the sample", quotas.sum(), limits.SAMPLE_POINTS, "Ask for a wider --margin.")

        def priority(window: Window, rows: Array, cols: Array) -> Array:
            chance = lottery.draw(rows + window.row, cols + window.col, seed)
            if kind == "uncertain":
                return confidence.read(grid, window)[0, rows, cols] + 1e-6 * chance
            # An exponential race: a cell's chance follows its ground area, in any CRS.
            return -np.log(chance) / cell_hectares(grid, window)[rows, cols]

        wanted = (
            np.minimum(quotas * _SPARE_CANDIDATES + 2000, np.maximum(quotas, _MOST_CANDIDATES // len(quotas)))
            if spacing
            else quotas
        )
        strata, rows, cols = _best_cells(classes, study, stratum_of, wanted, priority, engine)
        if spacing:
            kept = first_apart(grid.to_space(rows + 0.5, cols + 0.5), strata, quotas, spacing)
            strata, rows, cols = strata[kept], rows[kept], cols[kept]
        drawn = np.bincount(strata, minlength=len(quotas))
        _check_shortfall(kind, [name for _, name in names], drawn, quotas, spacing)
        order = np.random.default_rng(seed).permutation(len(rows))
        strata, rows, cols = strata[order], rows[order] + 0.5, cols[order] + 0.5
        columns: dict[str, Any] = {
            "sample_id": np.arange(1, len(rows) + 1),
            "reference": [None] * len(rows),
            "design": [kind] * len(rows),
        }
        if kind != "uncertain":
            codes = np.array([code or 0 for code, _ in names])
            columns |= {
                "stratum": codes[strata],
                "stratum_ha": hectares[strata],
                "stratum_px": cells[strata],
                "total_ha": np.full(len(rows), hectares.sum()),
            }
        write_points(staged, columns, grid, rows, cols, classes.legend)
        return Sample(
            path=Path(output),
            design=kind,
            points=len(rows),
            expected_margin=(
                None if kind == "uncertain" else allocation.margin_of(drawn, hectares, expected_accuracy)
            ),
            strata=[
                SampledStratum(*name, int(n), float(ha), int(points))
                for name, n, ha, points in zip(names, cells, hectares, drawn, strict=True)
            ],
        )


def _check(
    design: str | None,
    size: int | None,
    margin: float | None,
    accuracy: float,
    floor: int | None,
    spacing: float | None,
    uncertain: bool,
) -> str:
    if design not in (None, "stratified", "random"):
        raise unknown("--design", str(design), ("stratified", "random"))
    if size is not None and margin is not None:
        raise InputError("Give --size or --margin, not both: each follows from the other.")
    if uncertain and (design or margin):
        raise InputError(
            "--uncertain does not draw a probability sample, so it takes neither --design nor --margin."
        )
    for option, value, low, high in (
        ("size", size, 2, limits.SAMPLE_POINTS),
        ("margin", margin, 0.001, 0.3),
        ("expected-accuracy", accuracy, 0.01, 0.99),
        ("floor", floor, 0, limits.SAMPLE_POINTS),
        ("spacing", spacing, 0, 1e7),
    ):
        if value is not None and not low <= value <= high:
            raise InputError(f"--{option} is {value:g}; it must be between {low:g} and {high:,}.")
    return "uncertain" if uncertain else design or "stratified"


def _quotas(
    size: int | None, margin: float, accuracy: float, floor: int | None, hectares: Array, cells: Array
) -> Array:
    if size is None:
        least = max(_FLOOR if floor is None else floor, 2) if len(cells) > 1 else 2
        return allocation.allocate_for_margin(margin, accuracy, hectares, least, cells)
    least = max(min(_FLOOR, size // len(cells) // 2) if floor is None else floor, 2)
    if (needed := np.minimum(least, cells).sum()) > size:
        raise InputError(
            f"--size {size} is too small for {least} points in each of {len(cells)} classes. Ask for {needed}"
            " or more, or lower --floor."
        )
    return allocation.allocate(size, hectares, least, cells)


def _best_cells(
    classes: Classes,
    study: Area,
    stratum_of: Array,
    wanted: Array,
    priority: Callable[[Window, Array, Array], Array],
    engine: Engine,
) -> Array:
    """The (stratum, row, column) of each stratum's cells of lowest priority, in that order."""

    def best(found: Array) -> Array:
        found = found[:, np.lexsort(found[1::-1])]
        strata = found[0].astype(np.int64)
        return found[:, np.arange(len(strata)) - np.searchsorted(strata, strata) < wanted[strata]]

    def search(window: Window) -> Array:
        found = read_within(classes, study, window)
        rows, cols = np.nonzero(found >= 0)
        strata, priorities = stratum_of[found[rows, cols]], priority(window, rows, cols)
        # The bar only ever falls, and only below cells that cannot be among the best.
        near = priorities <= bar[strata]
        return best(
            np.array([strata[near], priorities[near], rows[near] + window.row, cols[near] + window.col])
        )

    kept, bar = np.empty((4, 0)), np.full(len(wanted), np.inf)
    for found in engine.run(
        search, engine.tiles(study.grid, study.footprints, classes.footprints(study.grid)), "Drawing points"
    ):
        kept = best(np.concatenate([kept, found], axis=1))
        counts = np.bincount(kept[0].astype(np.int64), minlength=len(wanted))
        full = (counts == wanted) & (counts > 0)
        bar[full] = kept[1, np.cumsum(counts)[full] - 1]
    return kept[[0, 2, 3]].astype(np.int64)


def _check_shortfall(kind: str, names: list[str], drawn: Array, quotas: Array, spacing: float | None) -> None:
    short = [f"{names[k]} ({drawn[k]} of {quotas[k]})" for k in np.flatnonzero(drawn < quotas)]
    if not drawn.any():
        raise InputError("The confidence raster has no value on any mapped cell. Is it this map's?")
    if kind != "uncertain" and (drawn < np.minimum(quotas, 2)).any():
        raise InputError(
            f"Points {distance(spacing or 0)} apart leave too few for {listing(short)}. Lower --spacing."
        )
    if short:
        note(f"There is no room for all the points {distance(spacing or 0)} apart in {listing(short)}.")
    if spacing and kind != "uncertain":
        note(
            "Spacing makes cells in small, crowded patches a little less likely to be drawn; the estimates"
            " take no account of that."
        )
