"""The networks of Baudoux et al. (2021, 2023): their settings.

Each pair is stored as a network of its own.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import Field

from landloom.core.interfaces import Job, Scan
from landloom.methods.nets.settings import DenseNetwork
from landloom.methods.translation.atlas import Atlas, Pair

if TYPE_CHECKING:
    from torch import nn

    from landloom.methods.nets.fitted import Net

_PAPER_TILE_M = 6_000
_NOT_SET = ("ratio", "embeds", "weights", "augment", "dice", "jitter", "balance", "smoothing", "samples")


class Mono(DenseNetwork):
    """One asymmetric U-Net for each pair: it rises only as far as the target's resolution."""

    is_shared: ClassVar[bool] = False
    usual_samples: ClassVar[int] = 10_000
    usual_epochs: ClassVar[int] = 40
    paper: ClassVar[Mapping[str, Any]] = {
        "optimizer": "adam",
        "rate": 1e-4,
        "decay": 0,
        "schedule": "constant",
        "batch": 20,
        "poolings": 5,
        "embedding": 50,
        "views": 1,
        "reconstruction": 1,
        "agreement": 1,
    }

    batch: int = Field(default=8, ge=2, le=65_536)
    rate: float = Field(default=5e-3, gt=0, le=10)
    views: int = Field(default=1, ge=1, le=8)
    width: int = Field(default=32, ge=4, le=1024, multiple_of=4)
    poolings: int = Field(default=4, ge=1, le=5)
    embedding: int = Field(default=32, ge=3, le=1024)
    position: bool = True
    """The geographical context."""
    reconstruction: float = Field(default=0.2, ge=0)
    agreement: float = Field(default=0.1, ge=0)
    """The weights, beside translation's, of mlct's two other losses."""
    ratio: float = Field(default=1, gt=0, le=1e4)
    """The target's cell, in working cells. It follows from the maps."""
    embeds: bool = False
    """It gives the embedding, not the classes."""

    @classmethod
    def setting_keys(cls, settings: Mapping[str, object]) -> list[str]:
        unused = (*_NOT_SET, *(() if cls.is_shared else ("reconstruction", "agreement")))
        return [key for key in cls.model_fields if key not in unused]

    def on_cells(self, cell_m: float, coarsest: float) -> "Mono":
        """With a window that holds a dozen of the coarsest cells or, as published, 6 km."""
        is_paper = self.recipe == "paper"
        wanted = _PAPER_TILE_M / cell_m if is_paper else min(14 * coarsest, 192)
        window = min(max(round(wanted / 32), 2) * 32, 1024)
        return self.with_defaults({**(self.paper if is_paper else {}), "window": window})

    @property
    def scan(self) -> Scan:
        span = self.span or self.window
        return Scan(span, min(self.step or span // 2, span), True, self.blend == "taper", self.embeds)

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.translation.layers import PairLayers

        return PairLayers.of(self, features - 2, classes)

    def fit_pairs(self, atlas: Atlas, pairs: Sequence[Pair], job: Job) -> dict[Pair, "Net"]:
        from landloom.methods.translation.fitting import fit_pairs

        return fit_pairs(self, atlas, pairs, job)


class Mlct(Mono):
    """An encoder and a decoder for each map, around one shared embedding."""

    is_shared: ClassVar[bool] = True
