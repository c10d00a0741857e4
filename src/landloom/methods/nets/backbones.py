"""Networks built on timm's architectures, and their pretrained weights."""

import logging
import pickle
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import safetensors
import timm
from torch import Tensor, nn

from landloom.core.errors import InputError, unknown
from landloom.core.progress import note
from landloom.methods.nets.kinds import DeepLab, Fcn, Timm, UNet
from landloom.methods.nets.layers import FcnLayers, Padded

# timm reports every classifier weight that an encoder has no use for.
logging.getLogger("timm").setLevel(logging.ERROR)


def is_backbone(name: str) -> bool:
    """Only a bare name will do: timm fetches what a prefix such as `hf-hub:` points to."""
    return bool(re.fullmatch(r"[\w.-]+", name)) and timm.is_model(name)


def _create(
    method: Timm | Fcn | DeepLab | UNet, pretrained: bool, make: Callable[..., nn.Module]
) -> nn.Module:
    """`make` takes timm's arguments for weights."""
    if not is_backbone(method.backbone):
        raise unknown("backbone", method.backbone, timm.list_models())
    if not pretrained or method.weights == "none":
        return make(pretrained=False)
    if method.weights not in ("auto", "imagenet"):
        try:
            return make(
                pretrained=True, pretrained_cfg_overlay={"file": str(Path(method.weights).expanduser())}
            )
        except (
            RuntimeError,
            OSError,
            EOFError,
            pickle.UnpicklingError,
            safetensors.SafetensorError,
        ) as error:
            raise InputError(
                f"{method.weights} does not hold timm's weights for {method.backbone}: {error!s:.200}"
            ) from error
    try:
        return make(pretrained=True)
    except (OSError, RuntimeError) as error:
        scratch = make(pretrained=False)
        problem = f"Pretrained weights for {method.backbone} could not be had ({type(error).__name__})"
        if method.weights == "imagenet":
            raise InputError(f"{problem}. Give a file with --set weights=PATH, or weights=none.") from error
        note(
            f"{problem}, so it learns from scratch and will be less accurate. --set weights=PATH takes a"
            " file."
        )
        return scratch


def _encoder(name: str, features: int, stages: int | None, **weights: Any) -> Any:
    kept: dict[str, Any] = {"out_indices": tuple(range(stages))} if stages else {}
    try:
        return timm.create_model(name, features_only=True, in_chans=features, **kept, **weights)
    except (IndexError, AssertionError) as error:
        raise InputError(f"{name} does not have {stages} stages. Give fewer with --set stages=N.") from error


class _LastStage(nn.Module):
    def __init__(self, encoder: Any, classes: int) -> None:
        super().__init__()
        self.encoder, self.scores = encoder, nn.Linear(encoder.feature_info.channels()[-1], classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.scores(self.encoder(x)[-1].mean((2, 3)))


def classifier(method: Timm, features: int, classes: int, pretrained: bool) -> nn.Module:
    side = round(method.window * method.zoom)

    def make(**weights: Any) -> nn.Module:
        nonlocal side
        if method.stages:
            return _LastStage(_encoder(method.backbone, features, method.stages, **weights), classes)
        # Transformers and their kin are built for one size.
        stated = timm.models.get_pretrained_cfg(method.backbone)
        if stated and stated.fixed_input_size:
            side = stated.input_size[1]
        return timm.create_model(method.backbone, in_chans=features, num_classes=classes, **weights)

    network = _create(method, pretrained, make)
    enlarge = nn.Identity() if side == method.window else nn.Upsample(side, mode="bilinear")
    return nn.Sequential(enlarge, network)


def fcn(method: Fcn, features: int, classes: int, pretrained: bool) -> nn.Module:
    encoder: Any = _create(
        method, pretrained, lambda **weights: _encoder(method.backbone, features, method.stages, **weights)
    )
    widths, strides = (
        listed[-method.skips - 1 :]
        for listed in (encoder.feature_info.channels(), encoder.feature_info.reduction())
    )
    return Padded(FcnLayers(encoder, widths, strides, classes))


def _segmenter(
    name: str, method: DeepLab | UNet, features: int, classes: int, pretrained: bool, **settings: Any
) -> nn.Module:
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        import segmentation_models_pytorch

    def make(pretrained: bool, **weights: Any) -> nn.Module:
        try:
            return getattr(segmentation_models_pytorch, name)(
                f"tu-{method.backbone}",
                encoder_weights=pretrained or None,
                in_channels=features,
                classes=classes,
                **settings,
                **weights,
            )
        except (ValueError, TypeError) as error:
            raise InputError(f"{name} cannot be built on {method.backbone}: {error}") from error

    return Padded(_create(method, pretrained, make))


def deeplab(method: DeepLab, features: int, classes: int, pretrained: bool) -> nn.Module:
    settings = {"decoder_channels": method.width, "decoder_atrous_rates": method.rates}
    return _segmenter("DeepLabV3Plus", method, features, classes, pretrained, **settings)


def unet(method: UNet, features: int, classes: int, pretrained: bool) -> nn.Module:
    settings = {"encoder_depth": len(method.widths), "decoder_channels": method.widths}
    return _segmenter("Unet", method, features, classes, pretrained, **settings)
