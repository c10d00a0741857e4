"""What a band's values were like in training. Features take all their constants from here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from landloom.core.arrays import Array
from landloom.core.interfaces import Band
from landloom.core.objects import ObjectClass
from landloom.core.settings import Settings
from landloom.sources.imagery.ranges import full_scale

REFLECTIVE_ROLES = ("blue", "green", "red", "nir", "swir1", "swir2")


class Profile(Settings):
    minimum: float
    low: float
    """The 0.1% quantile."""
    dark: float
    """2%."""
    median: float
    bright: float
    """98%."""
    high: float
    """99.9%."""
    maximum: float

    @classmethod
    def of(cls, values: Array) -> "Profile":
        quantiles = np.nanquantile(values, [0, 0.001, 0.02, 0.5, 0.98, 0.999, 1], method="nearest")
        return cls(**dict(zip(cls.model_fields, quantiles.tolist(), strict=True)))

    @property
    def span(self) -> float:
        return self.high - self.low or self.maximum - self.minimum or 1.0


@dataclass(frozen=True)
class Spectrum:
    """One source's bands, as features see them."""

    bands: Sequence[Band]
    profiles: Sequence[Profile]
    steps: int = 1
    """More than one for a series, whose layers run through each band's steps in turn."""
    of_classes: bool = False
    """The bands are a map's or a model's classes, and the values their shares."""
    objects: Sequence[ObjectClass] = ()
    """The classes of a source of geo-objects."""

    def named(self, planes: Sequence[str]) -> list[str]:
        """A name for each step of each plane."""
        return (
            list(planes)
            if self.steps == 1
            else [f"{plane}_{step:02}" for plane in planes for step in range(1, self.steps + 1)]
        )

    @property
    def roles(self) -> dict[str, int]:
        return {band.role: position for position, band in enumerate(self.bands) if band.role}

    @property
    def unit(self) -> float:
        reflective = [
            p for band, p in zip(self.bands, self.profiles, strict=True) if band.role in REFLECTIVE_ROLES
        ]
        return full_scale(max(profile.bright for profile in reflective or self.profiles))


def by_band(layers: Array, steps: int) -> Array:
    """(layer, …) as a (band, step, …) view."""
    return layers.reshape(len(layers) // steps, steps, *layers.shape[1:])
