"""Geo-objects in flat arrays, and the classes that an ontology gives them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array
from landloom.core.grid import earth_centred
from landloom.core.settings import Settings

STRIP = 0.002
"""Objects are sorted by strips of so many degrees of latitude, and within those by longitude."""
PER_DEGREE = 1e7
_CHUNK = 256


class ObjectClass(Settings):
    name: str
    tags: tuple[str, ...]
    """`key=value` or `key=*`: its own, and those of all the classes below it."""
    count: int = Field(default=0, ge=0)
    length_m: float = 0
    area_m2: float = 0
    """The totals in the training extract, which decide what becomes a feature."""


def spans(starts: Array, stops: Array) -> Array:
    """Several ranges, end to end.

    >>> spans(np.array([5, 1]), np.array([7, 2])).tolist()
    [5, 6, 1]
    """
    lengths = stops - starts
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


@dataclass(frozen=True)
class GeoObjects:
    meridian: float
    """Longitudes count from here, so that none jumps at 180°."""
    centroids: Array
    """(object, 2) in degrees."""
    dimensions: Array
    kinds: Array
    """Objects of one kind have the same classes: `members[kind_starts[kind]:kind_starts[kind + 1]]`."""
    kind_starts: Array
    members: Array
    classes: int
    boxes: Array
    """(object, 4): west, south, east and north, in the vertices' units."""
    parts: Array
    """(object, 2): its first part, and the one after its last. A part is a point, a line or a ring."""
    part_starts: Array
    vertices: Array
    """(vertex, 2) whole numbers, `PER_DEGREE` to a degree. Outer rings run anticlockwise."""

    @cached_property
    def _chunk_boxes(self) -> Array:
        starts = np.arange(0, len(self.boxes), _CHUNK)
        return np.hstack(
            [np.minimum.reduceat(self.boxes[:, :2], starts), np.maximum.reduceat(self.boxes[:, 2:], starts)]
        )

    def near(self, longitude: Array, latitude: Array) -> Array:
        """The objects that may reach the box round these points."""
        places = np.stack([self.shifted(longitude).ravel(), latitude.ravel()], axis=1) * PER_DEGREE
        places = places[np.isfinite(places).all(axis=1)]
        low, high = places.min(axis=0, initial=np.inf), places.max(axis=0, initial=-np.inf)

        def meeting(boxes: Array) -> Array:
            return np.flatnonzero(((boxes[:, :2] <= high) & (boxes[:, 2:] >= low)).all(axis=1))

        starts = meeting(self._chunk_boxes) * _CHUNK
        candidates = spans(starts, np.minimum(starts + _CHUNK, len(self.boxes)))
        return candidates[meeting(self.boxes[candidates])]

    def shifted(self, longitude: Array) -> Array:
        return from_meridian(longitude, self.meridian)

    @cached_property
    def in_space(self) -> Array:
        """(3, object) Earth-centred metres."""
        return np.ascontiguousarray(earth_centred(*self.centroids.T).T)

    @cached_property
    def order_keys(self) -> Array:
        return order_key(*self.centroids.T)


def from_meridian(longitude: Array, meridian: float) -> Array:
    with np.errstate(invalid="ignore"):
        return (longitude - meridian + 180) % 360 - 180


def order_key(longitude: Array, latitude: Array) -> Array:
    return np.floor(latitude / STRIP) * 1000 + longitude
