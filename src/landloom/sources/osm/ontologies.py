"""Ontologies: which classes a tag gives an object, and what lies above those."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_plus

from pydantic import Field

from landloom.core import limits
from landloom.core.errors import InputError, listing
from landloom.core.names import key as plain
from landloom.core.names import tidy
from landloom.core.objects import ObjectClass
from landloom.core.settings import Settings
from landloom.sources.files import describe, is_table

_BUILT_IN = Path(__file__).with_name("ontology.csv")
_RDF_FORMATS = {
    ".n3": "turtle",
    ".ttl": "turtle",
    ".nt": "turtle",
    ".owl": "xml",
    ".rdf": "xml",
    ".xml": "xml",
}
"""Not JSON-LD, whose parser fetches what a file points to."""


class OntologySettings(Settings):
    level: int | None = Field(default=None, ge=0, le=limits.ONTOLOGY_DEPTH)
    """Classes with longer chains of ancestors are left out. Their objects still count in those ancestors."""


@dataclass
class _Entry:
    parents: set[str] = field(default_factory=set)
    tags: set[str] = field(default_factory=set)


def read_ontology(source: Any, level: int | None = None) -> list[ObjectClass]:
    """The classes in order of name, from RDF or a table; by default, landloom's own."""
    source = _BUILT_IN if source is None else source
    where = describe(source)
    entries = _from_table(source, where) if is_table(source) else _from_rdf(Path(source).expanduser())
    limits.check(f"Classes in {where}", len(entries), limits.ONTOLOGY_CLASSES, "Is it an ontology of tags?")
    if not any(entry.tags for entry in entries.values()):
        raise InputError(
            f"{where} links no class to a tag. It needs sourceKey or sourceTag, as LinkedGeoData has."
        )
    try:
        order = list(
            TopologicalSorter({name: entry.parents for name, entry in entries.items()}).static_order()
        )
    except CycleError as error:
        raise InputError(
            f"{where}: {listing(error.args[1][1:])} are each other's ancestors. Remove one link."
        ) from error
    levels: dict[str, int] = {}
    for name in order:
        levels[name] = max((levels[parent] + 1 for parent in entries[name].parents), default=0)
        limits.check(f"Levels in {where}", levels[name], limits.ONTOLOGY_DEPTH, "Flatten it.")
    for name in reversed(order):
        for parent in entries[name].parents:
            entries[parent].tags |= entries[name].tags
    kept = sorted(name for name in order if level is None or levels[name] <= level)
    return [ObjectClass(name=name, tags=tuple(sorted(entries[name].tags))) for name in kept]


def tag(key: str, value: str) -> str:
    return f"{key.strip().lower()}={value.strip().lower() or '*'}"


def _from_table(source: Any, where: str) -> dict[str, _Entry]:
    from landloom.sources.tables import find_column, need_column, read_table

    table = read_table(source).astype(object).fillna("")
    columns = [
        need_column(table, ("class", "name"), where),
        find_column(table, ("parent", "parents", "superclass")),
        need_column(table, ("osm_key", "key", "tags", "tag"), where),
        find_column(table, ("osm_value", "value")),
    ]
    entries: dict[str, _Entry] = defaultdict(_Entry)
    stated = set(map(tidy, table[columns[0]]))
    spelt = {plain(name): name for name in sorted(stated)}

    def named(text: str) -> str:
        """A parent may be typed in another letter case."""
        own = tidy(text) if tidy(text) in stated else spelt.setdefault(plain(text), tidy(text))
        entries.setdefault(own, _Entry())
        return own

    cells = zip(
        *([""] * len(table) if column is None else map(str, table[column]) for column in columns), strict=True
    )
    for line, (name, parents, key, value) in zip(table.index, cells, strict=True):
        if not name.strip() or (value and not key):
            raise InputError(f"{where}, line {line}: each row needs a class, and each value a key.")
        entry = entries[own := named(name)]
        entry.parents |= {named(parent) for parent in re.split(r"[|;]", parents) if parent.strip()} - {own}
        pairs = [one.partition("=")[::2] for one in key.split()] if "=" in key else [(key, value)]
        entry.tags |= {tag(*pair) for pair in pairs if pair[0]}
    return entries


def _from_rdf(path: Path) -> dict[str, _Entry]:
    import rdflib

    if not path.is_file():
        raise InputError(f"The ontology {path} does not exist.")
    if path.suffix.lower() not in _RDF_FORMATS:
        raise InputError(f"{path}: an ontology is a table, or RDF that ends in {listing(_RDF_FORMATS)}.")
    limits.check(f"Bytes in {path}", path.stat().st_size, limits.ONTOLOGY_BYTES, "Is it an ontology?")
    logging.getLogger("rdflib.term").setLevel(logging.ERROR)
    try:
        graph = rdflib.Graph().parse(data=path.read_bytes(), format=_RDF_FORMATS[path.suffix.lower()])
    except Exception as error:  # Its parsers raise anything, down to IndexError.
        raise InputError(f"{path} cannot be read as RDF: {error!s:.200}") from error

    def local(node: Any) -> str:
        return unquote(re.split(r"[/#]", str(node))[-1])

    entries: dict[str, _Entry] = defaultdict(_Entry)
    for subject, predicate, item in graph:
        relation = local(predicate)
        if not isinstance(subject, rdflib.URIRef):
            continue
        if (
            relation == "subClassOf"
            and isinstance(item, rdflib.URIRef)
            and item not in (subject, rdflib.OWL.Thing)
        ):
            entries[local(subject)].parents.add(local(item))
            entries.setdefault(local(item), _Entry())
        elif relation in ("sourceKey", "sourceTag") and not any(
            local(kind).endswith("Property") for kind in graph.objects(subject, rdflib.RDF.type)
        ):
            address = re.search(r"/key/(.+?)/value/(.*)", str(item))
            key, value = map(unquote_plus, address.groups()) if address else str(item).partition("=")[::2]
            entries[local(subject)].tags.add(tag(key, value))
    return entries
