"""What the papers' centroids lose: the area covered, the length, and the distance to the geometry itself."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from landloom.core import limits
from landloom.core.arrays import Array, compiled
from landloom.core.grid import Window
from landloom.core.interfaces import Layers
from landloom.core.objects import ObjectClass
from landloom.core.settings import Settings, Several
from landloom.features.profile import Spectrum
from landloom.sources.osm import burning

RADII_IN_CELLS = (1.5, 4, 10)
_MEASURES = {
    "objects": (1.0, "count"),
    "length": (0.1, "length_m"),
    "area": (1 / burning.WHOLE_CELL, "area_m2"),
}
"""Each with the size of its unit, and the total that ranks the classes for it."""
_Most = Annotated[int, Field(ge=0, le=2_000)]


class LayerSettings(Settings):
    """For each measure, how many classes to take: those with most of it."""

    counts: _Most = 4
    lengths: _Most = 8
    areas: _Most = 20


class CoverSettings(LayerSettings):
    counts: _Most = 20
    lengths: _Most = 20
    areas: _Most = 48
    radii: Several[Annotated[float, Field(gt=0, le=1e5)]] = Field(default=(150, 400, 1000), min_length=1)


def _largest(classes: Sequence[ObjectClass], total: str, most: int) -> list[int]:
    """Of a class and an ancestor with the same objects, only the first."""
    by_total = {
        getattr(entry, total): n for n, entry in sorted(enumerate(classes), key=lambda one: -len(one[1].tags))
    }
    return sorted(by_total[amount] for amount in sorted(by_total, reverse=True)[:most] if amount > 0)


class Cover:
    """Area as a share, length in metres and number, in the cell and within each radius of its centre."""

    halo = 0

    def __init__(self, spectrum: Spectrum, settings: LayerSettings) -> None:
        classes, most = spectrum.objects, (settings.counts, settings.lengths, settings.areas)
        self._radii = np.array(sorted(set(getattr(settings, "radii", ()))), float)
        self._chosen = [
            _largest(classes, total, n) for (_, total), n in zip(_MEASURES.values(), most, strict=True)
        ]
        self._distant = sorted({n for own in self._chosen for n in own}) if len(self._radii) else []
        self.names = [
            f"{classes[n].name}_{measure}{within}"
            for measure, own in zip(_MEASURES, self._chosen, strict=True)
            for n in own
            for within in ("", *(f"_{radius:g}m" for radius in self._radii))
        ] + [f"{classes[n].name}_distance" for n in self._distant]
        self._planes: dict[int, Array] = {}

    def compute(self, layers: Layers, out: Array) -> None:
        if not layers.valid.any():
            return
        objects, grid, own = layers.objects, layers.grid, Window.around(*np.nonzero(layers.valid))
        assert objects is not None and grid is not None
        out, window = out[own.within(Window(0, 0, *layers.window.shape))], own.shifted(*layers.window[:2])
        reach = float(self._radii.max(initial=0))
        halo = math.ceil(1.02 * reach / burning.row_sides(grid, window).min())
        limits.check("The radius in cells", halo, limits.WINDOW_PX // 2, "Lower --set cover.radii.")
        placed, start = burning.place(objects, grid, window.padded(halo)), 0
        if len(self._planes) < len(self._chosen) + 1:
            for n, chosen in enumerate((*self._chosen, self._distant)):
                self._planes[n] = burning.by_kind(
                    objects,
                    np.where(
                        np.isin(np.arange(objects.classes), chosen),
                        np.searchsorted(chosen, np.arange(objects.classes)),
                        -1,
                    ),
                )
        for measure, ((unit, _), chosen) in enumerate(zip(_MEASURES.values(), self._chosen, strict=True)):
            burnt, stop = (
                burning.burn(placed, measure, self._planes[measure], len(chosen)),
                start + len(chosen) * (1 + len(self._radii)),
            )
            _in_discs(
                burnt,
                placed.sides,
                halo,
                np.append(0, self._radii),
                unit,
                measure == burning.AREA,
                out[start:stop],
            )
            start = stop
        if self._distant:
            distances = np.empty(out[start:].shape, np.float32)
            burning.nearest(placed, self._planes[len(self._chosen)], (*map(int, window),), reach, distances)  # type: ignore[arg-type]
            out[start:] = distances


@compiled
def _in_discs(
    planes: Array, sides: Array, halo: int, radii: Array, unit: float, as_mean: bool, out: Array
) -> None:
    height, width = out.shape[1:]
    totals, sums = np.zeros((planes.shape[1], planes.shape[2] + 1), np.int64), np.empty(width, np.int64)
    for p in range(len(planes)):
        for i in range(planes.shape[1]):
            for j in range(planes.shape[2]):
                totals[i, j + 1] = totals[i, j] + planes[p, i, j]
        for i in range(height):
            tall, wide = sides[:, i + halo]
            for r, radius in enumerate(radii * 1.01):
                sums[:], cells, rows = 0, 0, int(radius / tall)
                for down in range(-rows, rows + 1):
                    half = int(math.sqrt(max(radius**2 - (down * tall) ** 2, 0.0)) / wide)
                    after, before = (
                        totals[i + halo + down, halo + half + 1 :],
                        totals[i + halo + down, halo - half :],
                    )
                    for j in range(width):
                        sums[j] += after[j] - before[j]
                    cells += 2 * half + 1
                scale, row = unit / (cells if as_mean else 1), out[p * len(radii) + r, i]
                for j in range(width):
                    row[j] = sums[j] * scale
