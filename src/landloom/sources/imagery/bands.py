"""Band names: their spellings, and what each sensor's numbers mean."""

import re
from collections.abc import Sequence

from landloom.core.errors import InputError, listing
from landloom.core.interfaces import Band
from landloom.core.names import key, tidy
from landloom.sources.imagery.masks import MASKS

_ROLES = {
    "coastal": ("aerosol",),
    "blue": ("b",),
    "green": ("g",),
    "red": ("r",),
    "rededge1": ("rededge", "re1"),
    "rededge2": ("re2",),
    "rededge3": ("re3",),
    "nir": ("nearinfrared", "nir1"),
    "nir08": ("narrownir", "nirnarrow"),
    "nir09": ("watervapour", "watervapor"),
    "cirrus": (),
    "swir1": ("swir16",),
    "swir2": ("swir22",),
    "thermal": ("lwir", "lwir11", "tir", "temperature", "temp"),
    "pan": ("panchromatic",),
    "elevation": ("dem", "dtm"),
    "slope": (),
    "vv": (),
    "vh": (),
    "hh": (),
    "hv": (),
    "ndvi": (),
    "evi": (),
    "ndwi": (),
    "alpha": (),
    "cloud": ("clm", "clouds", "cloudmask"),
    "fmask": ("cfmask",),
    "hls_fmask": (),
    "scl": (),
    "qa_pixel": (),
}
_ROLE_OF = {key(alias): role for role, aliases in _ROLES.items() for alias in (role, *aliases)}
_SENSORS = (
    (
        r"(?<![a-z])L[CO]0?[89]|HLS.L30|landsat.?[89]",
        "1 coastal 2 blue 3 green 4 red 5 nir 6 swir1 7 swir2 8 pan 9 cirrus 10 thermal",
    ),
    (r"(?<![a-z])L[ET]0?[457]|landsat.?[457]", "1 blue 2 green 3 red 4 nir 5 swir1 6 thermal 7 swir2 8 pan"),
    (
        r"(?<![a-z])S2[A-D]?_|(?<![a-z])T\d\d[A-Z]{3}_|HLS.S30|sentinel.?2",
        (
            "1 coastal 2 blue 3 green 4 red 5 rededge1 6 rededge2 7 rededge3 8 nir 8a nir08 9 nir09 10 cirrus"
            " 11 swir1 12 swir2"
        ),
    ),
    (r"M[OYC]D09|sur_refl", "1 red 2 nir 3 blue 4 green 6 swir1 7 swir2"),
)
_OLI, _TM, _SENTINEL2, _MODIS = (table for _, table in _SENSORS)
_NUMBERED = re.compile(r"(?:(?:sr|st|toa|sur_refl)_)?(?:b|band[ _]?)0*(\d+a?)(?:[ _:(].*)?", re.IGNORECASE)
_IN_FILE_NAME = re.compile(
    r"(?<![a-z0-9])(b(?:and)?\d+a?|"
    + "|".join(sorted((r for r in [*_ROLES, *_ROLE_OF] if len(r) > 1), key=len, reverse=True))
    + r")(?![a-z0-9])",
    re.IGNORECASE,
)


def unnamed(position: int) -> str:
    return f"band{position + 1}"


def is_unnamed(name: str) -> bool:
    return re.fullmatch(r"band\d+", name) is not None


def number(name: str) -> str | None:
    """A sensor's band number, however it is spelt.

    >>> number("B02"), number("SR_B2"), number("band 2 reflectance"), number("B8A"), number("red")
    ('2', '2', '2', '8a', None)
    """
    return found[1].lower() if not is_unnamed(name) and (found := _NUMBERED.fullmatch(name)) else None


def split_file_name(stem: str) -> tuple[str, str] | None:
    """The band that a file's name ends with, and the rest of the name less any resolution.

    >>> split_file_name("T33TVM_20240601_B8A_20m")
    ('B8A', 'T33TVM_20240601')
    """
    if not (matches := list(_IN_FILE_NAME.finditer(stem))):
        return None
    last = matches[-1]
    rest = re.sub(r"(?i)(?<![a-z0-9])(\d+m|sr|st)(?![a-z0-9])", "", stem[: last.start()] + stem[last.end() :])
    return re.sub(r"(?i)^band", "B", last[0]), "_".join(re.findall(r"[^\W_]+", rest))


def identify(names: Sequence[str], file_name: str = "") -> list[Band]:
    """Give each band its role. Numbers have one only if the file or the set of them shows the sensor."""
    clues = " ".join([file_name, *names])
    numbers = {number(name) for name in names} - {None}
    table = next((table for pattern, table in _SENSORS if re.search(pattern, clues, re.IGNORECASE)), "")
    if not table and (
        numbers & {"8a", "12"} or "B08" in clues.upper() or ("8" in numbers and "5" not in numbers)
    ):
        table = _SENTINEL2
    elif not table and numbers == set("123457"):
        table = _TM
    by_number = dict(zip(table.split()[::2], table.split()[1::2], strict=True))
    bands = [
        Band(tidy(name), _ROLE_OF.get(key(name)) or by_number.get(number(name) or "", "")) for name in names
    ]
    is_hls = "HLS." in file_name.upper()
    return [Band(band.name, "hls_fmask") if is_hls and band.role == "fmask" else band for band in bands]


def is_mask(band: Band) -> bool:
    return band.role in MASKS


def find(wanted: Band, bands: Sequence[Band]) -> int | None:
    """The position of the same band: by role where both have one, else by name or number."""
    for position, band in enumerate(bands):
        if wanted.role and wanted.role == band.role:
            return position
    for position, band in enumerate(bands):
        same_name = key(band.name) == key(wanted.name) or (number(band.name) or 0) == number(wanted.name)
        if same_name and not (wanted.role and band.role):
            return position
    return None


def find_all(wanted: Sequence[Band], bands: Sequence[Band], asker: str, where: str) -> list[int]:
    found = [find(band, bands) for band in wanted]
    if missing := [band.name for band, position in zip(wanted, found, strict=True) if position is None]:
        advice = (
            " Otherwise, train with --use on the bands that both have."
            if asker.startswith("The model")
            else ""
        )
        raise InputError(
            f"{asker} the bands {listing(missing)}, but {where} has {listing((b.name for b in bands), 20)}. "
            f"If they are there under other names, name its bands in order with --bands.{advice}"
        )
    if len(set(found)) < len(found):
        raise InputError(
            f"{asker} the bands {listing(b.name for b in wanted)}, of which two are the same band of {where}."
        )
    return [position for position in found if position is not None]
