"""The options that describe sources, which several commands share, and the API's nouns that they make."""

import functools
import inspect
from collections.abc import Callable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

import landloom
from landloom.cli import options
from landloom.core.errors import InputError, listing

_KINDS = {
    "Image": options.Images,
    "Series": options.Series,
    "Chips": options.Chips,
    "Osm": options.Osm,
    "Map": options.Maps,
    "FromModel": options.Models,
}
_DESCRIBING = {
    "bands": options.Bands,
    "use": options.Use,
    "scale": options.Scale,
    "offset": options.Offset,
    "nodata": options.Nodata,
    "crs": options.Crs,
    "dates": options.Dates,
    "season_start": options.SeasonStart,
    "max_cloud": options.MaxCloud,
    "ontology": options.Ontology,
    "legend": options.Legends,
    "field": options.Fields,
}
_OF_LABELS = {"labels": options.Labels, "ignore": options.Ignore}
_Command = Callable[..., None]


def taken(*, without: tuple[str, ...] = ()) -> Callable[[_Command], _Command]:
    """Turn a command's parameter `sources`, and any `labels`, into the options that make them.

    A parameter `crs` gets the CRS for inputs that are no source.
    """

    def decorate(command: _Command) -> _Command:
        own = inspect.signature(command).parameters
        shared = {**_KINDS, **_DESCRIBING, **(_OF_LABELS if "labels" in own else {})}
        added = [
            inspect.Parameter(
                name.lower(), inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
            )
            for name, annotation in shared.items()
            if name not in without
        ]

        @functools.wraps(command)
        def run(**given: Any) -> None:
            values = {name: given.pop(name.lower(), None) for name in shared}
            described = {name: values[name] for name in _DESCRIBING}
            if "labels" in own:
                field, described["field"] = options.of_labels_and_maps("field", values["field"])
                legend, described["legend"] = options.of_labels_and_maps("legend", values["legend"])
                given["labels"] = options.labels(
                    values["labels"], field, legend, values["ignore"], values["crs"]
                )
            if "crs" in own:
                given["crs"] = options.other_crs(values["crs"])
            command(sources=described_sources({kind: values[kind] for kind in _KINDS}, **described), **given)

        parameters = [
            one.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, parameter in own.items()
            for one in (added if name == "sources" else [] if name in ("labels", "crs") else [parameter])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {one.name: one.annotation for one in parameters}
        return run

    return decorate


def described_sources(paths: Mapping[str, options.Repeated], **described: options.Repeated) -> list[Any]:
    """`paths` is by the API's nouns. An option with no NAME= goes to the sources that have no name or, if
    all have one, to all.
    """
    values = {option: options.by_name(option.replace("_", "-"), given) for option, given in described.items()}
    found: list[tuple[str, str | None, str, dict[str, str | None]]] = [
        (kind, *((None, text) if Path(text).exists() else options.split(text)), {})
        for kind, given in paths.items()
        for text in given or ()
    ]
    for option, given in values.items():
        if not given:
            continue
        takers = [
            entry
            for entry in found
            if hasattr(getattr(landloom, entry[0]), option)
            and entry[0] != "FromModel"
            and _fits(option, entry[0], entry[2])
        ]
        # A map that has no name goes by that of its kind; beside imagery, it takes only what names it.
        numbers = ("map" if number == 1 else f"map{number}" for number in count(1))
        defaults = [next(numbers) if kind == "Map" else None for kind, *_ in takers]
        names = [name or default for (_, name, _, _), default in zip(takers, defaults, strict=True)]
        known = [
            *names,
            *([None] if names else []),
            *((None, *options.OTHER_INPUTS) if option == "crs" else ()),
        ]
        if strange := given.keys() - set(known):
            raise InputError(
                f"--{option.replace('_', '-')} describes {listing(name or 'a source' for name in strange)},"
                " but there is none that it fits."
            )
        only_maps = all(kind == "Map" for kind, *_ in takers)
        for (kind, _, _, own), name in zip(takers, names, strict=True):
            is_shared = (name is None or None not in names) and (only_maps or kind != "Map")
            own[option] = given.get(name) or (given.get(None) if is_shared or option == "crs" else None)
    return [getattr(landloom, kind)(path, name, **own) for kind, name, path, own in found]


def _fits(option: str, kind: str, path: str) -> bool:
    """Of images, only products and catalogues have dates to choose from."""
    if option not in ("dates", "max_cloud"):
        return True
    from landloom.sources.products.finding import is_catalogue, is_product_or_catalogue

    return is_catalogue(path) if option == "max_cloud" else kind == "Series" or is_product_or_catalogue(path)
