"""The calendar that series are put on, and where in it an observation falls.

Days count from the start of the season, whichever year that is in. So a model from one year maps another.
"""

import datetime
import math
from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, Field

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.settings import Settings
from landloom.sources.time.dates import parse_season_start

_MOST_STEPS = 100
_LEAST_STEP = 5
_SAME_DAY = 1.5
"""Leap years move a composite's date by a day."""
_COVERED = 0.85
_LEAST_SEEN = 0.5
_REACH = 45
"""Observations this many days outside the calendar still help to fill its ends."""


def _ascending(days: tuple[float, ...]) -> tuple[float, ...]:
    if (np.diff(days) <= 0).any():
        raise ValueError("the days are out of order")
    return days


class SeriesSettings(Settings):
    step: int | None = Field(default=None, ge=1, le=366)
    """In days. By default the series' own dates if they are regular, else their usual gap."""
    smooth: int = Field(default=0, ge=0, le=99)
    """The steps in the window of a Savitzky-Golay filter. Below 5 it changes nothing."""


class Calendar(Settings):
    start: Annotated[str, AfterValidator(parse_season_start)] | None
    """Month-day. None if the series had no dates, and so its days are only its steps."""
    days: Annotated[tuple[float, ...], AfterValidator(_ascending)] = Field(
        min_length=2, max_length=limits.STEPS
    )
    smooth: int = Field(ge=0, le=99)

    @property
    def step(self) -> float:
        return float(np.median(np.diff(self.days)))

    def labels(self) -> list[str]:
        """Each step's day and month, or its number."""
        if self.start is None:
            return [str(number) for number in range(1, len(self.days) + 1)]
        dates = (datetime.date.fromordinal(_origin(self.start, 2001) + round(day)) for day in self.days)
        return [f"{date.day} {date:%b}" for date in dates]

    def __str__(self) -> str:
        labels = self.labels()
        return f"{len(labels)} steps" + (
            f" from {labels[0]} to {labels[-1]} ({self.days[-1] - self.days[0]:.0f} days)"
            if self.start
            else ""
        )


class Placement(NamedTuple):
    days: Array
    """Each observation's day on the calendar, or NaN if it is too far outside."""
    problem: str = ""


def _origin(start: str, year: int) -> int:
    return datetime.date(year, *map(int, start.split("-"))).toordinal()


def _origins(start: str, ordinals: Array, span: float = 366) -> list[int]:
    first, last = (
        datetime.date.fromordinal(int(day)).year for day in (ordinals.min() - span, ordinals.max())
    )
    return [_origin(start, year) for year in range(first, last + 1)]


def _period(first: float, last: float) -> str:
    return f"{datetime.date.fromordinal(round(first))}/{datetime.date.fromordinal(round(last))}"


def undated(steps: int, settings: SeriesSettings) -> Calendar:
    if settings.step:
        raise InputError("series.step is in days, and this series has no dates.")
    return Calendar(start=None, days=tuple(range(steps)), smooth=settings.smooth)


def natural(
    patterns: Sequence[Array], season_start: str | None, settings: SeriesSettings, where: str
) -> Calendar:
    """The calendar for series observed on these ordinal days: one array for a cube, several for a table."""
    patterns = [np.unique(pattern) for pattern in patterns]
    start = season_start or _earliest_start(patterns)
    offsets = [
        (
            _one_season(pattern, start, where)
            if season_start
            else pattern - max(o for o in _origins(start, pattern) if o <= pattern[0])
        )
        for pattern in patterns
    ]
    # One mistyped year must not stretch the calendar for all.
    usual_span = np.median([np.ptp(days) for days in offsets])
    longest = max((days for days in offsets if np.ptp(days) <= 2 * usual_span), key=len)
    if len(longest) < 2:
        raise InputError(
            f"{where} has a single date in the period. A series needs more; for one date, use --image."
        )
    gap = float(np.median(np.diff(longest)))
    if (
        not settings.step
        and len(longest) <= _MOST_STEPS
        and all(len(days) == len(longest) for days in offsets)
    ):
        usual = np.median(offsets, axis=0)
        if np.abs(offsets - usual).max() <= 2 * _SAME_DAY and (np.abs(np.diff(usual) - gap) <= gap / 2).all():
            return Calendar(start=start, days=tuple(usual.tolist()), smooth=settings.smooth)
    first, last = (
        np.quantile([days[0] for days in offsets], 0.25, method="lower"),
        np.quantile([days[-1] for days in offsets], 0.75, method="higher"),
    )
    step = settings.step or max(round(gap), _LEAST_STEP, math.ceil((last - first) / _MOST_STEPS))
    count = max(round((last - first) / step), 1) + 1
    limits.check(
        f"Steps of {step} days in {where}", count, limits.STEPS, "Raise series.step, or shorten --dates."
    )
    return Calendar(
        start=start, days=tuple((first + step * np.arange(count)).tolist()), smooth=settings.smooth
    )


def _earliest_start(patterns: Sequence[Array]) -> str:
    """Of the series' first days of the year, the one that follows the longest stretch with none."""
    firsts = {datetime.date.fromordinal(int(pattern[0])) for pattern in patterns}
    days = sorted({f"{date:%m-%d}".replace("02-29", "02-28") for date in firsts})
    ordinals = np.array([_origin(day, 2001) for day in days])
    return days[int(np.diff(ordinals, prepend=ordinals[-1] - 365).argmax())]


def _one_season(ordinals: Array, start: str, where: str) -> Array:
    seasons = {
        origin: days[(days >= 0) & (days < 365)]
        for origin in _origins(start, ordinals)
        for days in [ordinals - origin]
    }
    full = [origin for origin, days in seasons.items() if len(days) and np.ptp(days) >= _COVERED * 365]
    if len(full) > 1:
        raise InputError(
            f"{where} holds several whole seasons. Choose one: --dates"
            f" {listing(_period(o, o + 364) for o in full)}."
        )
    return seasons[full[0]] if full else max(seasons.values(), key=len)


def place(ordinals: Array | None, count: int, calendar: Calendar, season_start: str | None) -> Placement:
    """Observations on those ordinal days, or `count` undated ones, in the season that they cover best."""
    days = np.array(calendar.days)
    if ordinals is None or calendar.start is None:
        problem = (
            f"has {count} steps, but the model has {calendar}. Where either has no dates, the numbers must be"
            " equal"
        )
        return Placement(np.resize(days, count), "" if count == len(days) else problem)
    origins = _origins(season_start or calendar.start, ordinals, days[-1] + 1)
    covers = np.array([_coverage(ordinals - origin, days, calendar.step) for origin in origins])
    offsets = (ordinals - origins[int(covers.argmax())]).astype(float)
    nearest = days[np.abs(offsets[:, None] - days).argmin(axis=1)]
    offsets = np.where(np.abs(nearest - offsets) <= min(_SAME_DAY, calendar.step / 3), nearest, offsets)
    offsets[(offsets < days[0] - _REACH) | (offsets > days[-1] + _REACH)] = np.nan
    rivals = [
        _period(origin + days[0] - 2, origin + days[-1] + 2)
        for origin, cover in zip(origins, covers, strict=True)
        if cover >= covers.max() - 0.02
    ]
    if covers.max() < _COVERED:
        return Placement(
            offsets,
            f"runs {_period(ordinals.min(), ordinals.max())}, which covers {covers.max():.0%} of the season"
            f" of {calendar}. Give a series of that season or, if the year begins at another time here, say"
            " when with --season-start",
        )
    return Placement(
        offsets, f"holds several seasons. Choose one: --dates {listing(rivals)}" if len(rivals) > 1 else ""
    )


def _coverage(offsets: Array, days: Array, step: float) -> float:
    """The share of the calendar that lies between observations, or within a step of the first or last.

    If holes leave much of it far from any observation, it is the share that is near one.
    """
    near = offsets[(offsets >= days[0] - _REACH) & (offsets <= days[-1] + _REACH)]
    if not len(near):
        return 0.0
    margin, reach = min(step, _REACH), max(1.5 * step, _REACH)
    spanned = ((days >= near.min() - margin) & (days <= near.max() + margin)).mean()
    seen = (np.abs(near[:, None] - days).min(axis=0) <= reach).mean()
    return float(spanned if seen >= _LEAST_SEEN else min(spanned, seen))


def season_note(calendar: Calendar, season_start: str, where: str) -> str:
    used = calendar.model_copy(update={"start": season_start})
    return (
        f"With the year beginning on {season_start}, {where} is read as {used}, for a season of {calendar}."
    )


def step_by_step_note(where: str) -> str:
    return (
        f"Only one of the model and {where} has dates, so they are matched step by step. Make sure that"
        " they start in the same season."
    )
