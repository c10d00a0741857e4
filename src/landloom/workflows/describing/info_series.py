"""`info` of a series: its bands, dates and cloud cover."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import Band
from landloom.features.profile import Profile, by_band
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.classes.labels import Labels
from landloom.sources.files import is_table
from landloom.sources.time.acquisitions import holds_several_dates
from landloom.sources.time.series import Series
from landloom.workflows.inputs import open_inputs
from landloom.workflows.models.survey import survey
from landloom.workflows.verbs import Result


@dataclass(frozen=True, kw_only=True)
class SeriesInfo(Result):
    kind: str = "series"
    bands: list[dict[str, Any]]
    calendar: str
    steps: list[str]
    cloud_cover: float
    """The share of observations that are cloud, shadow or nodata. Of a large cube, it is an estimate."""
    masks: list[str] = field(default_factory=list)
    dates: list[dict[str, Any]] = field(default_factory=list)
    width: int | None = None
    height: int | None = None
    resolution_m: float | None = None
    extent: str | None = None
    samples: int | None = None
    classes: list[dict[str, Any]] = field(default_factory=list)


def is_series(source: Any) -> bool:
    """Whether `info` should read a bare path or object as one."""
    if not is_table(source):
        return holds_several_dates(source)
    from landloom.sources.tables import read_table
    from landloom.sources.time.observations import looks_like_series

    return looks_like_series(read_table(source))


def describe_series(series: Series, labels: Labels, engine: Engine) -> SeriesInfo:
    (opened,) = open_inputs(series, {}, engine, labels.field)
    source: Any = opened.source
    if not opened.has_grid:
        from landloom.workflows.training.table_study import Rows

        sample = Rows(opened).survey()
        facts = {
            "samples": len(source.attributes),
            "cloud_cover": source.missing_share,
            "classes": _classes(source, labels),
        }
    else:
        sample, hidden, grid = (
            survey([source], Area(source.grid), engine),
            source.hidden_shares(),
            source.grid,
        )
        facts = {
            "cloud_cover": float(hidden.mean()),
            "dates": [
                {"date": str(date or n), "cloud_cover": float(share)}
                for n, (date, share) in enumerate(zip(source.dates, hidden, strict=True), 1)
            ],
            "masks": [mask.band.role for mask in source.example.masks],
            "width": grid.width,
            "height": grid.height,
            "resolution_m": grid.cell_m,
            "extent": grid.extent,
        }
    bands = band_ranges(source.bands, by_band(sample, source.steps))
    return SeriesInfo(bands=bands, calendar=str(source.calendar), steps=source.calendar.labels(), **facts)


def band_ranges(bands: Sequence[Band], values: Array) -> list[dict[str, Any]]:
    return [
        {**vars(band), "low": p.dark, "median": p.median, "high": p.bright}
        for band, p in zip(bands, map(Profile.of, values), strict=True)
    ]


def _classes(table: Any, labels: Labels) -> list[dict[str, Any]]:
    """A table to predict needs none."""
    from landloom.sources.classes.vector_labels import classify_rows, count_classes
    from landloom.sources.vectors import coordinate_columns

    try:
        return count_classes(
            *classify_rows(
                table.attributes.drop(columns=coordinate_columns(table.attributes)), labels, table.where
            )
        )
    except InputError:
        if labels.field or labels.legend is not None:
            raise
        return []
