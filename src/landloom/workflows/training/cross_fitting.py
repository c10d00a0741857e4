"""Keeping an earlier model's knowledge of the labels out of a later model's training and validation.

Where the two learnt from the same ground, the earlier one is right there more often than it will be anywhere
else. The later one would trust it too much, and validation would flatter both.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from landloom.assessment.folds import Folds
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Job
from landloom.core.progress import collecting_notes, note, silenced, track
from landloom.mapping.tiles import Engine
from landloom.sources.area import open_area
from landloom.sources.classes.labels import Labels
from landloom.sources.files import is_local
from landloom.workflows.models.model import Model
from landloom.workflows.models.stack import Stack
from landloom.workflows.prediction.binding import bind
from landloom.workflows.prediction.cascade import ModelSource
from landloom.workflows.training.samples import Samples, gather

_NEAR_CELLS = 3
"""Labels this close, beside the samples' own spacing, are of the same ground."""


@dataclass(frozen=True)
class _CrossFitted(ModelSource):
    """At each cell, the refitted model that did not see the fold of the nearest sample."""

    refitted: Sequence[ModelSource]
    samples: KDTree
    fold: Array

    def read(self, grid: Grid, window: Window) -> Array:
        cells = np.indices(window.shape).reshape(2, -1).T + window[:2]
        fold = self.fold[self.samples.query(cells)[1]].reshape(window.shape)
        values = np.empty((self.depth, *window.shape), np.float32)
        for k in np.unique(fold):
            part = Window.around(*np.nonzero(fold == k)).shifted(window.row, window.col)
            own = part.within(window)
            np.copyto(values[own], self.refitted[k].read(grid, part), where=fold[own] == k)
        return values


def cross_fitted(stack: Stack, samples: Samples, folds: Folds, job: Job) -> tuple[Stack, str]:
    """The stack to learn from, and what must be said of its validation."""
    sources, caveats = list(stack.sources), []
    tree = KDTree(np.stack([samples.rows, samples.cols], axis=1))
    spacing = np.sqrt(np.median(samples.batch.weights))
    for position, source in enumerate(stack.sources):
        if not isinstance(source, ModelSource) or source.model.grid is None:
            continue
        earlier, method = (
            _training_samples(source.model, Engine(job.workers), job.device),
            source.model.method,
        )
        reason = "its labels or imagery are no longer as they were"
        if earlier:
            x, y = source.model.grid.to_world(earlier.rows + 0.5, earlier.cols + 0.5)
            cells = (
                np.nan_to_num(np.transpose(stack.grid.to_cells(x, y, source.model.grid.crs)), posinf=1e9)
                - 0.5
            )
            distances, nearest = tree.query(cells)
            if distances.min() > _NEAR_CELLS + spacing:
                continue
            reason = "it is a network, or holds a model itself"
        if not earlier or method.is_network or source.model.nesting:
            caveats.append(
                f"The figure is optimistic if {source.where} learnt from the same ground; it cannot be"
                f" refitted for each fold, as {reason}."
            )
            continue
        note(f"{source.where} learnt from the same ground, so it is refitted without each fold's labels.")
        kept = (
            np.flatnonzero(folds.fold[nearest] != k)
            for k in track(range(len(folds)), len(folds), "Refitting")
        )
        refitted = [
            (
                replace(
                    source, model=replace(source.model, classifier=method.fit(earlier.batch.take(own), job))
                )
                if len(own)
                else None
            )
            for own in kept
        ]
        if None in refitted:
            caveats.append(f"The figure is optimistic: all the labels of {source.where} lie in one fold.")
        sources[position] = _CrossFitted(
            source.model,
            source.where,
            source.inputs,
            source.grid,
            [one or source for one in refitted],
            tree,
            folds.fold,
        )
    if all(new is old for new, old in zip(sources, stack.sources, strict=True)):
        return stack, " ".join(caveats)
    return Stack(stack.recipe, stack.filler, sources, stack.grid), " ".join(caveats)


def _training_samples(model: Model, engine: Engine, device: str) -> Samples | None:
    """Drawn again from the model's own files, if they still give what they gave."""
    origin = model.manifest.labelling
    if not (
        origin and model.grid and all(map(is_local, filter(None, (origin.path, origin.legend, origin.area))))
    ):
        return None
    try:
        with collecting_notes(), silenced():
            sources = [opened.gridded for opened in bind(model, None, engine, device, "allow")]
            stack = Stack(model.manifest.recipe, model.filler, sources, model.grid)
            labels = Labels(origin.path, origin.field, origin.legend, origin.ignore, origin.crs)
            area = open_area(origin.area, model.grid, origin.crs)
            found = gather(stack, labels.place(model.grid, engine), area, origin.most, origin.seed, engine)
    except InputError:
        return None
    is_same = (len(found.batch), list(found.legend.codes)) == (
        model.manifest.samples,
        list(model.legend.codes),
    )
    return found if is_same else None
