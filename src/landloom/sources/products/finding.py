"""Whether a path means products or a catalogue, and the scenes that it holds."""

import datetime
import glob
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

from landloom.core.errors import InputError
from landloom.sources.classes.labels import Labels
from landloom.sources.files import RASTER_SUFFIXES, describe
from landloom.sources.imagery.layout import StoredLayer
from landloom.sources.package import Package
from landloom.sources.products import landsat, sentinel2
from landloom.sources.products.catalogue import Box, Search
from landloom.sources.products.scenes import Scene
from landloom.sources.raster import is_remote

if TYPE_CHECKING:
    from landloom.sources.imagery.image import Imagery

_ARCHIVE = re.compile(r"(?i)(S2[A-D]_MSI.*\.zip|.*\.SAFE\.zip|L[COET]0[4-9]_.*\.tar)")
_OPENED_AT_ONCE = 8
_LOOKED_AT_BYTES = 2**20


def is_catalogue(source: Any) -> bool:
    if not isinstance(source, str | os.PathLike):
        return False
    name = os.fspath(source).partition("?")[0].lower()
    if is_remote(name):
        return not name.endswith(RASTER_SUFFIXES)
    if not (name.endswith((".json", ".geojson")) and (path := Path(source).expanduser()).is_file()):
        return name.endswith(".json")
    # Labels may be JSON too.
    with path.open("rb") as file:
        return bool(re.search(rb'"(stac_version|assets)"', file.read(_LOOKED_AT_BYTES)))


def _is_product(path: Path) -> bool:
    if path.is_dir():
        names = [file.name for file in path.iterdir()]
        return path.suffix.upper() == ".SAFE" or any(
            sentinel2.METADATA.fullmatch(n) or landsat.METADATA.fullmatch(n) for n in names
        )
    return bool(_ARCHIVE.fullmatch(path.name)) and path.exists()


def product_paths(source: Any) -> list[Path]:
    """The products or item files that a path, folder, glob or list means, if it means nothing else."""
    found: list[Path] = []
    for part in source if isinstance(source, list | tuple) else [source]:
        if not isinstance(part, str | os.PathLike) or is_remote(os.fspath(part)):
            return []
        given = Path(part).expanduser()
        for path in [given] if given.exists() else map(Path, sorted(glob.glob(str(given)))):  # noqa: PTH207
            if sentinel2.METADATA.fullmatch(path.name) or landsat.METADATA.fullmatch(path.name):
                own = [path.parent]
            elif _is_product(path) or is_catalogue(path) or path.suffix.lower() in (".zip", ".tar"):
                own = [path]
            else:
                own = sorted(filter(_is_product, path.iterdir())) if path.is_dir() else []
            if not own:
                return []
            found += own
    return list(dict.fromkeys(found))


def is_product_or_catalogue(source: Any) -> bool:
    """Whether a bare path is one, by its name and layout."""
    return is_catalogue(source) or any(map(_is_product, product_paths(source)))


def _scenes_of(path: Path) -> list[Scene]:
    package = Package(path)
    safes = [name for name in package.names if sentinel2.METADATA.fullmatch(name)]
    landsats = {
        found[1].upper(): found[0] for found in map(landsat.METADATA.fullmatch, package.names) if found
    }
    if len(safes) > 1 or not (safes or landsats):
        raise InputError(
            f"{path} is not one Sentinel-2 product with its MTD_MSIL2A.xml or MTD_MSIL1C.xml, nor Landsat"
            " Collection 2 with its MTL file. Unpack it, or give the band files."
        )
    return [sentinel2.read_safe(package, name) for name in safes] + [
        landsat.read_landsat(package, name) for name in landsats.values()
    ]


def find_scenes(given: "Imagery") -> tuple[list[tuple[datetime.date | None, list[StoredLayer]]], Box | None]:
    """In order of time, or none for plain rasters; and the box to keep to on a server."""
    paths: list[Any] = (
        [given.path]
        if is_catalogue(given.path) and not glob.has_magic(str(given.path).partition("?")[0])
        else product_paths(given.path)
    )
    if given.max_cloud is not None and not any(map(is_catalogue, paths)):
        raise InputError(
            f"--max-cloud chooses among a catalogue's items, and {describe(given.path)} is none."
        )
    is_remote_search = any(is_remote(os.fspath(path)) for path in paths)
    # Files here cost nothing to keep whole, so labels do not narrow them.
    is_placed = any(map(is_catalogue, paths)) and (is_remote_search or not isinstance(given.within, Labels))
    box, period = _box(given) if is_placed else None, given.period
    found: dict[str, Scene] = {}
    for path in paths:
        if is_catalogue(path):
            listed = Search(os.fspath(path), box, period, _percent(given.max_cloud)).scenes()
            found |= {scene.assets[0].path: scene for scene in listed}
        else:
            # A product that lies beside its own zip counts once.
            found |= {
                f"{path.name.partition('.')[0]} {Path(one.assets[0].path).name}": one
                for one in _scenes_of(path)
            }
    scenes = [
        one for one in found.values() if not (period and one.date) or period[0] <= one.date <= period[1]
    ]
    if paths and not scenes:
        raise InputError(f"{describe(given.path)} has no scene within the --area, --dates and --max-cloud.")
    box = box if any(is_remote(scene.assets[0].path) for scene in scenes) else None
    scenes.sort(key=lambda scene: (scene.date or datetime.date.min, scene.assets[0].path))
    with ThreadPoolExecutor(_OPENED_AT_ONCE) as pool:
        return list(pool.map(lambda scene: (scene.date, scene.layers(given.crs)), scenes)), box


def _percent(given: Any) -> float | None:
    if given is not None and not re.fullmatch(r"(100|\d\d?)(\.\d*)? ?%?", str(given)):
        raise InputError(f"--max-cloud is '{given}'; it must be a percentage from 0 to 100.")
    return None if given is None else float(str(given).rstrip("% "))


def _box(given: "Imagery") -> Box | None:
    from landloom.sources.area import degrees_round

    place = given.within if isinstance(given.within, Labels) else Labels(given.within, crs=given.crs)
    return None if place.path is None else degrees_round(place.path, place.crs)
