"""A STAC item as a scene: which assets are bands, what they are called, and how they are scaled."""

import datetime
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from landloom.core.errors import InputError, listing
from landloom.sources.imagery import bands
from landloom.sources.products.scenes import Asset, Scene
from landloom.sources.products.sentinel2 import QUANTIFICATION, offset_of_baseline
from landloom.sources.raster import is_remote

Json = Mapping[str, Any]
_NO_DATA_ROLES = {"thumbnail", "overview", "visual", "metadata"}


def date_of(item: Json) -> datetime.date | None:
    stated = item["properties"].get("datetime") or item["properties"].get("start_datetime")
    return datetime.date.fromisoformat(stated[:10]) if stated else None


def resolve(href: str, base: str) -> str:
    """A server's catalogue may point only at servers, never at this machine's files."""
    if is_remote(href) or is_remote(base):
        if not is_remote(address := urljoin(base, href)):
            raise InputError(f"{base} points at {href}, which is no http, https, s3 or gs address.")
        return address
    return str(
        Path(base).absolute().parent / (unquote(urlsplit(href).path) if href.startswith("file:") else href)
    )


def _name(*candidates: str | None) -> str:
    """The first that says what the band sees. Several bands share the common name `rededge`."""
    names = [name for name in candidates if name]
    telling = [name for name in names if name != "rededge" and bands.identify([name])[0].role]
    return (telling or [name for name in names if bands.number(name)] or names)[0]


def _bands_of(key: str, asset: Json, item: Json, base: str) -> Iterator[Asset]:
    """From the extensions of STAC 1.0, or the common `bands` of 1.1."""
    spectral, stored = (asset.get(name) or asset.get("bands") or [] for name in ("eo:bands", "raster:bands"))
    count, properties = max(len(spectral), len(stored), 1), item["properties"]
    for n in range(count):
        own = {name: value for name, value in asset.items() if name != "name"}
        own |= {
            name: value for listed in (spectral, stored) for name, value in (listed[n:] or [{}])[0].items()
        }
        said = {name.rpartition(":")[2]: value for name, value in own.items()}
        name = _name(
            key if count == 1 else None,
            said.get("common_name"),
            said.get("name"),
            f"{key}{n + 1}" if count > 1 else None,
        )
        scale, offset, nodata = (
            None if said.get(word) is None else float(said[word]) for word in ("scale", "offset", "nodata")
        )
        if bands.is_mask(bands.identify([name])[0]):
            scale = offset = None
        elif properties.get("earthsearch:boa_offset_applied"):
            # Its pixels have lost the offset, though its metadata may still state it.
            scale, offset = scale or 1 / QUANTIFICATION, 0
        elif scale is None and (baseline := properties.get("s2:processing_baseline")):
            scale, offset, nodata = 1 / QUANTIFICATION, offset_of_baseline(baseline) / QUANTIFICATION, 0
        yield Asset(name, resolve(asset["href"], base), scale, offset, nodata, n)


def scene_of(item: Json, base: str, origin: str) -> Scene:
    rasters = {
        key: asset
        for key, asset in item["assets"].items()
        if re.search(r"(?i)tiff|jp2", asset.get("type") or Path(urlsplit(asset["href"]).path).suffix + "f")
    }
    data = {
        key: asset
        for key, asset in rasters.items()
        if key != "visual" and _NO_DATA_ROLES.isdisjoint(asset.get("roles", ()))
    } or rasters
    # Of twins, the GeoTIFF.
    ordered = sorted(data.items(), key=lambda pair: "jp2" in pair[1].get("type", ""))
    found: dict[str, Asset] = {}
    spectral = set()
    for key, asset in ordered:
        for band in _bands_of(key.removesuffix("-jp2"), asset, item, base):
            role = bands.identify([band.name])[0].role
            found.setdefault(band.name, band)
            if role or bands.number(band.name) or "eo:bands" in asset:
                spectral.add(band.name)
    if any(not bands.is_mask(band) for band in bands.identify(list(spectral))):
        # What else lies beside them, such as aerosol or view angles, is not of the ground.
        found = {name: band for name, band in found.items() if name in spectral and name != "pan"}
    if {band.role for band in bands.identify(list(found))} & {"scl", "qa_pixel", "fmask"}:
        # Beside those, it is a probability.
        found.pop("cloud", None)
    if "nir08" in found and not any(band.role == "nir" for band in bands.identify(list(found))):
        # Landsat's only near infrared.
        found["nir08"] = found["nir08"]._replace(name="nir")
    if not found:
        raise InputError(
            f"The item {item.get('id')} of {origin} has no GeoTIFF or JPEG 2000 among"
            f" {listing(item['assets'])}."
        )
    return Scene(
        date_of(item),
        origin,
        list(found.values()),
        item["properties"].get("earthsearch:boa_offset_applied") is False,
    )
