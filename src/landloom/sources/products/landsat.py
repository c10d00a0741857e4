"""Landsat Collection 2: surface reflectance of Level 2, and top-of-atmosphere reflectance of Level 1."""

import datetime
import json
import math
import re
from pathlib import Path
from xml.etree import ElementTree

from landloom.core.errors import InputError, listing
from landloom.core.progress import note
from landloom.sources.package import Package
from landloom.sources.products.scenes import Asset, Scene

METADATA = re.compile(r"(?i)(?:.*/)?(L[COET]0[4-9]_L\w+_02_\w\w)_MTL\.(?:txt|json|xml)")
_OLI, _TM = (2, 3, 4, 5, 6, 7), (1, 2, 3, 4, 5, 7)
"""Blue to shortwave infrared: what Landsat 4 to 9 share."""


def _groups(content: bytes, suffix: str) -> dict[str, dict[str, str]]:
    if suffix == ".json":
        return json.loads(content)["LANDSAT_METADATA_FILE"]
    if suffix == ".xml":
        return {
            group.tag: {item.tag: item.text or "" for item in group}
            for group in ElementTree.fromstring(content)
        }
    groups: dict[str, dict[str, str]] = {}
    own: dict[str, str] = {}
    for key, value in re.findall(r'(\w+)[ \t]*=[ \t]*"?([^"\r\n]*)', content.decode()):
        own = groups.setdefault(value.strip(), {}) if key == "GROUP" else own
        own[key] = value.strip()
    return groups


def read_landsat(package: Package, metadata: str) -> Scene:
    content, product = package.read(metadata), Path(metadata).stem.upper().removesuffix("_MTL")
    is_surface = product[5:7] == "L2"
    files = {
        Path(name).stem.upper(): package.address(name)
        for name in package.names
        if name.lower().endswith((".tif", ".tiff"))
    }
    paths = {
        n: files.get(f"{product}_{'SR_' * is_surface}B{n}") for n in (_OLI if product[3] in "89" else _TM)
    }
    try:
        groups = _groups(content, Path(metadata).suffix.lower())
        # A Level-2 file also holds Level 1's factors, under the same keys.
        factors = groups[
            "LEVEL2_SURFACE_REFLECTANCE_PARAMETERS" if is_surface else "LEVEL1_RADIOMETRIC_RESCALING"
        ]
        sun = 1 if is_surface else math.sin(math.radians(float(groups["IMAGE_ATTRIBUTES"]["SUN_ELEVATION"])))
        assets = [
            Asset(
                f"B{n}",
                path,
                float(factors[f"REFLECTANCE_MULT_BAND_{n}"]) / sun,
                float(factors[f"REFLECTANCE_ADD_BAND_{n}"]) / sun,
                0,
            )
            for n, path in paths.items()
            if path
        ]
        date = datetime.date.fromisoformat(product.split("_")[3])
    except (ElementTree.ParseError, LookupError, ValueError, TypeError, ZeroDivisionError) as error:
        raise InputError(
            f"{Path(metadata).name} of {package.path} is damaged ({error!r}). Download it again."
        ) from error
    if not assets:
        raise InputError(f"{package.path} has the metadata of {product}, but none of its reflective bands.")
    mask = files.get(f"{product}_QA_PIXEL")
    if missing := [f"B{n}" for n, path in paths.items() if not path] + [
        "QA_PIXEL, so its clouds are not masked"
    ] * (not mask):
        note(f"{product} has no {listing(missing)}.")
    return Scene(date, str(package.path), assets + ([Asset("QA_PIXEL", mask)] if mask else []))
