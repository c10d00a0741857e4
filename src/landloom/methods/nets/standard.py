"""Features as a network takes them. Training and prediction share this."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from landloom.core.arrays import Array

_MOST_DEVIATIONS = 8


@dataclass(frozen=True)
class Standardiser:
    centre: Array
    spread: Array

    @classmethod
    def of(cls, values: Array, series: Sequence[tuple[int, int]]) -> "Standardiser":
        """From (sample, feature, …) values. A series is scaled as one, which keeps its shape."""
        planes = [plane[~np.isnan(plane)] for plane in np.moveaxis(values, 1, 0)]
        centre = np.array([plane.mean(dtype=np.float64) if plane.size else 0 for plane in planes])
        spread = np.array([plane.std(dtype=np.float64) if plane.size else 0 for plane in planes])
        for first, steps in series:
            own = slice(first, first + steps)
            spread[own], centre[own] = (
                np.sqrt((spread[own] ** 2).mean() + centre[own].var()),
                centre[own].mean(),
            )
        return cls(centre.astype(np.float32), np.where(spread > 0, spread, 1).astype(np.float32))

    def __call__(self, values: Tensor) -> Tensor:
        """What is not valid becomes the mean."""
        centre, spread = (
            torch.tensor(constant, device=values.device).view(-1, *[1] * (values.ndim - 2))
            for constant in (self.centre, self.spread)
        )
        return (values - centre).div_(spread).nan_to_num_(0).clamp_(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)


def laid_out(values: Tensor) -> Tensor:
    """Convolutions are faster with a cell's features side by side in memory."""
    return values.contiguous(memory_format=torch.channels_last) if values.ndim == 4 else values
