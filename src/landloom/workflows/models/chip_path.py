"""From chips, or a scene's windows, to what a chip model's classifier takes."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Window
from landloom.core.interfaces import Classifier, Layers, Scan
from landloom.features import chips
from landloom.features.gaps import GapFiller
from landloom.sources.pictures.chips import ChipSet
from landloom.workflows.models.records import ChipRecord, Recipe
from landloom.workflows.models.stack import FeaturePath

_VALUES_AT_ONCE = 2**21


def chunks(numbers: Array, among: ChipSet) -> list[Array]:
    count = int(np.clip(_VALUES_AT_ONCE // (len(among.named) * among.size**2), 1, 128))
    return np.split(numbers, range(count, len(numbers), count))


class ChipPath(FeaturePath):
    def __init__(self, recipe: Recipe, filler: GapFiller | None) -> None:
        super().__init__(recipe, filler)
        self.chip = cast(ChipRecord, recipe.chip)
        if self.halo or "position" in recipe.inputs[0].features:
            raise InputError(
                "Chips have no surroundings or position. Their --features are bands and indices."
            )

    def pictures(self, values: Array) -> Array:
        """(band, chip, row, column) physical values to whole (chip, feature, row, column) pictures."""
        chips.complete(values.transpose(1, 0, 2, 3))
        if list(self.recipe.inputs[0].features) == ["bands"]:
            return values.transpose(1, 0, 2, 3)
        strip = values.reshape(len(values), -1, values.shape[3])
        window = Window(0, 0, *strip.shape[1:])
        features = self.compute(Layers(strip, np.ones(window.shape, bool), window, 0, lambda: np.empty(0)))
        return features.reshape(-1, *values.shape[1:]).transpose(1, 0, 2, 3)

    def described(self, pictures: Array) -> Array:
        """(chip, value): the statistics that trees take or, beside a network's pictures, just their means."""
        return chips.statistics(pictures) if self.chip.summarised else pictures.mean(axis=(2, 3))


@dataclass(frozen=True)
class ChipClassifier:
    """A chip model's classifier, for (chip, band, row, column) physical values."""

    path: ChipPath
    classifier: Classifier
    classes: int

    @property
    def scan(self) -> Scan:
        size = self.path.chip.size
        return getattr(self.classifier, "scan", Scan(size, max(size // 4, 1), dense=False))

    def probabilities(self, values: Array) -> Array:
        values = np.array(values.transpose(1, 0, 2, 3), order="C")
        if self.path.recipe.inputs[0].files.dtype == "uint8":
            # Photographs saturate, so what is brighter must look to the model as it did in them.
            for plane, band in zip(values, self.path.recipe.image_bands, strict=True):
                if band.profile.high == band.profile.maximum:
                    np.minimum(plane, band.profile.maximum, out=plane)
        pictures = self.path.pictures(values)
        return self.classifier.probabilities(
            self.path.described(pictures) if self.path.chip.summarised else pictures
        )
