"""A class raster, or a folder of such tiles."""

from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.legend import NO_CLASS, LandClass, Legend
from landloom.core.names import fold
from landloom.mapping.tiles import Engine, tiles
from landloom.sources.classes.legends import describe_codes, read_legend, stored_legend
from landloom.sources.files import describe, open_rasters, refuse_stacked
from landloom.sources.mosaic import Mosaic, Piece, enclosing_grid
from landloom.sources.raster import Raster

_MOST_TABLE_ENTRIES = 2**20


class Classes(Protocol):
    """A map, whose cells are positions in its legend."""

    where: str
    legend: Legend
    whole_legend: Legend
    """With the classes that the map could hold, but does not."""
    grid: Grid

    @property
    def rasters(self) -> Sequence[Raster]: ...

    def footprints(self, grid: Grid) -> list[Window]: ...

    def read(self, grid: Grid, window: Window) -> Array: ...


class ClassRaster:
    """Class codes as stored, on any grid: nearest going finer, the mode going coarser."""

    def __init__(self, source: Any, crs: Any = None) -> None:
        self.where = describe(source)
        if self.where.lower().endswith((".gpkg", ".shp", ".geojson")):
            raise InputError(
                f"{self.where} holds polygons, and a class raster is needed here. `landloom translate`"
                " rasterises them."
            )
        self.rasters = open_rasters(source, crs)
        for raster in self.rasters:
            if len(raster.bands) != 1:
                raise InputError(
                    f"{raster.path} has {len(raster.bands)} bands. A class raster has one, of class codes."
                )
        refuse_stacked(self.rasters, "Give a single class raster, or a folder of its tiles.")
        self.grid = enclosing_grid([raster.grid for raster in self.rasters])
        exact = all(np.can_cast(raster.bands[0].dtype, "float32") for raster in self.rasters)
        dtype = "float32" if exact else "float64"
        pieces = [Piece(raster.grid, partial(raster.values, [0], dtype=dtype)) for raster in self.rasters]
        self.mosaic = Mosaic(pieces, 1, "classes", dtype)

    def codes_in(self, grid: Grid, windows: Sequence[Window], engine: Engine) -> list[int]:
        found: set[int] = set()
        for values in engine.run(
            lambda window: np.unique(self.mosaic.read(grid, window)), windows, "Reading classes"
        ):
            values = values[~np.isnan(values)]
            if len(odd := values[(values % 1 != 0) | (np.abs(values) >= 2**31)]):
                raise InputError(
                    f"{self.where} holds values such as {listing(odd[:3])}. Class codes are whole numbers."
                )
            found.update(values.astype(np.int64).tolist())
            limits.check(
                f"Distinct values in {self.where}", len(found), limits.CLASSES, "Is it a class raster?"
            )
        return sorted(found)

    def _stored_legend(self) -> Legend | None:
        """What the tiles that landloom wrote say of their codes, if all are such."""
        legends = [stored_legend(raster) for raster in self.rasters]
        stored = [legend for legend in legends if legend is not None]
        classes: dict[int, LandClass] = {}
        for entry in (entry for legend in stored for entry in legend):
            if fold((known := classes.setdefault(entry.code, entry)).name) != fold(entry.name):
                raise InputError(
                    f"The tiles of {self.where} have different legends: code {entry.code} is '{known.label}'"
                    f" in one and '{entry.label}' in another."
                )
        return (
            Legend.of(classes.values(), all(legend.own_codes for legend in stored))
            if len(stored) == len(legends)
            else None
        )

    def classified(
        self, engine: Engine, grid: Grid | None = None, legend: Any = None, ignore: Collection[Any] = ()
    ) -> "ClassMap":
        """Name the codes that occur on `grid`, by the user's legend or else by the raster's own."""
        grid = grid or self.grid
        own = self._stored_legend()
        if own is None:
            codes = self.codes_in(grid, tiles(grid, self.mosaic.footprints(grid)), engine)
            own = Legend.of(describe_codes(self.rasters[0], codes))
        ignored = {fold(value) for value in ignore}
        mapped = own.subset(n for n, entry in enumerate(own) if str(entry.code) not in ignored)
        given = None if legend is None else read_legend(legend, mapped, self.where)

        def is_ignored(entry: LandClass) -> bool:
            renamed = given[given.by_code[entry.code]].name if given and entry.code in given.by_code else ""
            return bool({str(entry.code), fold(entry.name), fold(renamed)} & ignored)

        kept = own.subset(position for position, entry in enumerate(own) if not is_ignored(entry))
        positions = given.look_up(kept, self.where) if given else np.arange(len(kept))
        used = np.unique(positions)
        by_code = dict.fromkeys(own.by_code, NO_CLASS) | dict(
            zip(kept.by_code, np.searchsorted(used, positions), strict=True)
        )
        return ClassMap(self, given.subset(used) if given else kept, by_code, given)


class ClassMap:
    """A class raster read as positions in its legend."""

    def __init__(
        self,
        raster: ClassRaster,
        legend: Legend,
        position_of_code: dict[int, int],
        whole: Legend | None = None,
    ) -> None:
        self.whole_legend, self.rasters = whole or legend, raster.rasters
        self.raster, self.legend, self.where, self.grid = raster, legend, raster.where, raster.grid
        codes = sorted(position_of_code) or [0]
        # One more code, past the last, stands for nodata.
        self._codes = np.array([*codes, codes[-1] + 1])
        self._positions = np.array(
            [*(position_of_code.get(code, NO_CLASS) for code in codes), NO_CLASS], np.int32
        )

    def footprints(self, grid: Grid) -> list[Window]:
        return self.raster.mosaic.footprints(grid)

    def read(self, grid: Grid, window: Window) -> Array:
        stored = self.raster.mosaic.read(grid, window)[0]
        low, none = int(self._codes[0]), int(self._codes[-1])
        codes = np.maximum(np.fmin(stored, none), low)
        if none - low < _MOST_TABLE_ENTRIES:
            table = np.searchsorted(self._codes, np.arange(low, none + 1))
            found = table.take((codes - low).astype(np.int32))
        else:
            found = np.searchsorted(self._codes, codes)
        known = np.append(self._codes[:-1], np.nan).astype(stored.dtype).take(found)
        if (strange := (known != stored) & (stored == stored)).any():
            raise InputError(
                f"{self.where} holds codes that its legend lacks:"
                f" {listing(f'{c:g}' for c in np.unique(stored[strange]))}. It was changed after landloom"
                " wrote it; remove its LANDLOOM_LEGEND tag and give a --legend."
            )
        return self._positions.take(found)
