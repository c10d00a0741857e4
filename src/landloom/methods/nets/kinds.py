"""Each network's own settings, and what its paper did."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from pydantic import Field

from landloom.core.errors import InputError
from landloom.core.interfaces import Batch, View
from landloom.core.settings import Several
from landloom.methods.nets.settings import IMAGERY_PAPER, Backbone, DenseNetwork, Network, PatchNetwork

if TYPE_CHECKING:
    from torch import nn

_Defaults = Mapping[str, Any]
_Widths = Several[Annotated[int, Field(ge=1, le=4096)]]
_CENTRAL_PAPER = {**IMAGERY_PAPER, "step": 1}
_DENSE_PAPER = {**IMAGERY_PAPER, "step": 16, "dice": 0, "blend": "mean"}


class SmallCnn(PatchNetwork):
    """Acuña-Alonso et al.: 157,018 parameters for EuroSAT."""

    usual_samples: ClassVar[int] = 1_200_000
    usual_epochs: ClassVar[int] = 80
    paper: ClassVar[_Defaults] = {
        "optimizer": "adam",
        "rate": 1e-3,
        "decay": 0,
        "schedule": "constant",
        "epochs": 50,
        "batch": 32,
        "balance": 0,
        "smoothing": 0,
        "jitter": 0,
        "augment": "rotations",
        "views": 1,
    }

    batch: int = Field(default=128, ge=2, le=65_536)
    rate: float = Field(default=4e-3, gt=0, le=10)
    dropout: float = Field(default=0.2, ge=0, lt=1)

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.layers import small_cnn

        return small_cnn(features, classes, self.window, self.dropout)


class AlexNet(PatchNetwork):
    paper: ClassVar[_Defaults] = {**_CENTRAL_PAPER, "width": 4096}

    rate: float = Field(default=5e-4, gt=0, le=10)
    width: int = Field(default=512, ge=1, le=16_384)
    """Of the two fully connected layers."""

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.layers import alexnet

        return alexnet(features, classes, self.window, self.width)


class Timm(PatchNetwork):
    """Any of timm's architectures."""

    paper: ClassVar[_Defaults] = _CENTRAL_PAPER

    backbone: Backbone = "resnet18"
    rate: float = Field(default=1e-3, gt=0, le=10)
    stages: int | None = Field(default=None, ge=1, le=10)
    """Keep only so many: the last costs much, and has little left to see of a small picture."""
    zoom: float = Field(default=1, ge=1, le=8)
    """Pictures are enlarged by this, towards the size that the backbone was made for."""

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.backbones import classifier

        return classifier(self, features, classes, pretrained)


class ResNet(Timm):
    paper: ClassVar[_Defaults] = {**_CENTRAL_PAPER, "backbone": "resnet34", "stages": None}

    rate: float = Field(default=4e-3, gt=0, le=10)
    stages: int | None = Field(default=4, ge=1, le=10)


class DenseNet(Timm):
    usual_samples: ClassVar[int] = 100_000
    paper: ClassVar[_Defaults] = {**_CENTRAL_PAPER, "stages": None}

    backbone: Backbone = "densenet121"
    stages: int | None = Field(default=4, ge=1, le=10)


class SegNet(DenseNetwork):
    paper: ClassVar[_Defaults] = {**_DENSE_PAPER, "widths": (64, 128, 256, 512, 512)}

    rate: float = Field(default=3e-3, gt=0, le=10)
    widths: _Widths = Field(default=(16, 32, 64, 128), min_length=1, max_length=5)

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.layers import SegNetLayers

        return SegNetLayers(features, classes, self.widths)


class Fcn(DenseNetwork):
    paper: ClassVar[_Defaults] = {**_DENSE_PAPER, "backbone": "vgg16_bn", "stages": None, "skips": 2}

    backbone: Backbone = "resnet18"
    stages: int | None = Field(default=4, ge=1, le=10)
    skips: int = Field(default=3, ge=0, le=4)

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.backbones import fcn

        return fcn(self, features, classes, pretrained)


class DeepLab(DenseNetwork):
    """V3+."""

    usual_samples: ClassVar[int] = 12_000
    paper: ClassVar[_Defaults] = {**_DENSE_PAPER, "backbone": "resnet101", "width": 256, "rates": (6, 12, 18)}

    backbone: Backbone = "resnet18"
    width: int = Field(default=96, ge=8, le=4096)
    rates: _Widths = Field(default=(1, 2, 4), min_length=3, max_length=3)

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.backbones import deeplab

        return deeplab(self, features, classes, pretrained)


class UNet(DenseNetwork):
    paper: ClassVar[_Defaults] = _DENSE_PAPER

    backbone: Backbone = "resnet18"
    widths: _Widths = Field(default=(64, 32, 16, 16), min_length=3, max_length=5)
    """Of the decoder. The encoder has as many stages."""

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.backbones import unet

        return unet(self, features, classes, pretrained)


class TempCnn(Network):
    """Pelletier et al. (2019): three convolutions along time."""

    usual_samples: ClassVar[int] = 500_000
    usual_epochs: ClassVar[int] = 100

    width: int = Field(default=64, ge=1, le=4096)
    kernel: int = Field(default=5, ge=1, le=99)
    dropout: float = Field(default=0.2, ge=0, lt=1)
    layout: tuple[tuple[int, int], ...] = ()
    """Where the series are among the features. It follows from the sources."""

    def view(self) -> View:
        return "series"

    @classmethod
    def setting_keys(cls, settings: Mapping[str, object]) -> list[str]:
        return [key for key in cls.model_fields if key not in ("layout", "recipe")]

    def suited_to(self, batch: Batch) -> Network:
        if not batch.series:
            raise InputError("tempcnn looks at series. Give it --series, or choose another method.")
        return self.changed(layout=batch.series)

    def build(self, features: int, classes: int, pretrained: bool) -> "nn.Module":
        from landloom.methods.nets.layers import TempCnnLayers

        return TempCnnLayers(features, classes, self.layout, self.width, self.kernel, self.dropout)
