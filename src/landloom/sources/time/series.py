"""Imagery through time: a cube of dated rasters, or a table of pixel series."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from landloom.sources.files import is_table
from landloom.sources.time.seasons import Calendar, SeriesSettings
from landloom.sources.time.timed import TimedImagery

if TYPE_CHECKING:
    from landloom.sources.time.cube import Cube
    from landloom.sources.time.series_table import SeriesTable


@dataclass(frozen=True)
class Series(TimedImagery):
    """Imagery through time. It takes the arguments of `Image`, and one more.

    Args:
        path: A folder, glob or list of dated rasters or products; STAC;
            a stack with a layer for each date; a NetCDF file,
            Zarr store or xarray object with a time dimension; or a long or wide table of pixel series.
        season_start: Where a year begins, such as "09-01". By default, at the first date.
    """

    def open(
        self, calendar: Calendar | SeriesSettings | None = None, field: str | None = None
    ) -> "Cube | SeriesTable":
        """On a model's calendar, or else on its own. `field` is a table's column of labels."""
        if is_table(self.path):
            from landloom.sources.time.series_table import open_table

            return open_table(self, calendar or SeriesSettings(), field)
        from landloom.sources.time.cube import open_cube

        return open_cube(self, calendar or SeriesSettings())
