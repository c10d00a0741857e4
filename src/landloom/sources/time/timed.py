"""What the user says of a series' time."""

from dataclasses import dataclass
from typing import Any

from landloom.core.errors import InputError
from landloom.sources.files import describe
from landloom.sources.imagery.image import Imagery
from landloom.sources.time.dates import parse_season_start


@dataclass(frozen=True)
class TimedImagery(Imagery):
    season_start: Any = None

    @property
    def start(self) -> str | None:
        return None if self.season_start is None else parse_season_start(self.season_start)

    def refuse_dates(self) -> None:
        """For a series that turns out to have none."""
        if self.dates is not None or self.season_start is not None:
            raise InputError(
                f"{describe(self.path)} has no dates, so --dates and --season-start cannot apply to it."
            )
