"""From batches of tagged geometries to compact arrays, so that a country fits in memory."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
import shapely

from landloom.core.arrays import Array
from landloom.core.objects import PER_DEGREE, GeoObjects, ObjectClass, from_meridian, order_key
from landloom.sources.shapes import single_parts

BATCH = 50_000
_METRES_PER_DEGREE = 111_195.0


class Collector:
    def __init__(self, classes: Sequence[ObjectClass]) -> None:
        self._classes = classes
        self._by_tag: dict[tuple[str, str], set[int]] = defaultdict(set)
        for position, entry in enumerate(classes):
            for key, _, value in (tag.partition("=") for tag in entry.tags):
                self._by_tag[key, value].add(position)
        self.keys = frozenset(key for key, _ in self._by_tag)
        self._kinds: dict[frozenset[int], int] = {}
        self._kind_of_tags: dict[tuple[tuple[str, str], ...], int] = {}
        self._batches: list[dict[str, Array]] = []
        self._meridian: float | None = None

    def knows(self, key: str, value: str) -> bool:
        return (key, value) in self._by_tag

    def kind(self, tags: tuple[tuple[str, str], ...]) -> int:
        """The same number for all objects that have the same classes, or -1 for those with none."""
        if (kind := self._kind_of_tags.get(tags)) is None:
            values = ((key, part.strip()) for key, value in tags for part in value.lower().split(";"))
            found = frozenset(
                position
                for key, value in values
                for matched in (value, "*" if value not in ("no", "") else value)
                for position in self._by_tag.get((key, matched), ())
            )
            kind = self._kinds.setdefault(found, len(self._kinds)) if found else -1
            if len(self._kind_of_tags) < 4 * BATCH:
                self._kind_of_tags[tags] = kind
        return kind

    def add(self, geometries: Iterable[object], kinds: Iterable[int]) -> None:
        """In longitude and latitude. Of a mixed collection, the parts of the highest dimension count."""
        shapes, kind = np.array(geometries, object), np.array(kinds, np.int32)
        kept = (kind >= 0) & ~shapely.is_missing(shapes)
        parts, owners = single_parts(shapes[kept])
        if not len(parts):
            return
        dimensions, highest = shapely.get_dimensions(parts), np.zeros(kept.sum(), np.int8)
        np.maximum.at(highest, owners, dimensions)
        parts, owners = parts[dimensions == highest[owners]], owners[dimensions == highest[owners]]
        areas = highest[owners] == 2
        rings, ring_of = shapely.get_rings(shapely.orient_polygons(parts[areas]), return_index=True)
        parts, owners = np.append(parts[~areas], rings), np.append(owners[~areas], owners[areas][ring_of])
        order = np.argsort(owners, kind="stable")
        present, part_counts = np.unique(owners, return_counts=True)
        degrees, sizes = shapely.get_coordinates(parts[order]), shapely.get_num_coordinates(parts[order])
        if self._meridian is None:
            self._meridian = float(np.round(degrees[0, 0]))
        degrees[:, 0] = from_meridian(degrees[:, 0], self._meridian)
        vertices, starts = np.rint(degrees * PER_DEGREE).astype(np.int32), np.cumsum(sizes) - sizes
        firsts = starts[np.cumsum(part_counts) - part_counts]
        self._batches.append(
            {
                "kinds": kind[kept][present],
                "dimensions": highest[present],
                "boxes": np.hstack(
                    [np.minimum.reduceat(vertices, firsts), np.maximum.reduceat(vertices, firsts)]
                ),
                "part_counts": part_counts.astype(np.int32),
                "sizes": sizes,
                "vertices": vertices,
                **_measured(degrees, starts, firsts, highest[present]),
            }
        )

    def finish(self) -> tuple[GeoObjects, list[ObjectClass]] | None:
        """The objects, and the classes with their totals. None if there is no object."""
        if self._meridian is None:
            return None
        joined = {
            name: np.concatenate([batch.pop(name) for batch in self._batches])
            for name in list(self._batches[0])
        }
        members = [sorted(found) for found in self._kinds]
        kind_starts, flat = np.cumsum([0, *map(len, members)]), np.concatenate(members).astype(np.int32)
        totals = (
            np.bincount(
                flat,
                np.bincount(joined["kinds"], weights, len(members)).repeat(np.diff(kind_starts)),
                len(self._classes),
            )
            for weights in (None, *(joined["extents"] * (joined["dimensions"] == own) for own in (1, 2)))
        )
        classes = [
            entry.model_copy(update={"count": int(count), "length_m": round(length), "area_m2": round(area)})
            for entry, count, length, area in zip(self._classes, *totals, strict=True)
        ]
        order, ends = (
            np.argsort(order_key(*joined["centroids"].T), kind="stable"),
            np.cumsum(joined["part_counts"]),
        )
        objects = GeoObjects(
            meridian=self._meridian,
            **{name: joined[name][order] for name in ("centroids", "dimensions", "kinds", "boxes")},
            kind_starts=kind_starts,
            members=flat,
            classes=len(classes),
            parts=np.stack([ends - joined["part_counts"], ends], axis=1)[order],
            part_starts=np.append(0, np.cumsum(joined["sizes"], dtype=np.int64)),
            vertices=joined["vertices"],
        )
        return objects, classes


def _measured(degrees: Array, starts: Array, firsts: Array, dimensions: Array) -> dict[str, Array]:
    """Each object's centroid, and its length or area, on the plane at its first vertex."""
    counts, origins = np.diff(firsts, append=len(degrees)), degrees[firsts]
    metres = _METRES_PER_DEGREE * np.stack(
        [np.cos(np.radians(origins[:, 1])).clip(min=1e-9), np.ones(len(firsts))], axis=1
    )
    here = (degrees - origins.repeat(counts, 0)) * metres.repeat(counts, 0)
    there, dimension = np.roll(here, -1, 0), dimensions.repeat(counts)
    there[starts - 1] = here[starts - 1]
    triangles = (here[:, 0] * there[:, 1] - here[:, 1] * there[:, 0]) / 2
    weights = np.choose(dimension, [1.0, np.hypot(*(there - here).T), triangles])
    moments = (here + there) * (weights / np.where(dimension == 2, 3, 2))[:, None]
    extents = np.add.reduceat(weights, firsts)
    offsets = np.add.reduceat(moments, firsts) / np.where(extents > 0, extents, np.inf)[:, None]
    return {"centroids": origins + offsets / metres, "extents": extents}
