"""Where position can be trusted: among the places that were learnt from, and nowhere beyond them."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from landloom.core.arrays import Array
from landloom.methods.scores import checked

SIDE = 128
_GAP = 12
"""Gaps of up to twice so many of its cells count as inside."""


@dataclass(frozen=True)
class Support:
    box: Array
    """(2, 2): the middle and the half-size, in longitude and latitude."""
    inside: Array
    """(longitude, latitude) cells over the box."""

    @classmethod
    def of(cls, positions: Array) -> "Support":
        """From (sample, 2) longitudes and latitudes."""
        from scipy.ndimage import distance_transform_edt

        low, high = positions.min(axis=0), positions.max(axis=0)
        box = np.array([(low + high) / 2, (high - low) * 0.51 + 1e-4], np.float32)
        taken = np.zeros((SIDE + 4 * _GAP,) * 2, bool)
        taken[tuple(((positions - box[0]) / box[1] * SIDE / 2 + SIDE / 2).astype(int).T + 2 * _GAP)] = True
        closed = distance_transform_edt(distance_transform_edt(~taken) <= _GAP) > _GAP
        return cls(box, closed[2 * _GAP : -2 * _GAP, 2 * _GAP : -2 * _GAP].astype(np.float32))

    def weights(self, positions: Array) -> Array:
        """From 1 inside to 0 outside, so that the map shows no seam."""
        from scipy.ndimage import map_coordinates

        cells = (positions - self.box[0]) / self.box[1] * SIDE / 2 + (SIDE - 1) / 2
        return map_coordinates(self.inside, cells.T, order=1, mode="grid-constant")

    @classmethod
    def restore(cls, arrays: Mapping[str, Array]) -> "Support":
        return cls(
            checked(arrays["box"], np.float32, (2, 2)), checked(arrays["inside"], np.float32, (SIDE, SIDE))
        )
