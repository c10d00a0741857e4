"""`translate`: a map in another legend and on another grid, by a class table."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from landloom.core.crosswalk import Crosswalk
from landloom.core.grid import Window
from landloom.core.legend import NO_CLASS
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area, disjoint, open_area
from landloom.sources.classes.classmap import Classes
from landloom.sources.classes.crosswalks import find_crosswalk
from landloom.sources.classes.maps import Map, Translated
from landloom.sources.files import choose_grid
from landloom.workflows import pages
from landloom.workflows.areas import read_within
from landloom.workflows.painting import Mapped, Painting, Tile
from landloom.workflows.resuming import resumable
from landloom.workflows.verbs import verb


@dataclass(frozen=True, kw_only=True)
class Translation(Mapped):
    crosswalk: list[dict[str, Any]]
    derived: bool
    """The table comes from model-labelled attributes."""


@verb
def translate(
    map: Any,
    *,
    output: PathLike,
    to: Any = None,
    from_: Any = None,
    crosswalk: Any = None,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    min_area: str | float | None = None,
    zones: Any = None,
    table: PathLike | None = None,
    report: PathLike | None = None,
    workers: int | None = None,
    tile_size: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> Translation:
    """Recode a map, then take the nearest cell going finer or the majority going coarser.

    Args:
        map: A class raster or polygons, or a `Map`.
        to, from_: Legends. `to` may be "parent", one level up; without it or a table, the classes stay.
        crosswalk: A table, or a dict, of `from` and `to` codes or names. By default one is derived.
        table: Where to write the table in use, as CSV that `crosswalk` takes back.

    The other arguments are those of `predict`.
    """
    engine, given = Engine.of(workers, tile_size, scheduler), Map.of(map, legend=from_)
    with Outputs(overwrite) as outputs:
        painting, table_path = (
            Painting(outputs, output, min_area, zones, report),
            outputs.claim_if(table, [".csv"]),
        )
        outputs.protect([given.path, given.legend, to, crosswalk, area, like])
        source = given.classes(engine, resolution)
        if (
            to is None
            and crosswalk is None
            and (like is not None or resolution or min_area or not source.rasters)
        ):
            found = Crosswalk(source.legend, source.legend, np.arange(len(source.legend)))
        else:
            found = find_crosswalk(source.legend, source.where, to, crosswalk, source.whole_legend)
        grid = choose_grid(source.grid, like, resolution, given.crs)
        study, translated = open_area(area, grid, given.crs), Translated(source, found)
        if not (windows := engine.tiles(grid, study.footprints, source.footprints(grid))):
            raise disjoint(source.where, source.grid.extent, "the output grid, within the area,", grid)
        facts = given, list(source.rasters), found.rows(), grid
        engine = resumable(engine, painting.staged, facts, masks=(area,), crs=given.crs)
        derived = found.similarities is not None and bool((found.similarities < 1).any())
        tags = painting.tags(f"a {'model-labelled ' * derived}class table", {"map": [source.where]})
        mapped = painting.paint(
            partial(_tile, translated, study), windows, grid, translated.legend, engine, tags
        )
        result = Translation(**mapped, crosswalk=found.rows(), derived=derived)
        if table_path:
            write_table(result.crosswalk, table_path)
        if painting.page:
            before = painting.previews.of(partial(read_within, source, study), engine, NO_CLASS)
            panes = (
                pages.class_pane("Translation", painting.views, translated.legend),
                pages.class_pane("Source", before, source.legend),
            )
            pages.write(painting.page, "translate", result, figures=pages.figures(painting.previews, *panes))
        return result


def _tile(classes: Classes, study: Area, window: Window) -> Tile:
    return Tile(read_within(classes, study, window).astype(np.int16))
