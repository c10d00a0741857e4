"""`predict` with a translator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.crosswalk import derive
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.legend import NO_CLASS, Legend, unite
from landloom.core.progress import note
from landloom.mapping.outputs import Outputs
from landloom.mapping.tiles import Engine
from landloom.sources.area import disjoint, open_area
from landloom.sources.classes.crosswalks import read_crosswalk
from landloom.sources.classes.maps import Map, MapSource
from landloom.sources.files import choose_grid, is_local
from landloom.workflows import pages
from landloom.workflows.inputs import Opened, as_sources
from landloom.workflows.models.model import Model
from landloom.workflows.painting import Mapped, Painting, Tile
from landloom.workflows.prediction.mapper import Mapper, has_model_cells, most_probable
from landloom.workflows.resuming import resumable
from landloom.workflows.translation.pairs import as_source
from landloom.workflows.translation.translator import Translator


@dataclass(frozen=True)
class Request:
    sources: Any
    to: str | None
    crosswalk: Any
    area: Any
    like: Any
    resolution: float | None
    smooth: bool
    settings: Mapping[str, Any] | None
    device: str
    crs: Any


@dataclass(frozen=True, kw_only=True)
class LearntTranslation(Mapped):
    target: str
    pairs: list[dict[str, Any]]
    """The validation of each way that was used."""


@dataclass(frozen=True)
class _Way:
    mapper: Mapper
    positions: Array
    """Of the model's classes, in the map's legend."""
    unseen: MapSource | None
    """Its layers are the map's classes that the table sends unseen ones to."""

    def probabilities(self, window: Window, classes: int) -> Array:
        own = self.mapper(window).probabilities
        assert own is not None
        found = np.zeros((classes, *window.shape), np.float32)
        found[self.positions] = own
        if self.unseen:
            shares = np.nan_to_num(self.unseen.read(self.mapper.area.grid, window))
            found = found * (1 - sum(shares)) + shares
        np.copyto(found, np.nan, where=np.isnan(own[0]))
        return found


@dataclass(frozen=True)
class _Ways:
    """Several sources count equally, each where it has data."""

    ways: Sequence[_Way]
    classes: int
    keep_probabilities: bool

    def __call__(self, window: Window) -> Tile:
        found = [way.probabilities(window, self.classes) for way in self.ways]
        mean = found[0]
        if len(found) > 1:
            counts = np.sum([~np.isnan(one[0]) for one in found], axis=0, dtype=np.float32)
            mean = sum(map(np.nan_to_num, found)) / np.where(counts, counts, np.float32(np.nan))
        return Tile(most_probable(mean), mean if self.keep_probabilities else None)


def named_maps(translator: Translator, sources: Any, to: str | None) -> list[Map]:
    """The sources by the translator's names; by default, its training files.

    The target is never among them.
    """
    others = [one for one in translator.manifest.maps if one.name != to]
    if not (given := as_sources(sources)):
        if missing := [
            one.name for one in others if not (one.files.paths and all(map(is_local, one.files.paths)))
        ]:
            raise InputError(f"The training files of {listing(missing)} are not here. Give --map NAME=PATH.")
        given = [one.files.as_map(one.name, one.legend) for one in others]
    maps = [Map(one.path, one.name, crs=one.crs) if not isinstance(one, Map) else one for one in given]
    if len(maps) == len(others) == 1 and maps[0].name not in translator.names:
        maps = [replace(maps[0].with_named_legend(), name=others[0].name)]
    if any(one.name not in translator.names for one in maps) or len({one.name for one in maps}) < len(maps):
        raise InputError(
            f"The translator takes {listing(f'--map {one.name}=PATH' for one in others)}. Name each map once."
        )
    if any(one.name == to for one in maps):
        note(f"The map {to} is the target, so it is not used as a source.")
    return [
        Map.of(one, nodata=translator.map_named(str(one.name)).files.ignored)
        for one in maps
        if one.name != to
    ]


def open_source(translator: Translator, model: Model, given: Map, engine: Engine) -> tuple[Opened, Legend]:
    """And the file's classes as the translator knows them."""
    whole, (record,) = translator.map_named(str(given.name)).legend, model.manifest.recipe.inputs
    assert record.classes is not None
    classes = given.classes(engine, model.manifest.recipe.cell_m)
    united, (_, positions) = unite(
        [whole, classes.legend], [f"The translator's map {given.name}", classes.where]
    )
    if whole.named and not classes.legend.named:
        note(f"{classes.where} does not name its classes, so its codes are read as those of {given.name}.")
    own = united.subset(positions)
    return Opened(str(given.name), given, as_source(classes, record.classes.legend, own.codes.tolist())), own


def over(lattice: Grid | None, sources: Sequence[Opened]) -> Grid:
    """The lattice's cells, wherever the sources are."""
    assert lattice is not None
    reaches = [one.gridded.grid.footprint_in(lattice) for one in sources]
    if None in reaches:
        raise InputError(
            "The map lies beyond the CRS that the translator works in. Train one for this region."
        )
    return lattice.cut(Window.enclosing(filter(None, reaches)))


def _fallback(source: MapSource, own: Legend, target: Legend, table: Any) -> Array:
    """For each of the file's classes: its position in `target` if the model has never seen it."""
    unseen, found = np.flatnonzero(source.layer_of >= source.depth), np.full(len(own), NO_CLASS)
    if len(unseen):
        strangers = own.subset(unseen)
        crosswalk = (
            derive(strangers, target)
            if table is None
            else read_crosswalk(table, strangers, source.where, target)
        )
        found[unseen] = crosswalk.positions
        fates = (
            f"{row['from_name'] or row['from_code']} → {row['to_name'] or row['to_code']}"
            for row in crosswalk.rows()
            if row["to_code"] is not None
        )
        if listed := listing(fates, 30):
            note(f"Classes of {source.where} that were not seen in training go by the class table: {listed}.")
        if lost := listing(
            entry.label
            for entry, position in zip(strangers, crosswalk.positions, strict=True)
            if position < 0
        ):
            note(
                f"{lost} of {source.where} was not seen in training and is in no class table, so it is judged"
                " by its surroundings. --crosswalk gives a table."
            )
    return found


def apply(
    translator: Translator, request: Request, painting: Painting, outputs: Outputs, engine: Engine
) -> LearntTranslation:
    left = set(translator.names) - {one.name for one in as_sources(request.sources)}
    if request.to is None and len(left) != 1:
        raise InputError(
            f"Say which map to make: {' or '.join(f'--to {name}' for name in translator.names)}."
        )
    target = translator.map_named(request.to or left.pop())
    maps = named_maps(translator, request.sources, target.name)
    linked = [one for one in maps if (one.name, target.name) in translator.models]
    if not linked or (len(linked) < len(maps) and as_sources(request.sources)):
        able = listing(source for source, to in translator.models if to == target.name)
        raise InputError(
            f"The translator makes {target.name} from {able}. Only mlct also joins maps that did not overlap."
        )
    outputs.protect(
        [
            translator.path,
            request.area,
            request.like,
            request.crosswalk,
            target.files.paths,
            [one.path for one in (*linked, *as_sources(request.sources))],
        ]
    )
    models = [
        translator.models[str(one.name), target.name].on(request.device, request.settings) for one in linked
    ]
    inputs, known = zip(
        *(open_source(translator, model, one, engine) for model, one in zip(models, linked, strict=True)),
        strict=True,
    )
    sources: list[Any] = [one.source for one in inputs]
    grid = choose_grid(
        over(target.grid.grid if target.grid else None, inputs),
        request.like,
        request.resolution,
        request.crs or linked[0].crs,
    )
    study, whole = open_area(request.area, grid, request.crs or linked[0].crs), target.legend
    learnt = [np.array([whole.by_code[entry.code] for entry in model.legend]) for model in models]
    tabled = [
        _fallback(source, own, whole, request.crosswalk) for source, own in zip(sources, known, strict=True)
    ]
    used = np.setdiff1d(np.concatenate([*learnt, *tabled]), [NO_CLASS])
    legend, ways = whole.subset(used), []
    for model, opened, source, own, by_table in zip(models, inputs, sources, learnt, tabled, strict=True):
        working = (
            grid
            if has_model_cells(model, grid) and not model.method.is_network
            else over(model.grid, [opened])
        )
        layers = np.where(by_table < 0, len(used), np.searchsorted(used, by_table))
        unseen = MapSource(source.classes, legend, layers) if (by_table >= 0).any() else None
        ways.append(
            _Way(
                Mapper.of(model, [opened], working, study, request.smooth, True),
                np.searchsorted(used, own),
                unseen,
            )
        )
    depth = max(way.mapper.stack.layers for way in ways) + 4 * len(legend)
    footprints = [window for source in sources for window in source.footprints(grid)]
    if not (windows := engine.tiles(grid, study.footprints, footprints, layers=2 * depth)):
        raise disjoint(sources[0].where, sources[0].grid.extent, "the output grid, within the area,", grid)
    facts = (
        [model.fingerprint for model in models],
        replace(request, sources=linked, like=None),
        grid,
        painting.keeps_probabilities,
    )
    engine = resumable(
        engine,
        painting.staged,
        facts,
        [list(one.rasters) for one in sources],
        masks=(request.area,),
        crs=request.crs or linked[0].crs,
    )
    signature = replace(models[0], path=translator.path).signature
    tags = painting.tags(signature, {one.name: one.paths for one in inputs}, request.smooth)
    mapped = painting.paint(
        _Ways(ways, len(legend), painting.keeps_probabilities), windows, grid, legend, engine, tags
    )
    pairs = [model.manifest.validation.model_dump(exclude={"classes"}) for model in models]
    result = LearntTranslation(**mapped, target=target.name, pairs=pairs)
    if painting.page:
        previews, first = painting.previews, sources[0].classes
        before = pages.class_pane(
            inputs[0].name,
            previews.of(lambda window: first.read(grid, window), engine, NO_CLASS),
            first.legend,
        )
        figures = pages.figures(previews, pages.class_pane(target.name, painting.views, legend), before)
        pages.write(painting.page, "translate", result, figures=figures)
    return result
