"""Encoders, decoders and the geographical context of the translating networks."""

import math
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from landloom.methods.translation.support import SIDE

if TYPE_CHECKING:
    from landloom.methods.translation.networks import Mono

_CODE, _HIDDEN = 128, 300
_CONTEXT_STEP, _GENTLY = 8, 0.1


def _block(before: int, width: int, count: int, is_paper: bool) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in (before, *[width] * (count - 1)):
        norm = nn.GroupNorm(4, width) if is_paper else nn.BatchNorm2d(width)
        layers += [nn.Conv2d(channels, width, 3, padding=1, bias=False), norm, nn.ReLU(True)]
    return nn.Sequential(*layers)


def sized(x: Tensor, size: torch.Size) -> Tensor:
    return x if x.shape[2:] == size else functional.interpolate(x, size, mode="bilinear")


class Encoder(nn.Module):
    """A U-Net of constant width, from one-hot classes to an embedding, `halvings` coarser than they are.

    Ours adds its skips where the paper joins them, and has one convolution on the way up: 2.5 times less
    work.
    """

    def __init__(self, method: "Mono", classes: int, halvings: int = 0) -> None:
        super().__init__()
        width, self._is_paper = method.width, method.recipe == "paper"
        twice = 1 + self._is_paper
        self.down = nn.ModuleList(
            _block(width if level else classes, width, 2 if level else twice, self._is_paper)
            for level in range(method.poolings + 1)
        )
        self.up = nn.ModuleList(
            _block(twice * width, width, twice, self._is_paper) for _ in range(method.poolings - halvings)
        )
        self.out = nn.Conv2d(width, method.embedding, 1)

    def forward(self, x: Tensor) -> Tensor:
        skips: list[Tensor] = []
        for block in self.down:
            skips.append(x := block(functional.max_pool2d(x, 2, ceil_mode=True) if skips else x))
        for block, skip in zip(self.up, skips[-2::-1], strict=False):
            x = sized(x, skip.shape[2:])
            x = block(torch.cat([x, skip], 1) if self._is_paper else x + skip)
        return self.out(x)


class Decoder(nn.Module):
    """Kept simple, so that the embedding must hold the meaning. For a coarser map, a pooling pyramid."""

    def __init__(self, embedding: int, classes: int, ratio: float) -> None:
        super().__init__()
        self._stride = max(int(ratio + 0.05), 1)
        self.pyramid = nn.ModuleList(
            nn.Conv2d(embedding, embedding, 3, self._stride, rate, rate)
            for rate in (1, 6, 12, 18)
            if self._stride > 1
        )
        self.scores = nn.Conv2d(embedding * (1 + len(self.pyramid)), classes, 1)

    def forward(self, x: Tensor) -> Tensor:
        if not self.pyramid:
            return self.scores(x)
        stride, (height, width) = self._stride, x.shape[2:]
        x = functional.pad(x, (0, -width % stride, 0, -height % stride), "replicate")
        # Each kernel is centred on its coarse cell.
        centred = x[..., stride // 2 :, stride // 2 :]
        parts = [functional.avg_pool2d(x, stride), *(layer(centred).relu() for layer in self.pyramid)]
        return sized(self.scores(torch.cat(parts, 1)), x.shape[2:])[..., :height, :width]


class Context(nn.Module):
    """From position to a factor for each channel of the embedding. Outside the support, all are 1."""

    inside: Tensor
    units: Tensor

    def __init__(self, method: "Mono") -> None:
        super().__init__()
        self._is_paper = method.recipe == "paper"
        self.layers = nn.Sequential(
            nn.Linear(_CODE, _HIDDEN), nn.ReLU(True), nn.Linear(_HIDDEN, method.embedding)
        )
        self.register_buffer("inside", torch.zeros(SIDE, SIDE))
        self.register_buffer("units", torch.ones(2))

    def at(self, places: Tensor) -> Tensor:
        """(batch, row, column, 2) from -1 to 1 across the support, to (batch, row, column, channel)."""
        rates = 10_000 ** (-2 * torch.arange(1, _CODE // 4 + 1, device=places.device) / _CODE)
        angles = ((places * self.units)[..., None] * rates).flatten(-2)
        factors = self.layers(torch.cat([angles.sin(), angles.cos()], -1)).float()
        # The paper's softmax saturates at our learning rate, and then silences most channels.
        changes = factors.softmax(-1) * factors.shape[-1] - 1 if self._is_paper else _GENTLY * factors
        # The support's rows are longitudes, and grid_sample takes the column first.
        support = self.inside.expand(len(places), 1, -1, -1)
        trust = functional.grid_sample(support, places.flip(-1), align_corners=False)[:, 0, ..., None]
        return 1 + trust * changes

    def forward(self, positions: Tensor) -> Tensor:
        """Positions are 0 where a cell has no data. The paper has one for a whole window."""
        size = positions.shape[2:]
        shape = (
            (1, 1)
            if self._is_paper
            else (math.ceil(size[0] / _CONTEXT_STEP), math.ceil(size[1] / _CONTEXT_STEP))
        )
        known = functional.adaptive_avg_pool2d((positions != 0).any(1, keepdim=True).float(), shape)
        places = functional.adaptive_avg_pool2d(positions, shape) / known.clamp(min=1e-6)
        factors = self.at(places.permute(0, 2, 3, 1)).permute(0, 3, 1, 2)
        return factors if self._is_paper else sized(factors, size)


class PairLayers(nn.Module):
    """From one map's class shares, then longitude and latitude, to another's class scores."""

    def __init__(
        self, encoder: Encoder, context: Context | None, decoder: Decoder, embeds: bool = False
    ) -> None:
        super().__init__()
        self.encoder, self.context, self.decoder, self._embeds = encoder, context, decoder, embeds

    @classmethod
    def of(cls, method: "Mono", sources: int, targets: int) -> "PairLayers":
        halvings = (
            0 if method.is_shared else min(int(math.log2(max(method.ratio, 1) + 0.05)), method.poolings)
        )
        encoder = Encoder(method, sources, halvings)
        decoder = Decoder(method.embedding, targets, method.ratio if method.is_shared else 1)
        return cls(encoder, Context(method) if method.position else None, decoder, method.embeds)

    def placed(self, embedding: Tensor, positions: Tensor) -> Tensor:
        if self.context is None:
            return embedding
        coarse = functional.interpolate(positions, embedding.shape[2:], mode="nearest-exact")
        return embedding * self.context(coarse).to(embedding.dtype)

    def apart(self, embedding: Tensor, positions: Tensor) -> Tensor:
        """Scores that teach the context alone. The rest must do as well where there is no context."""
        fixed = {name: weights.detach() for name, weights in self.decoder.named_parameters()}
        return torch.func.functional_call(self.decoder, fixed, self.placed(embedding.detach(), positions))

    def forward(self, x: Tensor) -> Tensor:
        embedding = self.encoder(x[:, :-2].contiguous(memory_format=torch.channels_last))
        if self._embeds:
            return torch.cat([sized(embedding, x.shape[2:]), torch.ones_like(x[:, :1])], 1)
        return sized(self.decoder(self.placed(embedding, x[:, -2:])), x.shape[2:])
