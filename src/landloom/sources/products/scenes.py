"""One acquisition's bands, as its metadata names and scales them."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from landloom.core.errors import InputError
from landloom.sources.imagery.layout import StoredLayer
from landloom.sources.raster import from_file

_DARKEST_WITH_OFFSET = 800


class Asset(NamedTuple):
    """A band of a file. What is None is left to the file."""

    name: str
    path: str
    scale: float | None = None
    offset: float | None = None
    nodata: float | None = None
    position: int = 0


@dataclass(frozen=True)
class Scene:
    date: datetime.date | None
    origin: str
    assets: Sequence[Asset]
    doubts_offset: bool = False
    """Some of Earth Search's items state Sentinel-2's offset though their pixels have lost it."""

    def layers(self, crs: Any) -> list[StoredLayer]:
        layers = self._as_stated(crs)
        if self.doubts_offset:
            raster, position = next((one for one in layers if one.name in ("red", "B04")), layers[0]).parts[0]
            stored = raster.glimpse(position)
            if (stored > 0).any() and np.mean(stored[stored > 0] < _DARKEST_WITH_OFFSET) > 0.02:
                return replace(self, assets=[asset._replace(offset=0) for asset in self.assets])._as_stated(
                    crs
                )
        return layers

    def _as_stated(self, crs: Any) -> list[StoredLayer]:
        rasters = {}
        for path in dict.fromkeys(asset.path for asset in self.assets):
            raster = from_file(path, crs, plain_formats=True)
            bands = list(raster.bands)
            for asset in (asset for asset in self.assets if asset.path == path):
                if asset.position >= len(bands):
                    raise InputError(f"{path} has {len(bands)} bands, fewer than {self.origin} says.")
                stated = {
                    key: value
                    for key in ("scale", "offset", "nodata")
                    if (value := getattr(asset, key)) is not None
                }
                bands[asset.position] = replace(bands[asset.position], description=asset.name, **stated)
            rasters[path] = replace(raster, bands=tuple(bands), origin=self.origin)
        return [StoredLayer(asset.name, ((rasters[asset.path], asset.position),)) for asset in self.assets]
