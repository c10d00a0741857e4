"""Sentinel-2 Level-1C and Level-2A products in the SAFE format."""

import datetime
import re
from pathlib import Path
from xml.etree import ElementTree

from landloom.core.errors import InputError, listing
from landloom.core.progress import note
from landloom.sources.package import Package
from landloom.sources.products.scenes import Asset, Scene
from landloom.sources.time.dates import find_date

_BY_ID = ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B8A", "B09", "B10", "B11", "B12")
_OF_THE_AIR = ("B01", "B09", "B10")
"""The 60 m bands."""
_IMAGE = re.compile(r"(?i).*IMG_DATA/.*_(B\d\d|B8A|SCL)(?:_(\d\d)m)?\.(?:jp2|tiff?)")
METADATA = re.compile(r"(?:.*/)?MTD_MSIL(1C|2A)\.xml")
QUANTIFICATION = 10_000


def offset_of_baseline(baseline: str) -> int:
    """Since baseline 04.00 of January 2022, in stored units."""
    return -1000 if float(baseline) >= 4 else 0


def read_safe(package: Package, metadata: str) -> Scene:
    content = package.read(metadata)
    try:
        elements = [
            (element.tag.rpartition("}")[2], element) for element in ElementTree.fromstring(content).iter()
        ]
        texts = {tag: (element.text or "").strip() for tag, element in reversed(elements)}
        unit = float(
            texts.get("BOA_QUANTIFICATION_VALUE") or texts.get("QUANTIFICATION_VALUE") or QUANTIFICATION
        )
        offsets = dict.fromkeys(_BY_ID, float(offset_of_baseline(texts["PROCESSING_BASELINE"]))) | {
            _BY_ID[int(element.attrib["band_id"])]: float(element.text or "")
            for tag, element in elements
            if tag in ("BOA_ADD_OFFSET", "RADIO_ADD_OFFSET")
        }
        scale, named = 1 / unit, find_date(package.path.name)
        date = (
            datetime.date.fromisoformat(texts["PRODUCT_START_TIME"][:10])
            if "PRODUCT_START_TIME" in texts
            else named and named.date
        )
    except (ElementTree.ParseError, LookupError, ValueError, ZeroDivisionError) as error:
        raise InputError(
            f"{Path(metadata).name} of {package.path} is damaged ({error!r}). Download it again."
        ) from error
    # The coarsest first, so that each band ends with its finest file.
    images = sorted(filter(None, map(_IMAGE.fullmatch, package.names)), key=lambda found: -int(found[2] or 0))
    paths = {found[1].upper(): package.address(found[0]) for found in images}
    wanted = [band for band in _BY_ID if band not in _OF_THE_AIR]
    if not (bands := [band for band in wanted if band in paths]):
        raise InputError(f"{package.path} has no bands in its IMG_DATA folders. Download it again.")
    if missing := [band for band in (*wanted, "SCL") if band not in paths]:
        note(
            f"{package.path.name} has no"
            f" {listing(missing)}{', so its clouds are not masked' * ('SCL' in missing)}."
        )
    assets = [Asset(band, paths[band], scale, offsets[band] / unit, 0) for band in bands]
    return Scene(
        date or None, str(package.path), assets + ([Asset("SCL", paths["SCL"])] if "SCL" in paths else [])
    )
