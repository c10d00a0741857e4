"""Arrays as pictures that a page can carry inside itself."""

import base64
import io
import math
from dataclasses import dataclass

import numpy as np

from landloom.core import colors
from landloom.core.arrays import Array
from landloom.core.legend import Legend


def paint_classes(classes: Array, legend: Legend) -> Array:
    """(row, column, RGBA), clear at nodata."""
    return np.array([*((*colors.rgb(entry.color), 255) for entry in legend), (0, 0, 0, 0)], np.uint8)[classes]


def stretch_limits(bands: Array) -> Array:
    """(2, band, 1, 1): each band's 2% and 98% quantiles."""
    seen = bands[:, ~np.isnan(bands).any(axis=0)]
    return (np.quantile(seen, [0.02, 0.98], axis=1) if seen.size else np.zeros((2, len(bands))))[
        ..., None, None
    ]


def paint_imagery(bands: Array, limits: Array | None = None) -> Array:
    """One or three bands as (row, column, RGBA)."""
    low, high = stretch_limits(bands) if limits is None else limits
    light = np.clip(np.nan_to_num((bands - low) / np.where(high > low, high - low, 1)), 0, 1) ** 0.8
    seen = ~np.isnan(bands).any(axis=0)
    return (255 * np.dstack([*np.broadcast_to(light, (3, *seen.shape)), seen])).astype(np.uint8)


def paled(picture: Array) -> Array:
    """In a few light greys, which pack well and leave the colours to what is drawn on top."""
    grey = 170 + picture[..., :3].sum(axis=2) // 96 * 11
    return np.dstack([grey, grey, grey, picture[..., 3]]).astype(np.uint8)


def data_uri(picture: Array, photograph: bool = False) -> str:
    from PIL import Image

    file, kind = io.BytesIO(), "webp" if photograph else "png"
    Image.fromarray(picture).save(
        file, kind, **({"quality": 85, "method": 1} if photograph else {"compress_level": 3})
    )
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


@dataclass(frozen=True)
class Figure:
    """A map, which may be swiped over a second picture of the same ground."""

    caption: str
    label: str
    picture: str
    width_m: float
    height_m: float
    under_label: str = ""
    under: str = ""

    @property
    def scale_bar(self) -> tuple[str, float]:
        """A round distance, and its share of the width."""
        power = 10.0 ** math.floor(math.log10(self.width_m / 4))
        metres = max(step * power for step in (1, 2, 5) if step * power <= self.width_m / 4)
        return f"{metres / 1000:g} km" if metres >= 1000 else f"{metres:g} m", metres / self.width_m
