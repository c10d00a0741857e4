"""What values a band can have."""

import numpy as np

from landloom.core.arrays import Array
from landloom.core.interfaces import Band
from landloom.core.progress import note

INDEX_ROLES = ("ndvi", "evi", "ndwi")
_INDEX_REACH = 1.2
"""Real products overshoot ±1 a little."""


def full_scale(level: float) -> float:
    """The stored value that stands for a reflectance or index of 1, judged from a typical high value."""
    return next((unit for limit, unit in ((2, 1.0), (255, 255.0), (20_000, 1e4)) if level <= limit), 65535.0)


def index_limit(band: Band, values: Array) -> float | None:
    """The size past which an index is a fault, such as a negative value in an unsigned file."""
    if band.role not in INDEX_ROLES or np.isnan(values).all():
        return None
    return _INDEX_REACH * full_scale(float(np.nanquantile(np.abs(values), 0.75)))


def discard_impossible(values: Array, limit: float | None, band: str, where: str) -> None:
    if limit and (impossible := np.abs(values) > limit).any():
        note(
            f"{where}: {impossible.sum():,} of the {values.size:,} values of {band} that were looked at are"
            f" impossible (such as {values[impossible][0]:g}). Such values are treated as gaps."
        )
        values[impossible] = np.nan
