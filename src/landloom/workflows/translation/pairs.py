"""Fitting and scoring the model of each way between two maps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from landloom.assessment.confusion import Accuracy, crosstab, score
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Classifier, Job, Method
from landloom.core.legend import Legend, recode
from landloom.core.progress import collecting_notes, silenced, track
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.translation.atlas import Pair
from landloom.methods.translation.networks import Mono
from landloom.sources.classes.classmap import Classes
from landloom.sources.classes.labels import RasterLabels
from landloom.sources.classes.maps import Map, MapSource
from landloom.workflows.inputs import Opened
from landloom.workflows.models.model import Model, Target
from landloom.workflows.models.stack import Stack
from landloom.workflows.prediction.mapper import Mapper
from landloom.workflows.training.samples import gather
from landloom.workflows.training.validation import NoValidation
from landloom.workflows.translation.ground import Ground, Part

_WINDOWS = (3, 5, 9, 17, 33, 81)
_MOST_SCORED_CELLS = 4_000_000
"""Of the working grid, held out or not."""
_SHARE_FOR_VALIDATION = 3
"""The model that is validated learns from a third as many samples, and so a little less well."""


def as_source(classes: Classes, seen: Legend, codes: Sequence[int]) -> MapSource:
    """`codes` are those of the file's classes in the legend of which `seen` is a part."""
    return MapSource(classes, seen, np.array([seen.by_code.get(code, len(seen)) for code in codes]))


@dataclass(frozen=True)
class Pairs:
    given: Sequence[Map]
    ground: Ground
    asked: str
    method: Method
    features: Sequence[str]
    settings: Mapping[str, Any]
    job: Job
    engine: Engine

    def _opened(self, source: int, seen: Legend) -> Opened:
        given, classes = self.given[source], self.ground.maps[source]
        return Opened(str(given.name), given, as_source(classes, seen, classes.legend.codes.tolist()))

    def _stack(self, source: int, seen: Legend, grid: Grid) -> Stack:
        settings = {"fractions.windows": _WINDOWS, **self.settings}
        return Stack.learn([self._opened(source, seen)], grid, self.features, settings, self.engine)

    def _model(
        self, stack: Stack, method: Method, classifier: Classifier, legend: Legend, samples: int
    ) -> Model:
        target, unscored = Target.of(legend, stack.grid), NoValidation("It was not validated.")
        return Model.of(
            stack, self.asked, method, classifier, target, unscored, samples=samples, provenance={}
        )

    def fitted(self, validates: bool) -> Iterator[tuple[Pair, Model, Accuracy | None]]:
        ground, method = self.ground, self.method
        if not isinstance(method, Mono):
            for pair in track(sorted(ground.counts), len(ground.counts), "Fitting pairs"):
                # What one pair leaves out, because the other map ends, is no news.
                with collecting_notes(), silenced():
                    trial = self._trial(pair) if validates else None
                    model = self._fit_on_cells(pair, False)
                yield pair, model, self._scored(pair, trial) if trial else None
            return
        atlas = ground.atlas(method.window, validates)
        for (source, target), net in method.fit_pairs(atlas, sorted(ground.counts), self.job).items():
            cells = int(np.sum(ground.counts.get((source, target), 0)))
            model = self._model(
                self._stack(source, ground.seen(source), ground.grid),
                net.method,
                net,
                ground.seen(target),
                cells,
            )
            yield (
                (source, target),
                model,
                (self._scored((source, target), model) if validates and cells else None),
            )

    def _trial(self, pair: Pair) -> Model | None:
        try:
            return self._fit_on_cells(pair, True)
        except InputError:
            # The hold-out took one of only two classes.
            return None

    def _fit_on_cells(self, pair: Pair, holds_out: bool) -> Model:
        source, target = pair[0], self.ground.maps[pair[1]]
        stack, area = (
            self._stack(source, self.ground.seen(source, pair[1:]), target.grid),
            self.ground.area_on(target.grid),
        )
        area = Part(area, self.ground.blocks, False) if holds_out else area
        most = self.method.most_samples() // (_SHARE_FOR_VALIDATION if holds_out else 1)
        samples = gather(stack, RasterLabels(target, target.grid), area, most, self.job.seed, self.engine)
        return self._model(
            stack, self.method, self.method.fit(samples.batch, self.job), samples.legend, len(samples.batch)
        )

    def _scored(self, pair: Pair, model: Model) -> Accuracy | None:
        """On the target's own cells, as its map would be."""
        source, target, (record,) = pair[0], self.ground.maps[pair[1]], model.manifest.recipe.inputs
        assert record.classes is not None and model.grid is not None
        held = Part(self.ground.area_on(target.grid), self.ground.blocks, True)
        mapper = Mapper.of(model, [self._opened(source, record.classes.legend)], model.grid, held)
        size = (
            max(round(self.ground.blocks.side * self.ground.grid.cell_m / target.grid.cell_m), 16)
            if mapper.scanner
            else 256
        )
        coverages = (
            held.footprints,
            target.footprints(held.grid),
            self.ground.maps[source].footprints(held.grid),
        )
        windows = tiles(held.grid, *coverages, size=size)
        room = max(round(_MOST_SCORED_CELLS * (self.ground.grid.cell_m / held.grid.cell_m / size) ** 2), 40)
        windows = [windows[n] for n in np.sort(np.random.default_rng(0).permutation(len(windows))[:room])]
        positions = np.array([target.legend.by_code[entry.code] for entry in model.legend])
        counts = sum(self.engine.run(partial(_agreement, mapper, positions, target), windows, "Validating"))
        return score(np.asarray(counts), target.legend) if np.any(counts) else None


def _agreement(mapper: Mapper, positions: Array, target: Classes, window: Window) -> Array:
    truth, size = target.read(mapper.area.grid, window), len(target.legend)
    if not (wanted := mapper.area.inside(window) & (truth >= 0)).any():
        return np.zeros((size, size), np.int64)
    part = Window.around(*np.nonzero(wanted)).shifted(window.row, window.col)
    return crosstab(recode(mapper(part).classes, positions), truth[part.within(window)], (size, size))
