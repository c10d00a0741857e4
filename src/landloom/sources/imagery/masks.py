"""Mask bands: which of their values mean that the ground cannot be seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing


class Mask(NamedTuple):
    hidden: Callable[[Array], Array]
    values: Sequence[int] = ()
    """All that the band can hold, where that tells it from a namesake."""
    advice: str = ""


FMASK_VALUES = (0, 1, 2, 3, 4, 255)
MASKS = {
    # 0 clear, 1 water, 2 shadow, 3 snow, 4 cloud, 255 fill.
    "fmask": Mask(
        lambda v: np.isin(v, (2, 4, 255)), FMASK_VALUES, "If it is HLS's bit field, name it hls_fmask."
    ),
    # Bits: 1 cloud, 2 beside cloud, 3 shadow.
    "hls_fmask": Mask(lambda v: v & 0b1110 != 0),
    # 0 nodata, 1 defective, 3 cloud shadow, 8 and 9 cloud, 10 cirrus.
    "scl": Mask(lambda v: np.isin(v, (0, 1, 3, 8, 9, 10)), range(12), "Was it resampled like an image?"),
    # Bits: 0 fill, 1 dilated cloud, 2 cirrus, 3 cloud, 4 shadow.
    "qa_pixel": Mask(lambda v: v & 0b11111 != 0),
    "cloud": Mask(lambda v: v != 0),
    "alpha": Mask(lambda v: v == 0),
}


def hidden(kind: str, stored: Array, nodata: float | None, path: str) -> Array:
    """Where a mask band hides the ground. Its 0 keeps its meaning even if it is tagged as nodata."""
    mask = MASKS[kind]
    missing = ~np.isfinite(stored)
    if nodata is not None and nodata != 0:
        missing |= stored == nodata
    values = np.where(missing, 0, stored).astype(np.int32)
    if mask.values and len(strange := np.unique(values[~np.isin(values, mask.values)])):
        raise InputError(
            f"{path}: the {kind} band holds {listing(strange)}, but {kind} has only {listing(mask.values)}."
            f" {mask.advice}"
        )
    return mask.hidden(values) | missing
