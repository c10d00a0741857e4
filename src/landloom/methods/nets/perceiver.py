"""The Perceiver (Jaegle et al. 2021) on geo-objects: its settings, and what Mc Cutchan et al. found and
searched.
"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import Field

from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, SearchRange, View
from landloom.methods.nets.settings import Network

if TYPE_CHECKING:
    from torch import nn

_Size = Annotated[int, Field(ge=1, le=4096)]
_Few = Annotated[int, Field(ge=1, le=64)]
_TUNED = (
    "rate dropout depth latents latent_dim cross_heads latent_heads cross_head_dim latent_head_dim"
    " self_blocks bands max_frequency"
)
_PUBLISHED = {
    "gscm": (0.000282, 0.3596, 10, 512, 384, 3, 4, 256, 384, 4, 11, 13.64),
    "lgscm": (0.000178, 0.4936, 6, 512, 128, 2, 4, 512, 128, 4, 6, 7.04),
    "cube": (0.002558, 0.4123, 6, 384, 256, 2, 3, 512, 128, 2, 7, 13.65),
    "cgscm": (0.000242, 0.3532, 10, 384, 384, 2, 3, 512, 128, 1, 12, 7.09),
}
"""The paper's Table 5."""


class Perceiver(Network):
    usual_samples: ClassVar[int] = 120_000
    usual_epochs: ClassVar[int] = 25
    is_standardised: ClassVar[bool] = False

    optimizer: Literal["adamw", "adam", "sgd", "lamb"] = "lamb"
    rate: float = Field(default=1e-2, gt=0, le=10)
    decay: float = Field(default=0.01, ge=0, le=10)
    dropout: float = Field(default=0.1, ge=0, lt=1)
    balance: float = Field(default=0, ge=0, le=1)
    forgetting: float = Field(default=0.15, ge=0, lt=1)
    """The share of a sample's classes of object that each training step hides."""
    depth: _Few = 1
    latents: _Size = 8
    latent_dim: _Size = 64
    cross_heads: _Few = 2
    latent_heads: _Few = 2
    cross_head_dim: _Size = 32
    latent_head_dim: _Size = 32
    self_blocks: int = Field(default=1, ge=0, le=64)
    bands: _Few = 6
    max_frequency: float = Field(default=10, ge=1, le=1e6)
    encoding: Literal["gscm", "lgscm", "cgscm", "cube"] = "cgscm"
    slots: int = Field(default=9, ge=1, le=256**2)
    """These two follow from the features."""

    def view(self) -> View:
        return "objects"

    @classmethod
    def setting_keys(cls, settings: Mapping[str, object]) -> list[str]:
        return [key for key in cls.model_fields if key not in ("encoding", "slots", "jitter")]

    def suited_to(self, batch: Batch) -> Network:
        if not batch.encoding:
            raise InputError("The perceiver looks at geo-objects. Give it --osm, or choose another method.")
        published: dict[str, Any] = dict(zip(_TUNED.split(), _PUBLISHED[batch.encoding[0]], strict=True))
        published |= {"balance": 1, "smoothing": 0, "forgetting": 0, "schedule": "constant"}
        own = self.with_defaults(published) if self.recipe == "paper" else self
        return own.changed(encoding=batch.encoding[0], slots=batch.encoding[1])

    def search_space(self) -> Mapping[str, SearchRange]:
        """The paper's Table 2, widened to hold its own best values; by default, scaled down for a CPU."""
        is_paper = self.recipe == "paper"
        size = SearchRange(128, 512, step=128) if is_paper else SearchRange(16, 96, step=16)
        return {
            "rate": SearchRange(1e-4, 5e-3, log=True) if is_paper else SearchRange(1e-3, 3e-2, log=True),
            "dropout": SearchRange(0.3 if is_paper else 0.0, 0.6),
            "depth": SearchRange(6, 10, step=2) if is_paper else SearchRange(1, 3),
            "latents": size if is_paper else SearchRange(4, 32, log=True),
            **dict.fromkeys(("latent_dim", "cross_head_dim", "latent_head_dim"), size),
            "cross_heads": SearchRange(1, 4),
            "latent_heads": SearchRange(2, 4),
            "self_blocks": SearchRange(1, 4 if is_paper else 2),
            "bands": SearchRange(6, 15),
            "max_frequency": SearchRange(7.0, 16.0),
        }

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.attention import PerceiverLayers

        return PerceiverLayers(self, features, classes)
