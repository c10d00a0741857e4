"""What all networks share: how they are trained, and what they are shown."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, Job, Method, Scan, SearchRange, View

if TYPE_CHECKING:
    from torch import nn

    from landloom.methods.nets.fitted import Net

Side = Annotated[int, Field(ge=8, le=limits.WINDOW_PX)]
Backbone = Annotated[
    str,
    AfterValidator(lambda name: name.removeprefix("timm/")),
    Field(max_length=100),
]
IMAGERY_PAPER = {
    "optimizer": "sgd",
    "rate": 0.01,
    "decay": 0,
    "schedule": "steps",
    "epochs": 100,
    "balance": 1,
    "smoothing": 0,
    "jitter": 0,
    "window": 64,
    "weights": "none",
    "views": 1,
}
"""Rousset et al. (2021)."""


class Network(Method):
    is_network: ClassVar[bool] = True
    is_standardised: ClassVar[bool] = True
    paper: ClassVar[Mapping[str, Any]] = {}
    """What `recipe=paper` changes."""
    usual_samples: ClassVar[int] = 200_000
    """How many samples are shown, repeats included, when neither epochs nor a time limit is given."""
    usual_epochs: ClassVar[int] = 30
    """Of few samples, no more than this."""

    recipe: Literal["default", "paper"] = "default"
    samples: int = Field(default=100_000, ge=10)
    """The most labelled cells or rows to learn from. Chips are all used."""
    epochs: float | None = Field(default=None, gt=0, le=1e6)
    batch: int = Field(default=64, ge=2, le=65_536)
    optimizer: Literal["adamw", "adam", "sgd", "lamb"] = "adamw"
    schedule: Literal["cosine", "steps", "constant"] = "cosine"
    rate: float = Field(default=3e-3, gt=0, le=10)
    decay: float = Field(default=0.05, ge=0, le=10)
    balance: float = Field(default=0.3, ge=0, le=1)
    smoothing: float = Field(default=0.05, ge=0, lt=1)
    jitter: float = Field(default=0, ge=0, lt=1)
    """Random changes of brightness, contrast and colour, in standard deviations."""
    mixed_precision: bool = True
    """On a GPU or a CPU that has bfloat16."""

    def most_samples(self) -> int:
        return self.samples

    def as_published(self) -> "Network":
        return self.with_defaults(self.paper) if self.recipe == "paper" else self

    def suited_to(self, batch: Batch) -> "Network":
        return self.as_published()

    def search_space(self) -> Mapping[str, SearchRange]:
        return {
            "rate": SearchRange(1e-4, 2e-2, log=True),
            "decay": SearchRange(1e-3, 0.5, log=True),
            "balance": SearchRange(0.0, 1.0),
            "jitter": SearchRange(0.0, 0.5),
        }

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        """The architecture, from standardised features to class scores."""
        raise NotImplementedError

    def fit(self, batch: Batch, job: Job) -> "Net":
        from landloom.methods.nets.fitting import fit

        return fit(self, batch, job)

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> "Net":
        from landloom.methods.nets.fitted import net_of

        return net_of(self, arrays, features, classes)


class PatchNetwork(Network):
    """It gives one class to a chip, or to the middle of a window."""

    on_chips: ClassVar[Mapping[str, Any]] = {"jitter": 0, "views": 4}

    window: Side = 32
    step: int | None = Field(default=None, ge=1, le=limits.WINDOW_PX)
    """Between windows on a scene."""
    views: int = Field(default=1, ge=1, le=8)
    """Turned and mirrored copies whose predictions are averaged."""
    augment: Literal["turns", "rotations", "none"] = "turns"
    jitter: float = Field(default=0.2, ge=0, lt=1)
    weights: str = "auto"
    """`imagenet`, `none` or a file. `auto` is `imagenet` if there are such weights to be had."""

    def view(self) -> View:
        return "patch"

    @property
    def scan(self) -> Scan:
        return Scan(self.window, min(self.step or self.window // 8, self.window // 2), dense=False)

    def reach(self) -> int:
        own = self.as_published()
        assert isinstance(own, PatchNetwork)
        return own.scan.window + own.window // 4

    def suited_to(self, batch: Batch) -> Network:
        if self.weights not in ("auto", "imagenet", "none") and not Path(self.weights).expanduser().is_file():
            raise InputError(f"weights={self.weights} is not a file. Give a path, or imagenet or none.")
        if not (batch.patches and (size := batch.patches.size)):
            return self.as_published()
        if self.view() == "dense patch":
            raise InputError(
                "A dense network learns a label for each cell, and chips have one each. Use smallcnn, resnet"
                " or another central-pixel network."
            )
        if "window" in self.model_fields_set and self.window != size:
            raise InputError(f"window={self.window} is for scenes. The chips are {size} px, and seen whole.")
        published = self.paper if self.recipe == "paper" else {}
        return self.with_defaults({**self.on_chips, **published, "window": size, "step": max(size // 4, 1)})


class DenseNetwork(PatchNetwork):
    """It gives a class to every cell of a window."""

    usual_samples: ClassVar[int] = 20_000

    window: Side = 96
    span: Side | None = None
    """The window in prediction. A network does best with the one that it was trained on."""
    batch: int = Field(default=8, ge=2, le=65_536)
    rate: float = Field(default=1.5e-3, gt=0, le=10)
    balance: float = Field(default=0, ge=0, le=1)
    smoothing: float = Field(default=0, ge=0, lt=1)
    dice: float = Field(default=0.3, ge=0)
    """The weight of the Dice loss, beside cross-entropy."""
    blend: Literal["taper", "mean"] = "taper"

    def view(self) -> View:
        return "dense patch"

    @property
    def scan(self) -> Scan:
        span = self.span or self.window
        step = min(self.step or span - span // 6, span)
        return Scan(span, step, dense=True, tapered=self.blend == "taper")
