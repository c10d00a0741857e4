"""The encodings of Mc Cutchan et al. (2021): the objects round a place, by centroid and class."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from landloom.core.arrays import Array, compiled
from landloom.core.grid import earth_centred
from landloom.core.interfaces import Layers
from landloom.core.objects import STRIP, GeoObjects
from landloom.core.settings import Settings
from landloom.features.profile import Spectrum

STATISTICS = (
    "count",
    *(f"{of}_{kind}" for of in ("distance", "azimuth") for kind in ("min", "max", "mean", "std")),
)
_FAR_IF_ABSENT = slice(1, 4)
_PLACES_AT_ONCE = 2_048


class GscmSettings(Settings):
    radius: float = Field(default=1_000, gt=0, le=50_000)


class RingSettings(GscmSettings):
    rings: int = Field(default=3, ge=1, le=20)


class CubeSettings(GscmSettings):
    side: int = Field(default=100, ge=1, le=256)


class Encoding:
    """Columns run through each class's slots in turn."""

    halo = 0

    def __init__(self, spectrum: Spectrum, settings: GscmSettings) -> None:
        self.classes, self._radius = [entry.name for entry in spectrum.objects], settings.radius
        self._rings, self._side = getattr(settings, "rings", 1), getattr(settings, "side", 0)
        self.slots = self._side**2 or self._rings * len(STATISTICS)
        rings = [f"ring{n + 1}_" for n in range(self._rings)] if isinstance(settings, RingSettings) else [""]
        slots = [ring + name for ring in rings for name in STATISTICS]
        self.is_dense_too = not self._side
        self.names = (
            [f"{name}_{slot}" for name in self.classes for slot in slots]
            if self.is_dense_too
            else self.classes
        )

    def sparse(self, objects: GeoObjects, longitude: Array, latitude: Array) -> Any:
        """A (place, column) CSR array that holds only the classes that are present."""
        from scipy.sparse import csr_array

        starts, columns, values = self._encode(objects, longitude, latitude)
        each = values.shape[1]
        index = np.int32 if max(values.size, len(self.classes) * self.slots) < 2**31 else np.int64
        columns = (columns[:, None].astype(index) * each + np.arange(each, dtype=index)).ravel()
        return csr_array(
            (values.ravel(), columns, (starts * each).astype(index)),
            (len(longitude), len(self.classes) * self.slots),
        )

    def absent(self) -> Array:
        """A class's slots where it has no object: the least, greatest and mean distance are the radius."""
        slots = np.zeros((self._rings, len(STATISTICS)), np.float32)
        slots[:, _FAR_IF_ABSENT] = self._radius
        return slots.ravel() if self.is_dense_too else np.zeros(self.slots, np.float32)

    def fill(self, objects: GeoObjects, longitude: Array, latitude: Array, places: Array, out: Array) -> None:
        """Write those columns of (column, place) `out`."""
        out[:] = np.tile(self.absent(), len(self.classes))[:, None]
        for start in range(0, len(places), _PLACES_AT_ONCE):
            own = slice(start, start + _PLACES_AT_ONCE)
            _scatter(*self._encode(objects, longitude[own], latitude[own]), places[own], out)

    def compute(self, layers: Layers, out: Array) -> None:
        assert layers.objects is not None
        longitude, latitude = layers.locate()[:, layers.valid]
        self.fill(
            layers.objects, longitude, latitude, np.flatnonzero(layers.valid), out.reshape(len(out), -1)
        )

    def _encode(self, objects: GeoObjects, longitude: Array, latitude: Array) -> tuple[Array, Array, Array]:
        longitude = objects.shifted(longitude)
        places = np.column_stack([longitude, latitude, earth_centred(longitude, latitude)])
        found = objects.order_keys, objects.in_space, objects.kinds, objects.kind_starts, objects.members
        if self._side:
            return _cubes(places, self._radius, self._side, *found)
        return _statistics(places, self._radius, self._rings, objects.classes, *found)


@compiled
def _scatter(starts: Array, blocks: Array, values: Array, places: Array, out: Array) -> None:
    for slot in range(values.shape[1]):
        for n, place in enumerate(places):
            for entry in range(starts[n], starts[n + 1]):
                out[blocks[entry] * values.shape[1] + slot, place] = values[entry, slot]


@compiled
def _around(place: Array, reach: float, keys: Array, space: Array, found: Array, numbers: Array) -> int:
    """Put the eastings and northings of the objects within `reach` in `found`. Returns how many there are."""
    longitude, latitude, x, y, z = place
    sin_lon, cos_lon = math.sin(math.radians(longitude)), math.cos(math.radians(longitude))
    sin_lat, cos_lat = math.sin(math.radians(latitude)), math.cos(math.radians(latitude))
    tall, count = reach / 110_000, 0
    narrowing = max(math.cos(math.radians(min(abs(latitude) + tall, 90))), 1e-6)
    for strip in range(math.floor((latitude - tall) / STRIP), math.floor((latitude + tall) / STRIP) + 1):
        gap = max(strip * STRIP - latitude, latitude - (strip + 1) * STRIP, 0.0)
        wide = min(math.sqrt(max(tall * tall - gap * gap, 0.0)) / narrowing, 400)
        first = np.searchsorted(keys, strip * 1000 + longitude - wide)
        for n in range(first, np.searchsorted(keys, strip * 1000 + longitude + wide)):
            dx, dy, dz = space[0, n] - x, space[1, n] - y, space[2, n] - z
            east, north = cos_lon * dy - sin_lon * dx, cos_lat * dz - sin_lat * (cos_lon * dx + sin_lon * dy)
            found[0, count], found[1, count], numbers[count] = east, north, n
            count += east * east + north * north <= reach * reach
    return count


@compiled
def _polar(east: Array, north: Array) -> None:
    """In place, to distance and to degrees clockwise from north.

    The series is good to 1e-5°, and vectorises.
    """
    for n in range(len(east)):
        x, y = abs(east[n]), abs(north[n])
        low, high = min(x, y), max(x, y)
        is_wide = low > 0.41421356 * high
        t = (low - high if is_wide else low) / max(low + high if is_wide else high, 1e-9)
        u = t * t
        angle = t * (
            1
            + u * (-1 / 3 + u * (1 / 5 + u * (-1 / 7 + u * (1 / 9 + u * (-1 / 11 + u * (1 / 13 - u / 15))))))
        )
        angle = angle * (180 / math.pi) + (45 if is_wide else 0)
        angle = 90 - angle if x > y else angle
        angle = 180 - angle if north[n] < 0 else angle
        east[n], north[n] = math.sqrt(x * x + y * y), 360 - angle if east[n] < 0 else angle


@compiled
def _with_room(array: Array, size: int) -> Array:
    return (
        array
        if size <= len(array)
        else np.concatenate((array, np.empty((size, *array.shape[1:]), array.dtype)))
    )


@compiled
def _statistics(
    places: Array,
    radius: float,
    rings: int,
    classes: int,
    keys: Array,
    space: Array,
    kinds: Array,
    kind_starts: Array,
    members: Array,
) -> tuple[Array, Array, Array]:
    """Objects are summed by kind first, since there are far fewer kinds than objects times their classes."""
    found, numbers = np.empty((2, len(keys) + 1)), np.empty(len(keys) + 1, np.int32)
    # The count; then the least, the greatest, the sum and the sum of squares of distance and of azimuth.
    blank = np.array([0, np.inf, -np.inf, 0, 0, np.inf, -np.inf, 0, 0])
    by_kind, by_class = np.empty((len(kind_starts) * rings, 9)), np.empty((classes * rings, 9))
    by_kind[:], by_class[:] = blank, blank
    met, starts, used = np.empty(len(by_kind) + 1, np.int64), np.zeros(len(places) + 1, np.int64), 0
    blocks, values = np.empty(64 * len(places), np.int32), np.empty((64 * len(places), 9), np.float32)
    for p, place in enumerate(places):
        count, kinds_met = _around(place, radius, keys, space, found, numbers), 0
        distances, azimuths = found[0, :count], found[1, :count]
        _polar(distances, azimuths)
        for n in range(count):
            d, a = distances[n], azimuths[n]
            k = np.uint64(kinds[numbers[n]] * rings + min(int(d * (rings / radius)), rings - 1))
            met[kinds_met] = k
            kinds_met += by_kind[k, 0] == 0
            by_kind[k, 0] += 1
            for at, value in ((1, d), (5, a)):
                by_kind[k, at], by_kind[k, at + 1] = (
                    min(by_kind[k, at], value),
                    max(by_kind[k, at + 1], value),
                )
                by_kind[k, at + 2] += value
                by_kind[k, at + 3] += value * value
        for key in met[:kinds_met]:
            for member in members[kind_starts[key // rings] : kind_starts[key // rings + 1]]:
                c = member * rings + key % rings
                for at in (0, 3, 4, 7, 8):
                    by_class[c, at] += by_kind[key, at]
                for at in (1, 5):
                    by_class[c, at] = min(by_class[c, at], by_kind[key, at])
                    by_class[c, at + 1] = max(by_class[c, at + 1], by_kind[key, at + 1])
            for at in range(9):
                by_kind[key, at] = blank[at]
        blocks, values = _with_room(blocks, used + len(by_class)), _with_room(values, used + len(by_class))
        for c in range(len(by_class)):
            if by_class[c, 0]:
                for at in (3, 7):
                    by_class[c, at] /= by_class[c, 0]
                    by_class[c, at + 1] = math.sqrt(
                        max(by_class[c, at + 1] / by_class[c, 0] - by_class[c, at] ** 2, 0.0)
                    )
                for at in range(9):
                    values[used, at], by_class[c, at] = by_class[c, at], blank[at]
                blocks[used] = c
                used += 1
        starts[p + 1] = used
    return starts, blocks[:used], values[:used]


@compiled
def _cubes(
    places: Array,
    radius: float,
    side: int,
    keys: Array,
    space: Array,
    kinds: Array,
    kind_starts: Array,
    members: Array,
) -> tuple[Array, Array, Array]:
    """Counts in a square of twice the radius, with north up."""
    found, numbers = np.empty((2, len(keys) + 1)), np.empty(len(keys) + 1, np.int32)
    starts, used, most = np.zeros(len(places) + 1, np.int64), 0, np.diff(kind_starts).max()
    columns, values = np.empty(len(places), np.int32), np.empty((len(places), 1), np.float32)
    for p, place in enumerate(places):
        count = _around(place, radius * 1.4143, keys, space, found, numbers)
        hits, size = np.empty(count * most, np.int32), 0
        for n in range(count):
            row, col = (
                math.floor((1 - found[1, n] / radius) * side / 2),
                math.floor((1 + found[0, n] / radius) * side / 2),
            )
            if 0 <= row < side and 0 <= col < side:
                for member in members[kind_starts[kinds[numbers[n]]] : kind_starts[kinds[numbers[n]] + 1]]:
                    hits[size] = (member * side + row) * side + col
                    size += 1
        columns, values = _with_room(columns, used + size), _with_room(values, used + size)
        for hit in np.sort(hits[:size]):
            if used == starts[p] or columns[used - 1] != hit:
                columns[used], values[used, 0] = hit, 0
                used += 1
            values[used - 1, 0] += 1
        starts[p + 1] = used
    return starts, columns[:used], values[:used]
