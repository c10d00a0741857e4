"""OpenStreetMap's own files, PBF and XML, streamed.

What an extract's edge has cut is used as far as it goes.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import osmium
import shapely

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.progress import note
from landloom.sources.osm.collecting import BATCH, Collector
from landloom.sources.shapes import single_parts

Tags = tuple[tuple[str, str], ...]
_LINEAR_KEYS = {
    "highway",
    "barrier",
    "railway",
    "waterway",
    "aerialway",
    "route",
    "boundary",
    "bridge",
    "tunnel",
}
_LINEAR_KEYS |= {
    "junction",
    "cycleway",
    "piste:type",
    "sport",
    "leaf_type",
    "pipeline",
    "abutters",
    "traffic_calming",
}
_LINEAR_VALUES = {
    "coastline",
    "cliff",
    "ridge",
    "arete",
    "tree_row",
    "line",
    "minor_line",
    "cable",
    "runway",
    "taxiway",
}
_LINEAR_VALUES |= {"embankment", "pipeline", "cutline", "dyke", "citywalls", "track"}
_AREA_VALUES = {
    "riverbank",
    "dock",
    "boatyard",
    "services",
    "rest_area",
    "platform",
    "national_park",
    "protected_area",
}
_NEVER_OPEN = {"landuse", "building", "wood", "water", "scrub", "heath", "grassland", "wetland", "riverbank"}
"""An open way with such a key or value was cut, and is closed again."""


def _is_area(tags: Tags, stated: str | None) -> bool:
    if stated in ("yes", "no"):
        return stated == "yes"
    return any(
        value in _AREA_VALUES or not (key in _LINEAR_KEYS or value in _LINEAR_VALUES)
        for key, value in tags
        if value != "no"
    )


def read_extract(path: str, collector: Collector) -> Array | None:
    """Returns the header's box, if it has one, as west, south, east and north."""
    try:
        with osmium.io.Reader(_file(path), osmium.osm.NOTHING) as reader:
            box, is_history = reader.header().box(), reader.header().has_multiple_object_versions
        if is_history:
            raise InputError(
                f"{path} holds the history of its objects. Take one date with `osmium time-filter`."
            )
        _Extract(path, collector).read()
    except (RuntimeError, UnicodeDecodeError, osmium.InvalidLocationError, ValueError, IndexError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{path} cannot be read as OpenStreetMap data; it may be damaged or cut short: {error}"
        ) from error
    corners = (box.bottom_left, box.top_right) if box.valid() else ()
    return np.array([(corner.lon, corner.lat) for corner in corners]).ravel() if corners else None


def _file(path: str) -> Any:
    """osmium knows its suffixes in lower case only."""
    name = path.lower()
    packing = next((end for end in (".gz", ".bz2") if name.endswith(end)), "")
    return osmium.io.File(path, "pbf" if name.endswith(".pbf") else f"osm{packing}")


class _Extract:
    """One pass for each type, since Overpass writes ways before their nodes."""

    def __init__(self, path: str, collector: Collector) -> None:
        self._path, self._collector, self._keys = path, collector, collector.keys
        self._wkb, self._lost = osmium.geom.WKBFactory(), 0
        self._members: dict[int, str | None] = {}

    def _pass(self, kind: Any, *before: Any) -> Any:
        objects = osmium.FileProcessor(_file(self._path), kind)
        for handler in (*before, osmium.filter.KeyFilter(*self._keys)):
            objects = objects.with_filter(handler)
        return objects

    def _tags(self, item: Any) -> Tags:
        # House numbers would make each building's tags unlike any other's.
        return tuple(
            (key, "1" if key == "addr:housenumber" else value)
            for key, value in item.tags
            if key in self._keys
        )

    def read(self) -> None:
        relations = []
        for relation in self._pass(osmium.osm.RELATION):
            tags, form = self._tags(relation), relation.tags.get("type")
            if form in ("multipolygon", "boundary", "route") and (kind := self._collector.kind(tags)) >= 0:
                ways = {
                    member.ref: member.role == "inner" for member in relation.members if member.type == "w"
                }
                relations.append(
                    (kind, form == "multipolygon" if form != "boundary" else _is_area(tags, None), ways)
                )
                self._members.update(dict.fromkeys(ways))
        locations = osmium.NodeLocationsForWays(osmium.index.create_map("flex_mem"))
        locations.ignore_errors()
        self._read_nodes(self._pass(osmium.osm.NODE, locations))
        self._read_ways(self._pass(osmium.osm.WAY, locations).handler_for_filtered(self))
        for start in range(0, len(relations), BATCH // 10):
            part = relations[start : start + BATCH // 10]
            self._collector.add(
                [self._assembled(ways, is_area) for _, is_area, ways in part], [kind for kind, *_ in part]
            )
        if self._lost:
            note(f"{self._lost:,} ways of {self._path} have too few of their nodes in it, and are left out.")

    def _read_nodes(self, nodes: Iterable[Any]) -> None:
        rows: list[tuple[float, float, int]] = []

        def flush() -> None:
            found = np.reshape(rows, (-1, 3))
            self._collector.add(shapely.points(found[:, :2]), found[:, 2])
            rows.clear()

        for node in nodes:
            if (place := node.location).valid():
                rows.append((place.lon, place.lat, self._collector.kind(self._tags(node))))
            if len(rows) == BATCH:
                flush()
        flush()

    def _read_ways(self, ways: Iterable[Any]) -> None:
        rows: list[tuple[str | None, int, bool]] = []

        def flush() -> None:
            lines = shapely.from_wkb([row[0] for row in rows]) if rows else np.empty(0, object)
            self._lost += int(shapely.is_missing(lines).sum())
            areas = np.array([row[2] for row in rows], bool) & (shapely.get_num_points(lines) >= 3)
            lines[areas] = _filled(lines[areas])
            self._collector.add(lines, [row[1] for row in rows])
            rows.clear()

        for way in ways:
            self.way(way)
            if (kind := self._collector.kind(tags := self._tags(way))) >= 0:
                is_ring = len(way.nodes) > 3 and way.is_closed()
                is_area = (
                    _is_area(tags, way.tags.get("area"))
                    if is_ring
                    else any(not _NEVER_OPEN.isdisjoint(tag) for tag in tags if tag[1] != "no")
                )
                rows.append((self._line(way), kind, is_area))
            if len(rows) == BATCH:
                flush()
        flush()

    def way(self, way: Any) -> None:
        """osmium also calls this for the ways that have no tag of interest."""
        if way.id in self._members:
            self._members[way.id] = self._line(way)

    def _line(self, way: Any) -> str | None:
        try:
            return self._wkb.create_linestring(way)
        except (osmium.InvalidLocationError, RuntimeError):
            places = (
                (
                    (node.lon, node.lat)
                    if node.location.valid()
                    else self._unsaved.get(node.ref)
                    if node.ref < 0
                    else None
                )
                for node in way.nodes
            )
            found = list(filter(None, places))
            return shapely.LineString(found).wkb_hex if len(set(found)) > 1 else None

    @cached_property
    def _unsaved(self) -> dict[int, tuple[float, float]]:
        """Editors give new nodes negative numbers, which osmium's index leaves out."""
        nodes: Any = osmium.FileProcessor(_file(self._path), osmium.osm.NODE)
        return {node.id: (node.lon, node.lat) for node in nodes if node.id < 0 and node.location.valid()}

    def _assembled(self, ways: dict[int, bool], is_area: bool) -> Any:
        lines: dict[bool, list[Any]] = defaultdict(list)
        for number, is_inner in ways.items():
            if line := self._members[number]:
                lines[is_inner and is_area].append(shapely.from_wkb(line))
        if not (is_area and lines[False]):
            return shapely.multilinestrings(lines[False]) if lines[False] else None
        outers, inners = _rings(lines[False]), _rings(lines[True])
        # An island lies in a hole, which must not be cut from it.
        pieces = [
            outer.difference(shapely.union_all(inners[~shapely.contains(inners, outer)])) for outer in outers
        ]
        return shapely.union_all(pieces)


def _filled(lines: Array) -> Array:
    corners, owners = shapely.get_coordinates(lines, return_index=True)
    return shapely.polygons(shapely.linearrings(corners, indices=owners)) if len(lines) else lines


def _rings(lines: list[Any]) -> Array:
    """As valid polygons. Where ways are missing, each loose end is joined to the nearest."""
    merged = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(lines))) if lines else []
    rings = [line for line in merged if line.is_closed]
    loose = [shapely.get_coordinates(line) for line in merged if not line.is_closed]
    while loose:
        ring = loose.pop()
        while loose:
            gaps = np.linalg.norm(np.array([chain[[0, -1]] for chain in loose]) - ring[-1], axis=2)
            if gaps.min() >= np.linalg.norm(ring[0] - ring[-1]):
                break
            nearest, by_its_end = divmod(int(gaps.argmin()), 2)
            ring = np.concatenate([ring, loose.pop(nearest)[:: -1 if by_its_end else 1]])
        rings.append(shapely.LineString(ring))
    found = np.array(rings, object)
    return single_parts(_filled(found[shapely.get_num_points(found) >= 3]))[0]
