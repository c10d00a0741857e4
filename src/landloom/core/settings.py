"""Settings as users type them: `--set trees=100`, `--set glcm.window=15,65`, `--min-area 25ha`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from landloom.core.errors import InputError

Item = TypeVar("Item")
_HECTARES = {"ha": 1.0, "m2": 1e-4, "m²": 1e-4, "km2": 100.0, "km²": 100.0, "ac": 0.40468564224}


def as_list(value: Any) -> list[Any]:
    """One value, several, or text with commas, as a list.

    >>> as_list("red, nir"), as_list(5), as_list(None)
    (['red', 'nir'], [5], [])
    """
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return [] if value is None else list(value) if hasattr(value, "__iter__") else [value]


Several = Annotated[tuple[Item, ...], BeforeValidator(as_list)]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, given: Mapping[str, object], prefix: str = "") -> Self:
        """Take this class's own keys from the user's settings."""
        own = {name: given[prefix + name] for name in cls.model_fields if prefix + name in given}
        try:
            return cls.model_validate(own)
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            raise InputError(
                f"The setting {prefix}{name}={own[name]} is not valid: {first['msg']}."
            ) from error


def parse_area(area: str | float) -> tuple[float, bool]:
    """An area in hectares, or in cells if the flag is set. A number, as opposed to text, is hectares.

    >>> parse_area("2500 m2"), parse_area("9px")
    ((0.25, False), (9.0, True))
    """
    text = area.strip().lower() if isinstance(area, str) else f"{area:f}ha"
    if not (parts := re.fullmatch(rf"(\d+\.?\d*|\.\d+) ?({'|'.join(_HECTARES)}|px)", text)):
        raise InputError(
            f"'{area}' is not an area. Give a number with its unit, such as 25ha, 2500m2, 1km2 or 9px."
        )
    return float(parts[1]) * _HECTARES.get(parts[2], 1.0), parts[2] == "px"


def parse_duration(duration: str | float) -> float:
    """In seconds, which is also what a number, as opposed to text, means.

    >>> parse_duration("10m"), parse_duration("1h 30min"), parse_duration(45)
    (600.0, 5400.0, 45.0)
    """
    text = duration.strip().lower() if isinstance(duration, str) else f"{duration:f}s"
    term = r"(\d+\.?\d*|\.\d+) ?(h(?:ours?|rs?)?|m(?:inutes?|ins?)?|s(?:econds?|ecs?)?) ?"
    terms = re.findall(term, text) if re.fullmatch(f"(?:{term})+", text) else []
    seconds = sum(float(number) * {"h": 3600, "m": 60, "s": 1}[unit[0]] for number, unit in terms)
    if not seconds:
        raise InputError(f"'{duration}' is not a length of time. Give it with its unit: 90s, 10m or 1h30m.")
    return seconds
