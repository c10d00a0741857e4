"""Dates as people and data providers write them."""

import calendar
import datetime
import re
from collections.abc import Sequence
from typing import NamedTuple

from landloom.core.errors import InputError

_YEAR = r"(?P<year>(?:19|20)\d\d)"
_IN_NAMES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?<!\d){_YEAR}(?P<mark>[-_./]?)(?P<month>0[1-9]|1[0-2])(?P=mark)(?P<day>[0-3]\d)(?:T?\d{{6}})?(?![\dm])",
        rf"(?<!\d){_YEAR}(?P<mark>[-_./])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)(?![\dm])",
        rf"(?:(?<!\d)|(?<=^L[COET]\d{{7}})){_YEAR}[-_]?(?P<yday>[0-3]\d\d)(?:T?\d{{6}})?(?![\dm])",
        rf"(?<!\d)(?<!\d[-./]\d\d[-./]){_YEAR}(?:[-_.]|(?=\d\d))(?P<month>\d\d?)(?!\d|[-_.]\d+(?![\dm]))",
    )
]
MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_SPELLINGS = [
    *(
        mark.join(order)
        for mark in "-/."
        for order in (("%Y", "%m", "%d"), ("%d", "%m", "%Y"), ("%m", "%d", "%Y"))
    ),
    *("%Y%m%d", "%Y_%m_%d", "%Y-%m", "%d/%m/%y", "%m/%d/%y", "%y/%m/%d", "%d.%m.%y"),
    *(
        form.replace("%b", month)
        for form in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y")
        for month in ("%b", "%B")
    ),
]
_SPREADSHEET_EPOCH = datetime.date(1899, 12, 30)
Period = tuple[datetime.date, datetime.date]


class Dated(NamedTuple):
    date: datetime.date
    text: str
    """As written, with any time of day."""
    rest: str
    """The name without any of its dates."""


def find_date(name: str) -> Dated | None:
    """The first date in a file's or layer's name. A composite's name gives its start first.

    >>> find_date("CB4_022024_2018-08-29_2018-09-13_EVI")
    Dated(date=datetime.date(2018, 8, 29), text='2018-08-29', rest='CB4_022024_EVI')
    >>> str(find_date("MOD13Q1.A2014033.h12v10").date), find_date("NDVI_01")
    ('2014-02-02', None)
    """
    matches = [found for pattern in _IN_NAMES for found in pattern.finditer(name)]
    # A year and month alone may be a tile's number, so any fuller date goes first.
    for found in sorted(matches, key=lambda found: (found.re is _IN_NAMES[-1], found.start())):
        parts = {key: int(text) for key, text in found.groupdict().items() if key != "mark"}
        try:
            date = datetime.date(parts["year"], parts.get("month", 1), parts.get("day", 1))
        except ValueError:
            continue
        if 1 <= parts.get("yday", 1) <= 366:
            rest = "_".join(re.findall(r"[^\W_]+", found.re.sub("_", name)))
            return Dated(date + datetime.timedelta(parts.get("yday", 1) - 1), found[0], rest)
    return None


def parse_dates(texts: Sequence[str], where: str) -> list[datetime.date]:
    """Distinct cells of one column, which must all follow one spelling that can be read only one way."""
    days = [re.sub(r"[T ]\d{1,2}:\d\d.*", "", text.strip()) for text in texts]
    if all(re.fullmatch(r"[2-6]\d{4}(\.\d+)?", day) for day in days):
        return [_SPREADSHEET_EPOCH + datetime.timedelta(int(float(day))) for day in days]
    if all(re.fullmatch(r"\d{6,7}", day) and find_date(day) for day in days):
        return [dated.date for dated in map(find_date, days) if dated]
    readings, furthest = set(), 0
    for spelling in _SPELLINGS:
        read: list[datetime.date] = []
        try:
            for day in days:
                read.append(datetime.datetime.strptime(day, spelling).date())
            readings.add(tuple(read))
        except ValueError:
            furthest = max(furthest, len(read))
    if not readings:
        raise InputError(
            f"{where}: '{texts[furthest]}' is not a date like the others. Write dates as 2024-01-31."
        )
    # Taking the day for a two-digit year scatters a series over decades.
    fewest = min(len({date.year for date in reading}) for reading in readings)
    readings = {reading for reading in readings if len({date.year for date in reading}) == fewest}
    if len(readings) > 1:
        doubtful = next(text for text, *dates in zip(texts, *readings, strict=True) if len(set(dates)) > 1)
        raise InputError(
            f"{where}: in '{doubtful}' either the day or the month may come first. Write dates as 2024-01-31."
        )
    dates = list(readings.pop())
    if odd := [text for text, date in zip(texts, dates, strict=True) if not 1900 <= date.year < 2100]:
        raise InputError(f"{where}: '{odd[0]}' is not the date of an observation. Mend or remove its rows.")
    return dates


def parse_period(period: object) -> Period:
    """`2024-01-01/2024-12-31`, either end open, or a whole year or month; or a pair of dates.

    >>> [str(date) for date in parse_period("2023-09/2024")]
    ['2023-09-01', '2024-12-31']
    """
    ends = [str(end) for end in period] if isinstance(period, list | tuple) else str(period).split("/")
    try:
        first, last = ends * 2 if len(ends) == 1 else ends
        found = _end(first, False), _end(last, True)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"--dates is '{period}'. Write a period as 2024-01-01/2024-12-31, or a year as 2024."
        ) from error
    if found[0] > found[1]:
        raise InputError(f"--dates {period} ends before it starts.")
    return found


def _end(text: str, is_last: bool) -> datetime.date:
    if text.strip() in ("", "..", "None"):
        return datetime.date.max if is_last else datetime.date.min
    year, *finer = map(int, text.strip()[:10].split("-"))
    month = finer[0] if finer else 12 if is_last else 1
    return datetime.date(
        year, month, finer[1] if len(finer) > 1 else calendar.monthrange(year, month)[1] if is_last else 1
    )


def parse_season_start(text: object) -> str:
    """As month-day.

    >>> parse_season_start("September"), parse_season_start("2020-09-14"), parse_season_start(9)
    ('09-01', '09-14', '09-01')
    """
    written = str(text).strip().lower()
    written = str(MONTHS.index(written[:3]) + 1) if written.isalpha() and written[:3] in MONTHS else written
    found = re.fullmatch(r"(?:\d{4}-)?(\d\d?)(?:-(\d\d?))?", written)
    try:
        return f"{datetime.date(2001, int(found[1]) if found else 0, int((found and found[2]) or 1)):%m-%d}"
    except ValueError as error:
        raise InputError(f"--season-start is '{text}'. Write it as month-day, such as 09-01.") from error
