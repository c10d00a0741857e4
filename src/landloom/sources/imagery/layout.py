"""How the files of one image fit together: as band files, as tiles, or as tiles of band files."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from landloom.core.errors import InputError, listing
from landloom.core.names import key, tidy
from landloom.sources.files import refuse_stacked, same_ground
from landloom.sources.imagery import bands
from landloom.sources.raster import Raster

_ONE_EACH = "Give each date or layer its own --image NAME=PATH."


class StoredLayer(NamedTuple):
    """One band of the image, wherever it is stored."""

    name: str
    """What the files call it, or nothing."""
    parts: tuple[tuple[Raster, int], ...]


def arrange(rasters: list[Raster], chosen: bool) -> list[StoredLayer]:
    """`chosen` says that the user listed the files one by one, so their names need follow no pattern."""
    if len(rasters) > 1 and all(len(raster.bands) == 1 for raster in rasters):
        splits = [bands.split_file_name(Path(raster.path).stem) for raster in rasters]
        stacked = all(same_ground(rasters[0], raster) for raster in rasters[1:])
        if stacked and chosen:
            stems = [Path(raster.path).stem for raster in rasters]
            names = [split[0] if split else stem for split, stem in zip(splits, stems, strict=True)]
            if len(set(names)) < len(names):
                raise InputError(
                    f"Two of the band files {listing(raster.path for raster in rasters)} are the same band."
                    f" {_ONE_EACH}"
                )
            return _one_each((not any(splits) and _differing_parts(rasters)) or names, rasters)
        if all(splits):
            return _by_band_name(rasters, [split for split in splits if split])
        if stacked and not any(splits) and (names := _differing_parts(rasters)):
            return _one_each(names, rasters)
        if stacked or any(splits):
            raise _mixed_patterns(rasters)
    return _tiles(rasters)


def _one_each(names: list[str], rasters: list[Raster]) -> list[StoredLayer]:
    return [StoredLayer(name, ((raster, 0),)) for name, raster in zip(names, rasters, strict=True)]


def _by_band_name(rasters: list[Raster], splits: list[tuple[str, str]]) -> list[StoredLayer]:
    files: dict[str, list[Raster]] = {}
    scenes: dict[str, set[str]] = {}
    for raster, (band, scene) in zip(rasters, splits, strict=True):
        files.setdefault(band.upper(), []).append(raster)
        scenes.setdefault(scene.casefold(), set()).add(band.upper())
    if len(files) > 1 and any(len(found) != len(files) for found in scenes.values()):
        raise _mixed_patterns(rasters)
    for tiles in files.values():
        refuse_stacked(tiles, _ONE_EACH)
    spelt = {band.upper(): band for band, _ in splits}
    return [StoredLayer(spelt[band], tuple((tile, 0) for tile in tiles)) for band, tiles in files.items()]


def _differing_parts(rasters: list[Raster]) -> list[str]:
    """Band names from file names that differ only in a number, as `lsat7_10` and `lsat7_20` do."""
    stems = [Path(raster.path).stem for raster in rasters]
    if len({re.sub(r"\d+", "0", stem.casefold()) for stem in stems}) > 1:
        return []
    shared = len(os.path.commonprefix(stems).rstrip("0123456789"))
    return [stem[shared:] for stem in stems]


def names_that_differ(stems: list[str]) -> list[str]:
    """Each file name's words, less those that all the names have."""
    words = [re.findall(r"[^\W_]+", stem) for stem in stems]
    shared = set.intersection(*map(set, words))
    return ["_".join(word for word in own if word not in shared) for own in words]


def _mixed_patterns(rasters: list[Raster]) -> InputError:
    folder = Path(rasters[0].path).parent
    return InputError(
        f"The files in {folder} follow more than one name pattern, so they may not all be bands of one image:"
        f" {listing((Path(raster.path).name for raster in rasters), 20)}. Choose the bands with a quoted"
        f" glob, such as '{folder / _band_glob(rasters)}', and give any other layer its own --image."
    )


def _band_glob(rasters: list[Raster]) -> str:
    """One that takes the files which are named like bands or, if none is, those with the commonest start."""
    names = [Path(raster.path).name for raster in rasters]
    starts = [re.split(r"[_.\-]", name)[0] for name in names]
    alike = [
        name for name, start in zip(names, starts, strict=True) if start == max(starts, key=starts.count)
    ]
    chosen = [name for name in alike if bands.split_file_name(Path(name).stem)] or alike
    shared = os.path.commonprefix(chosen)
    letters = sorted({name[len(shared) : len(shared) + 1] for name in chosen})
    takes_more = any(name.startswith(shared) for name in set(names) - set(chosen))
    return shared + f"[{''.join(letters)}]" * takes_more + "*"


def _tiles(rasters: list[Raster]) -> list[StoredLayer]:
    first, names = rasters[0], _names(rasters[0])
    orders = []
    for raster in rasters:
        own = _names(raster)
        if sorted(map(key, own)) != sorted(map(key, names)):
            described = (
                f"{r.path} has {len(n)} bands" + (f" ({listing(n)})" if all(n) else "")
                for r, n in ((first, names), (raster, own))
            )
            raise InputError(
                f"{' but '.join(described)}. Tiles of one image need the same bands: choose the files with a"
                " quoted glob."
            )
        keys = [key(name) for name in own]
        orders.append([keys.index(key(name)) for name in names] if all(names) else list(range(len(names))))
    refuse_stacked(rasters, _ONE_EACH)
    return [
        StoredLayer(
            name, tuple((raster, order[position]) for raster, order in zip(rasters, orders, strict=True))
        )
        for position, name in enumerate(names)
    ]


def _names(raster: Raster) -> list[str]:
    """A file's band descriptions, less those that only repeat the band's position."""
    names = [tidy(band.description) for band in raster.bands]
    names = ["" if key(name) in (f"band{n}", f"layer{n}") else name for n, name in enumerate(names, 1)]
    if names == [""] and (split := bands.split_file_name(Path(raster.path).stem)):
        return [split[0]]
    stated = [key(name) for name in names if name]
    return names if len(set(stated)) == len(stated) else [""] * len(names)
