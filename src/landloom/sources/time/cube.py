"""A cube of dated imagery, read as gap-free series on a calendar."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.progress import note
from landloom.mapping.tiles import tiles
from landloom.sources.files import describe
from landloom.sources.imagery import bands
from landloom.sources.imagery.image_source import ImageSource, rescale
from landloom.sources.imagery.ranges import INDEX_ROLES, discard_impossible, index_limit
from landloom.sources.mosaic import enclosing_grid
from landloom.sources.products.finding import find_scenes
from landloom.sources.raster import Raster
from landloom.sources.time import seasons
from landloom.sources.time.acquisitions import Acquisition, find_acquisitions
from landloom.sources.time.regular import regularise
from landloom.sources.time.seasons import Calendar, SeriesSettings
from landloom.sources.time.timed import TimedImagery

_LOOKED_AT_VALUES = 4_000_000
_LOOK_BLOCK = 32


@dataclass(frozen=True)
class Cube:
    where: str
    images: tuple[ImageSource, ...]
    dates: tuple[datetime.date | None, ...]
    days: tuple[float, ...]
    """Each image's day on the calendar."""
    calendar: Calendar
    adjustment: tuple[tuple[float, float], ...] = ()

    @property
    def bands(self) -> list[Band]:
        return self.images[0].bands

    @property
    def steps(self) -> int:
        return len(self.calendar.days)

    @property
    def depth(self) -> int:
        return len(self.bands) * (self.steps + len(self.images))

    @property
    def example(self) -> ImageSource:
        return self.images[0]

    @property
    def rasters(self) -> list[Raster]:
        return list(dict.fromkeys(raster for image in self.images for raster in image.rasters))

    @cached_property
    def grid(self) -> Grid:
        return enclosing_grid(list(dict.fromkeys(image.grid for image in self.images)))

    @property
    def scaling(self) -> tuple[float, float]:
        return self.example.scaling

    def adjusted(self, lines: Sequence[tuple[float, float]]) -> "Cube":
        return replace(self, adjustment=tuple(lines))

    def using(self, positions: Sequence[int]) -> "Cube":
        return replace(self, images=tuple(image.using(positions) for image in self.images))

    def footprints(self, grid: Grid) -> list[Window]:
        return list(dict.fromkeys(window for image in self.images for window in image.footprints(grid)))

    def read(self, grid: Grid, window: Window) -> Array:
        """(band × step, row, column). A cell that was never seen clear is NaN throughout."""
        observed = self._observed(grid, window)
        for values, limit in zip(observed, self._limits, strict=True):
            if limit:
                np.copyto(values, np.nan, where=np.abs(values) > limit)
        rescale(observed, self.adjustment)
        return regularise(observed, np.array(self.days), self.calendar).reshape(-1, *window.shape)

    def _observed(self, grid: Grid, window: Window) -> Array:
        """(band, date, cell)."""
        observed = np.empty((len(self.bands), len(self.images), *window.shape), np.float32)
        for number, image in enumerate(self.images):
            observed[:, number] = image.read(grid, window)
        return observed.reshape(*observed.shape[:2], -1)

    @cached_property
    def _look(self) -> Array:
        """Observations in a few blocks spread over the cube, or in all of a small one."""
        covered, cells = (
            tiles(self.grid, self.footprints(self.grid), size=256),
            _LOOKED_AT_VALUES // (len(self.bands) * len(self.images)),
        )
        if sum(window.cells for window in covered) > cells:
            chosen = np.random.default_rng(0).permutation(len(covered))[
                : np.clip(cells // _LOOK_BLOCK**2, 4, 12)
            ]
            middles = (
                Window(w.row + w.height // 2, w.col + w.width // 2, 0, 0)
                for w in (covered[n] for n in sorted(chosen))
            )
            covered = [middle.padded(_LOOK_BLOCK // 2) for middle in middles]
        return np.concatenate([self._observed(self.grid, window) for window in covered], axis=2)

    @cached_property
    def _limits(self) -> list[float | None]:
        return [
            index_limit(band, self._look[n]) if band.role in INDEX_ROLES else None
            for n, band in enumerate(self.bands)
        ]

    def note_impossible(self) -> None:
        for n, band in enumerate(self.bands):
            if self._limits[n]:
                discard_impossible(self._look[n].flatten(), self._limits[n], band.name, self.where)

    def hidden_shares(self) -> Array:
        """For each date, the share of the cube's ground that is cloud, shadow or nodata."""
        hidden = np.logical_or.reduce(np.isnan(self._look))
        ground = ~hidden.all(axis=0)
        return hidden[:, ground].mean(axis=1) if ground.any() else np.ones(len(hidden))


def open_cube(series: TimedImagery, calendar: Calendar | SeriesSettings) -> Cube:
    where, (scenes, box) = describe(series.path), find_scenes(series)
    found = [Acquisition(*scene) for scene in scenes] or find_acquisitions(series.path, series.crs)
    dates = [date for date, _ in found if date]
    if len(dates) < len(found):
        series.refuse_dates()
    elif period := series.period:
        found = [one for one, date in zip(found, dates, strict=True) if period[0] <= date <= period[1]]
        if not found:
            raise InputError(
                f"{where} runs from {dates[0]} to {dates[-1]}, and has no date in {series.dates}."
            )
    if len(found) < 2:
        raise InputError(
            f"{where} has a single date in the period. A series needs more; for one date, use --image."
        )
    ordinals = (
        np.array([date.toordinal() for date, _ in found if date]) if all(date for date, _ in found) else None
    )
    if isinstance(calendar, SeriesSettings):
        calendar = (
            seasons.undated(len(found), calendar)
            if ordinals is None
            else seasons.natural([ordinals], series.start, calendar, where)
        )
    elif (ordinals is None) != (calendar.start is None):
        note(seasons.step_by_step_note(where))
    days, problem = seasons.place(ordinals, len(found), calendar, series.start)
    if problem:
        raise InputError(f"{where} {problem}.")
    kept = [one for one, day in zip(found, days, strict=True) if not np.isnan(day)]
    if len(kept) < len(found):
        note(
            f"Of the {len(found)} dates of {where}, the {len(kept)} from {kept[0].date} to {kept[-1].date}"
            " are in or beside the season."
        )
    if series.start:
        note(seasons.season_note(calendar, series.start, where))
    images = [series.assemble(layers, where, box) for _, layers in kept]
    fullest = max(images, key=lambda image: len(image.channels))
    aligned = []
    for (date, _), image in zip(kept, images, strict=True):
        own = [channel.band for channel in image.channels]
        if missing := [
            band.name
            for band in (*fullest.bands, *(mask.band for mask in fullest.masks))
            if bands.find(band, own) is None
        ]:
            raise InputError(
                f"{where} lacks {listing(missing)} on {date or 'one step'}. Add that, or remove the date's"
                " other files."
            )
        aligned.append(image.using(bands.find_all(fullest.bands, image.bands, "Other dates have", where)))
    return Cube(
        where,
        tuple(aligned),
        tuple(date for date, _ in kept),
        tuple(days[~np.isnan(days)].tolist()),
        calendar,
    )
