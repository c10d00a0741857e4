"""From a tile function to a finished map, for every verb that makes one."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.legend import NO_CLASS, Legend
from landloom.core.progress import note
from landloom.core.settings import parse_area
from landloom.mapping.outputs import RASTER, Outputs, PathLike, forget_tiles, scratch_beside
from landloom.mapping.tables import write_table
from landloom.mapping.tiles import Engine
from landloom.mapping.writers import MAP_SUFFIXES, LayerWriter, MapWriter
from landloom.workflows import pages
from landloom.workflows.areas import AreaCounter, ClassArea, ZoneAreas
from landloom.workflows.previews import Previews
from landloom.workflows.verbs import Result


class Tile(NamedTuple):
    classes: Array
    probabilities: Array | None = None
    filled: int = 0
    """Cells of which some bands were estimated."""


@dataclass(frozen=True, kw_only=True)
class Mapped(Result):
    path: Path
    width: int
    height: int
    resolution_m: float
    classes: list[ClassArea]
    """As mapped. Unbiased areas come from `sample` and `assess`."""
    zones: list[ZoneAreas] | None


class Painting:
    """The files of one map. They are claimed at once, before any work."""

    def __init__(
        self,
        outputs: Outputs,
        output: PathLike,
        min_area: str | float | None,
        zones: Any,
        report: PathLike | None,
        table: PathLike | None = None,
        layers: Sequence[PathLike | None] = (None, None),
    ) -> None:
        """`layers` are the probabilities and the confidence."""
        if min_area is not None:
            parse_area(min_area)
        self._output, self._min_area, self._zones = Path(output), min_area, zones
        self.staged, self.page = outputs.claim(output, MAP_SUFFIXES), outputs.claim_if(report, pages.SUFFIXES)
        self._table = outputs.claim_if(table, [".csv"])
        self._layers = [outputs.claim_if(path, RASTER) for path in layers]
        self.keeps_probabilities = any(self._layers)
        outputs.protect([getattr(zones, "path", zones)])

    def paint(
        self,
        work: Callable[[Window], Tile],
        windows: list[Window],
        grid: Grid,
        legend: Legend,
        engine: Engine,
        tags: Mapping[str, str],
    ) -> dict[str, Any]:
        """Returns the fields of `Mapped`."""
        names = [entry.label for entry in legend], ["confidence"]
        layers = [
            LayerWriter(path, grid, own) if path else None
            for path, own in zip(self._layers, names, strict=True)
        ]
        writer, counter = MapWriter(self.staged, grid, legend), AreaCounter(grid, legend, self._zones)
        painted = _painted(engine.spread(work, windows, "Mapping"), windows, *layers)
        if self._min_area is not None:
            from landloom.mapping.sieve import sieve

            painted = sieve(painted, grid, self._min_area, scratch_beside(self.staged), engine)
        self.previews = Previews(grid, windows if self.page else [])
        self.views = self.previews.blank(NO_CLASS)
        for window, classes in painted:
            writer.write(window, classes)
            counter.add([counter.count(window, classes)])
            self.previews.add(self.views, window, classes)
        areas = counter.areas()
        if not any(entry.pixels for entry in areas.classes):
            forget_tiles(self.staged)
            raise InputError("No cell of the output grid has data. Check --area, --like and the masks.")
        writer.finish(engine, tags)
        for layer in filter(None, layers):
            layer.finish(engine, tags)
        if self._table:
            write_table(areas.rows(), self._table)
        return {
            "path": self._output,
            "width": grid.width,
            "height": grid.height,
            "resolution_m": grid.cell_m,
            **areas._asdict(),
        }

    def tags(self, maker: str, inputs: Mapping[str, Sequence[str]], smooth: bool = False) -> dict[str, str]:
        """Names only: a map is passed on, and the folders that it was made in are nobody else's business."""
        names = {
            name: [Path(path.partition("?")[0]).name for path in paths[:50]] for name, paths in inputs.items()
        }
        return {
            "LANDLOOM_MODEL": maker,
            "LANDLOOM_INPUTS": json.dumps(names),
            "LANDLOOM_CLEANUP": json.dumps({"min_area": self._min_area, "smooth": smooth}),
        }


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
