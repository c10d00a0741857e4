"""Training samples from chips, which have no grid and carry their own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import local_metres
from landloom.core.interfaces import Batch, PatchClassifier, View
from landloom.core.legend import Legend
from landloom.core.progress import note
from landloom.features.gaps import GapFiller
from landloom.mapping.tiles import Engine
from landloom.sources.classes.labels import Labels
from landloom.sources.pictures.chips import ChipSet
from landloom.workflows.inputs import Opened
from landloom.workflows.models.chip_path import ChipPath, chunks
from landloom.workflows.models.recipe import draw_up
from landloom.workflows.models.records import ChipRecord
from landloom.workflows.models.stack import FeaturePath
from landloom.workflows.training.samples import Samples
from landloom.workflows.training.scene_patches import on_disk


def chip_classes(chips: ChipSet, labels: Labels) -> tuple[Legend, Array]:
    """From the names of their folders. Chips outside them have no class."""
    import pandas as pd

    from landloom.sources.classes.vector_labels import classify_rows

    if not any(chips.files.folders):
        raise InputError(
            f"The chips in {chips.where} have no classes. Put each class in a folder of its name."
        )
    table = pd.DataFrame({"class": [folder or None for folder in chips.files.folders]}, dtype=object)
    return classify_rows(table, replace(labels, field="class"), chips.where)


class _Decoded(NamedTuple):
    stored: Array
    degrees: Array
    has_data: Array


@dataclass(frozen=True)
class ChipPatches:
    path: ChipPath
    chips: ChipSet
    stored: Array
    numbers: Array

    @property
    def size(self) -> int:
        return self.chips.size

    def take(self, chosen: Array) -> "ChipPatches":
        return replace(self, numbers=self.numbers[chosen])

    def values(self, chosen: Array, size: int, shifts: Array) -> Array:
        stored = self.stored[self.numbers[chosen]]
        if most := int(np.abs(shifts).max()):
            wider = np.pad(stored, ((0, 0), (0, 0), (most, most), (most, most)), "reflect")
            for target, source, (row, col) in zip(stored, wider, (shifts + most).tolist(), strict=True):
                target[:] = source[:, row : row + size, col : col + size]
        return self.path.pictures(self.chips.physical(stored))

    def labels(self, chosen: Array, size: int, shifts: Array) -> Array:
        raise NotImplementedError("A chip has one label, not one for each cell.")

    def places(self, size: int) -> int:
        return len(self.numbers)

    def classify(self, classifier: PatchClassifier, workers: int) -> Array:
        def run(chunk: Array) -> Array:
            return classifier.probabilities(self.values(chunk, self.size, np.zeros(1)))

        parts = chunks(np.arange(len(self.numbers)), self.chips)
        return np.concatenate(list(Engine(workers).run(run, parts, "Validating")), axis=1)


@dataclass(frozen=True)
class ChipStudy:
    """It answers as a `Study` does."""

    inputs: list[Opened]
    labels: Labels
    resolution: float | None
    engine: Engine
    grid: None = None

    @property
    def chips(self) -> ChipSet:
        return cast(ChipSet, self.inputs[0].source)

    @property
    def where(self) -> str:
        return self.chips.where

    @cached_property
    def _survey(self) -> Array:
        return self.chips.survey()

    @cached_property
    def _decoded(self) -> _Decoded:
        chips, count = self.chips, len(self.chips)
        stored = on_disk((count, len(chips.named), chips.size, chips.size), chips.usual.stored.dtype)
        decoded = _Decoded(stored, np.empty((2, count)), np.empty(count, bool))

        def keep(chunk: Array) -> int:
            stored[chunk], found = chips.decode(chunk.tolist())
            decoded.degrees[:, chunk] = np.transpose([chip.place for chip in found])
            decoded.has_data[chunk] = ~np.isnan(chips.physical(stored[chunk])).all(axis=(0, 2, 3))
            return sum(chip.stored.shape[1:] != stored.shape[2:] for chip in found)

        if resized := sum(self.engine.run(keep, chunks(np.arange(count), chips), "Reading chips")):
            note(f"{resized:,} chips are resized to {chips.size} x {chips.size} px.")
        return decoded

    def path(self, features: Sequence[str], settings: Mapping[str, Any], view: View) -> ChipPath:
        sample, summarised = self._survey.copy(), "patch" not in view
        recipe = draw_up(self.inputs, None, sample, features, settings, view)
        chip, cell_m = (
            ChipRecord(size=self.chips.size, summarised=summarised),
            self.resolution or self.chips.cell_m,
        )
        return ChipPath(recipe.model_copy(update={"chip": chip, "cell_m": cell_m}), GapFiller.fit(sample))

    def samples(self, path: FeaturePath, most: int, seed: int) -> Samples:
        assert isinstance(path, ChipPath)
        legend, classes = chip_classes(self.chips, self.labels)
        if len(parts := self.chips.files.parts) > 1:
            note(
                f"The chips in all of {listing(parts)} are learnt from. To keep some for a test, give one"
                " folder."
            )
        if loose := self.chips.files.folders.count(""):
            note(f"{loose:,} chips of {self.where} are in no class's folder, and are left out.")
        stored, degrees, has_data = self._decoded
        if not has_data.all():
            note(f"{(~has_data).sum():,} chips have no data, and are left out.")
        numbers = np.flatnonzero((classes >= 0) & has_data)
        present, labels, counts = np.unique(classes[numbers], return_inverse=True, return_counts=True)
        if len(present) < 2:
            raise InputError(
                f"{self.where} has chips of {listing(legend[k].label for k in present) or 'no class'}."
                " Training needs two classes or more, each in a folder of its name."
            )
        patches = ChipPatches(path, self.chips, stored, numbers)

        def describe(chunk: Array) -> Array:
            return path.described(patches.values(chunk, patches.size, np.zeros(1)))

        described = self.engine.run(describe, chunks(np.arange(len(numbers)), self.chips), "Describing chips")
        metres = None if np.isnan(degrees[:, numbers]).any() else local_metres(*degrees[:, numbers])
        batch = Batch(
            np.concatenate(list(described)),
            labels,
            len(present),
            np.ones(len(labels)),
            metres,
            patches=patches,
        )
        return Samples(batch, legend.subset(present), numbers, numbers, counts)

    def ground(self, seed: int) -> None:
        """Chips say nothing of the area that will be mapped."""

    def units(self, samples: Samples) -> Array:
        return samples.rows

    def whereabouts(self, samples: Samples, number: int) -> dict[str, Any]:
        chip = samples.rows[number]
        degrees = self._decoded.degrees[:, chip]
        place = (
            {}
            if np.isnan(degrees).any()
            else dict(zip(("longitude", "latitude"), degrees.tolist(), strict=True))
        )
        return {"path": self.chips.files.names[chip], **place}
