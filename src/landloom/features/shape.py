"""How the surroundings are arranged: what lies on each side of a cell, and how straight the edges run.

A roof has a shadow on one side, and a road has parallel edges; window means and deviations see neither.
"""

import numpy as np

from landloom.core.arrays import Array
from landloom.core.interfaces import Layers
from landloom.core.settings import Settings
from landloom.features.context import Planes, WindowSizes
from landloom.features.indices import Indices
from landloom.features.profile import Spectrum

_SIDES = {"above": (-1, 0), "below": (1, 0), "left": (0, -1), "right": (0, 1)}


class ShapeSettings(Settings):
    windows: WindowSizes = (5, 13)


class Shape:
    """Of brightness (the mean of the visible bands, else of all, each scaled to its range) and of NDVI."""

    def __init__(self, spectrum: Spectrum, settings: ShapeSettings) -> None:
        visible = [spectrum.roles[role] for role in ("red", "green", "blue") if role in spectrum.roles]
        self._bands = {band: spectrum.profiles[band] for band in visible or range(len(spectrum.bands))}
        self._indices, self._windows = Indices(spectrum, ["ndvi"]), settings.windows
        planes = ["light", *self._indices.names]
        self._levels = Planes([0.0] * len(planes), [2.0] * len(planes), settings.windows)
        self._edges = Planes([0.0] * 3, [0.125] * 3, [2 * size + 1 for size in settings.windows])
        self.halo = max(settings.windows) + self._levels.halo
        self.names = [
            f"{plane}_{side}{size}" for plane in planes for size in self._windows for side in _SIDES
        ]
        self.names += [f"straightness{2 * size + 1}" for size in self._windows]

    def compute(self, layers: Layers, out: Array) -> None:
        light = np.zeros(layers.valid.shape, np.float32)
        for band, profile in self._bands.items():
            light += (layers.values[band] - np.float32(profile.median)) / np.float32(
                profile.span * len(self._bands)
            )
        self._sides([light, *self._indices.of(layers)], layers.valid, out[: -len(self._windows)])
        self._straightness(light, layers.valid, out[-len(self._windows) :])

    def _sides(self, planes: list[Array], valid: Array, out: Array) -> None:
        """The mean of the window that adjoins the cell's own on each side."""
        reach, (height, width) = max(self._windows), out.shape[1:]
        moments = np.empty(
            (len(planes), len(self._windows), 2, height + 2 * reach, width + 2 * reach), np.float32
        )
        self._levels.moments(planes, valid, moments)
        targets = iter(out)
        for plane in moments:
            for size, (means, _) in zip(self._windows, plane, strict=True):
                for down, across in _SIDES.values():
                    top, left = reach + down * (size - 1), reach + across * (size - 1)
                    next(targets)[:] = means[top : top + height, left : left + width]

    def _straightness(self, light: Array, valid: Array, out: Array) -> None:
        """The structure tensor's coherence: 1 where all edges run one way, 0 where they run every way."""
        spare = self.halo - self._edges.halo - 1
        light, valid = (
            plane[spare : len(plane) - spare, spare : plane.shape[1] - spare] for plane in (light, valid)
        )
        down, across = light[2:, 1:-1] - light[:-2, 1:-1], light[1:-1, 2:] - light[1:-1, :-2]
        known = valid[2:, 1:-1] & valid[:-2, 1:-1] & valid[1:-1, 2:] & valid[1:-1, :-2]
        moments = np.empty((3, len(self._windows), 2, *out.shape[1:]), np.float32)
        self._edges.moments([down * down, across * across, down * across], known, moments)
        yy, xx, xy = moments[:, :, 0]
        out[:] = np.sqrt((xx - yy) ** 2 + 4 * xy * xy) / (xx + yy + np.float32(1e-5))
