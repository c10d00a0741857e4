"""The band and the time in a layer's or column's name, and the order of such times."""

import datetime
import re
from collections.abc import Sequence
from itertools import pairwise

from landloom.sources.imagery.bands import split_file_name
from landloom.sources.time.dates import MONTHS, find_date

When = datetime.date | int
_NUMBER_LAST = re.compile(r"(?:(?P<band>.*?[^\W_])[_ .-]+|(?!B\d)(?P<bare>[^\W\d_]*?))t?(?P<step>\d{1,4})")
_NUMBER_FIRST = re.compile(r"t?(?P<step>\d{1,4})[_ .-]+(?P<band>[^\W\d_].*)")
_MONTH_LAST = re.compile(
    rf"(?P<band>.+)[_ .-](?P<step>{'|'.join(MONTHS)})(?:uary|ruary|ch|il|e|y|ust|tember|ober|ember)?",
    re.IGNORECASE,
)


def split_step(name: str) -> tuple[str, When] | None:
    """The band, and the date or the number of the step.

    >>> split_step("NDVI_07"), split_step("0_B04"), split_step("evi12"), split_step("NDVI_Feb")
    (('NDVI', 7), ('B04', 0), ('evi', 12), ('NDVI', 2))
    >>> split_step("B04"), split_step("NDVI_15012020"), split_step("NDVI_15-01-2020")
    (None, None, None)
    """
    if dated := find_date(name):
        return known[0] if (known := split_file_name(dated.rest)) else dated.rest, dated.date
    if month := _MONTH_LAST.fullmatch(name):
        return month["band"], MONTHS.index(month["step"].lower()) + 1
    found = _NUMBER_FIRST.fullmatch(name) or _NUMBER_LAST.fullmatch(name)
    if not found or re.search(r"\d[-./_]\d+[-./_]\d{4}$", name):
        return None
    return found["band"] or found.groupdict().get("bare") or "", int(found["step"])


def in_order(whens: Sequence[When]) -> list[When]:
    """Ascending, unless they are days of the year that run through New Year.

    >>> in_order([1, 10, 2]), in_order([337, 353, 1, 17])
    ([1, 2, 10], [337, 353, 1, 17])
    """
    days = [when for when in whens if isinstance(when, int)]
    falls = [later - earlier for earlier, later in pairwise(days) if later < earlier]
    wraps = len(falls) == 1 and days[-1] < days[0] <= 366 and (falls[0] < -300 or max(days) == 12)
    return list(whens) if wraps else sorted(whens, key=lambda when: (isinstance(when, int), when))
