"""`change`: what became what between two dates or more."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from landloom.assessment.confusion import crosstab, looks_recoded
from landloom.assessment.transitions import Transition, Transitions, jumps, summarise
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Window
from landloom.core.lattice import cell_hectares
from landloom.core.legend import Legend
from landloom.core.progress import note
from landloom.core.settings import as_list, parse_area
from landloom.mapping.outputs import Outputs, PathLike, scratch_beside
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine, tiles
from landloom.mapping.writers import MAP_SUFFIXES
from landloom.report.wording import percent
from landloom.sources.area import open_area
from landloom.sources.classes.classmap import Classes, ClassRaster
from landloom.sources.classes.confidence import open_confidence
from landloom.sources.files import choose_grid, describe
from landloom.sources.zones import PlacedZones
from landloom.workflows import pages
from landloom.workflows.changes.change_map import change_figures, write_change_map
from landloom.workflows.changes.dates import TRANSLATE, Dates, name_dates
from landloom.workflows.previews import Previews
from landloom.workflows.resuming import resumable
from landloom.workflows.translation.across import in_one_legend, own_legends
from landloom.workflows.verbs import Result, plain, verb


@dataclass(frozen=True, kw_only=True)
class Interval(Transitions):
    before: str
    after: str
    years: float | None
    """If the file names give the dates."""
    rate: float
    """The share of the ground that changed: in a year if `years` is known, else in the interval."""
    suppressed_ha: float
    """Change that was undone for low confidence or small size."""
    warning: str | None = None


@dataclass(frozen=True)
class ZoneChange:
    zone: str
    total_ha: float
    changed_ha: float
    transitions: list[Transition]


@dataclass(frozen=True, kw_only=True)
class Change(Result, Interval):
    """From the first date to the last."""

    path: Path
    intervals: list[Interval]
    zones: list[ZoneChange] | None


@verb
def change(
    *maps: Any,
    output: PathLike,
    legend: Any = None,
    from_: Any = None,
    to: Any = None,
    crosswalk: Any = None,
    ignore: Any = None,
    confidence: Sequence[Any] = (),
    min_confidence: float = 0.6,
    min_area: str | float | None = None,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    crs: Any = None,
    zones: Any = None,
    table: PathLike | None = None,
    report: PathLike | None = None,
    workers: int | None = None,
    tile_size: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Change:
    """Compare class maps, given oldest first.

    Args:
        output: The from-to map of the first and last date: a `.tif`, or a `.gpkg` for polygons.
        legend: Names and colours for the maps' codes. `ignore` lists codes that mean "no data".
        from_, to, crosswalk: For maps in different legends: a list with the legend of each; the one to
            compare them in; a table into it. See `docs/translation.md`.
        confidence: A raster for each map. Change is undone where either date is below `min_confidence`.
        min_area: Patches of one transition that are smaller, such as "5ha", are undone.
        like, resolution: The grid. By default the coarsest map's, since finer detail would look like change.
        zones: Polygons, or `Zones`, to report change for.
        table, report: The transitions as CSV; one HTML page.
    """
    engine = Engine.of(workers, tile_size, scheduler)
    confidence = confidence if isinstance(confidence, list | tuple) else [confidence]
    if len(maps) < 2:
        raise InputError(f"change needs at least two maps, oldest first, and was given {len(maps)}.")
    if len(confidence) not in (0, len(maps)):
        raise InputError(
            f"There are {len(maps)} maps and {len(confidence)} confidence rasters. Give --confidence once for"
            " each map, in the same order."
        )
    if not 0 <= min_confidence <= 1:
        raise InputError(f"--min-confidence is {min_confidence:g}; it must be between 0 and 1.")
    if min_area is not None:
        parse_area(min_area)
    with Outputs(overwrite) as outputs:
        staged = outputs.claim(output, MAP_SUFFIXES)
        table_path, page = outputs.claim_if(table, [".csv"]), outputs.claim_if(report, pages.SUFFIXES)
        outputs.protect(
            [*maps, *confidence, legend, to, crosswalk, area, like, getattr(zones, "path", zones)]
        )
        rasters = [ClassRaster(one, crs) for one in maps]
        coarsest = next(
            one.grid
            for one in rasters
            if 1.05 * one.grid.cell_m > max(other.grid.cell_m for other in rasters)
        )
        grid = choose_grid(coarsest, like, resolution, crs)
        if moved := [one.where for one in rasters if one.grid.offset_in(grid) is None]:
            note(f"Resampled to the output grid, which can add false change along edges: {listing(moved)}.")
        is_across = any(given is not None for given in (from_, to, crosswalk))
        classified: Sequence[Classes] = [
            one.classified(engine, grid, own, as_list(ignore))
            for one, own in zip(rasters, own_legends(from_, legend, len(maps)), strict=True)
        ]
        if is_across:
            classified = in_one_legend(classified, to, crosswalk)
        facts = (
            [one.rasters for one in rasters],
            legend,
            from_,
            to,
            crosswalk,
            ignore,
            min_confidence,
            min_area,
            grid,
        )
        engine = resumable(
            engine,
            staged,
            facts,
            crs,
            getattr(zones, "field", None),
            masks=(area, getattr(zones, "path", zones), *confidence),
            crs=crs,
        )
        confidences = [open_confidence(one, crs) for one in confidence]
        if far := [
            describe(one)
            for one, opened in zip(confidence, confidences, strict=True)
            if not tiles(grid, opened.footprints(grid))
        ]:
            raise InputError(f"The confidence raster {listing(far)} does not overlap the maps.")
        dates = Dates(
            classified,
            legend is not None or is_across,
            open_area(area, grid, crs),
            confidences,
            min_confidence,
            min_area,
            scratch_beside(staged),
            engine,
        )
        placed, last = None if zones is None else PlacedZones(zones, grid), len(maps) - 1
        names, years = name_dates([one.where for one in rasters])
        measured = {}
        for pair in dict.fromkeys([*pairwise(range(len(maps))), (0, last)]):
            matrices, suppressed = _tally(dates, *pair, placed if pair == (0, last) else None)
            if legend is None and not is_across:
                _refuse_recoded(dates, *pair, matrices[None])
            span, found = years and years[pair[1]] - years[pair[0]], summarise(matrices[None], dates.legend)
            rate = found.changed_ha / found.total_ha / (span or 1)
            measured[pair] = Interval(
                **vars(found),
                before=names[pair[0]],
                after=names[pair[1]],
                years=span or None,
                rate=rate,
                suppressed_ha=suppressed,
            )
        intervals = _with_warnings([measured[pair] for pair in pairwise(range(len(maps)))])
        previews = Previews(grid, dates.windows(0, last) if page else [])
        views = write_change_map(dates, matrices[None], staged, previews, names)
        by_zone = placed and [
            _zone_change(name, matrices.get(zone, 0 * matrices[None]), dates.legend)
            for zone, name in enumerate(placed.names)
        ]
        result = Change(
            **vars(measured[0, last]), path=Path(output), intervals=intervals, zones=by_zone or None
        )
        if table_path:
            write_table(_rows(result), table_path)
        if page:
            shown = replace(
                result,
                notes=[text for text in result.notes if text not in {one.warning for one in intervals}],
            )
            pages.write(page, "change", shown, figures=change_figures(previews, views, dates.legend, names))
        return result


def _tally(
    dates: Dates, first: int, last: int, zones: PlacedZones | None
) -> tuple[dict[int | None, Array], float]:
    """Hectares by transition, for each zone and under None for the whole, and the hectares undone."""
    shape = len(dates.legend), len(dates.legend)

    def count(
        window: Window, before: Array, after: Array, doubted: Array
    ) -> tuple[dict[int | None, Array], float]:
        hectares = cell_hectares(dates.study.grid, window)
        found: dict[int | None, Array] = {None: crosstab(before, after, shape, hectares)}
        for zone, part, inside in zones.parts(window) if zones else ():
            old, new, weights = (values[part.within(window)][inside] for values in (before, after, hectares))
            found[zone] = crosstab(old, new, shape, weights)
        return found, float(hectares[doubted].sum())

    totals: dict[int | None, Array] = {}
    suppressed = 0.0
    for found, undone in dates.each(first, last, count):
        totals |= {zone: totals.get(zone, 0) + matrix for zone, matrix in found.items()}
        suppressed += undone
    if not totals[None].any():
        raise InputError(
            f"{dates.maps[first].where} and {dates.maps[last].where} have no mapped cell in common."
        )
    return totals, suppressed


def _refuse_recoded(dates: Dates, first: int, last: int, matrix: Array) -> None:
    before, after = dates.maps[first], dates.maps[last]
    if looks_recoded(matrix) and not (before.legend.named and after.legend.named):
        kept = percent(np.trace(matrix) / matrix.sum(), 0)
        raise InputError(
            f"{before.where} and {after.where} seem to be in different legends: only {kept} of the ground has"
            f" the same code in both. {TRANSLATE}"
        )


def _with_warnings(intervals: list[Interval]) -> list[Interval]:
    for number, factor in enumerate(jumps([interval.rate for interval in intervals])):
        interval = intervals[number]
        if factor:
            warning = (
                f"{interval.before} to {interval.after} stands out:"
                f" {percent(interval.changed_ha / interval.total_ha)} of the ground changed, {factor:.0f}"
                " times the rate of the other intervals. Unless an event explains it, the maps were made in"
                " different ways, and most of this is not change on the ground."
            )
            note(warning)
            intervals[number] = replace(interval, warning=warning)
    return intervals


def _zone_change(name: str, matrix: Array, legend: Legend) -> ZoneChange:
    found = summarise(matrix, legend)
    return ZoneChange(name, found.total_ha, found.changed_ha, found.transitions)


def _rows(result: Change) -> list[dict[str, Any]]:
    if result.zones:
        return [
            {"zone": zone.zone, **plain(transition)}
            for zone in result.zones
            for transition in zone.transitions
        ]
    spans = [*result.intervals, *([result] if len(result.intervals) > 1 else [])]
    return [
        {"before": span.before, "after": span.after, **plain(transition)}
        for span in spans
        for transition in span.transitions
    ]
