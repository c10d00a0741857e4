"""The architectures that no library has in their papers' form."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def small_cnn(features: int, classes: int, window: int, dropout: float) -> nn.Module:
    """Pooling comes before ReLU, which gives the same result for a quarter of the work."""
    layers: list[nn.Module] = []
    for before, after in pairwise((features, 8, 16, 32, 64)):
        layers += [nn.Conv2d(before, after, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU(True)]
    flat = 64 * math.ceil(window / 16) ** 2
    head = nn.Dropout(dropout), nn.Flatten(), nn.Linear(flat, 128), nn.ReLU(True), nn.Linear(128, classes)
    return nn.Sequential(*layers, *head)


def alexnet(features: int, classes: int, window: int, width: int) -> nn.Module:
    """With the kernels of Rousset et al.'s Table 5, which are not torchvision's."""
    padding = max(0, 12 - window) // 2
    side = (window + 2 * padding - 11) // 4 + 1
    layers: list[nn.Module] = [nn.Conv2d(features, 96, 11, 4, padding), nn.ReLU(True)]
    for before, after, kernel, pooled in (
        (96, 256, 5, 1),
        (256, 384, 3, 1),
        (384, 384, 3, 0),
        (384, 256, 3, 0),
    ):
        if pooled and side > 1:
            layers.append(nn.MaxPool2d(2))
            side //= 2
        layers += [nn.Conv2d(before, after, kernel, padding=kernel // 2), nn.ReLU(True)]
    layers += [nn.MaxPool2d(min(side, 2)), nn.Flatten()]
    for before in (256 * max(side // 2, 1) ** 2, width):
        layers += [nn.Dropout(0.5), nn.Linear(before, width), nn.ReLU(True)]
    network = nn.Sequential(*layers, nn.Linear(width, classes))
    # With no normalisation, PyTorch's own initial weights let the signal fade on its way through.
    for layer in layers:
        if isinstance(layer, nn.Conv2d):
            nn.init.kaiming_normal_(layer.weight)
    return network


def _convolutions(widths: Sequence[int]) -> nn.Module:
    return nn.Sequential(
        *(
            layer
            for before, after in pairwise(widths)
            for layer in (
                nn.Conv2d(before, after, 3, padding=1, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(True),
            )
        )
    )


class SegNetLayers(nn.Module):
    """Badrinarayanan et al. (2017): VGG-16's blocks, mirrored, unpooled to where each maximum was."""

    def __init__(self, features: int, classes: int, widths: Sequence[int]) -> None:
        super().__init__()
        blocks = list(zip((features, *widths), widths, (2, 2, 3, 3, 3), strict=False))
        self.down = nn.ModuleList(
            _convolutions([before] + [width] * count) for before, width, count in blocks
        )
        self.up = nn.ModuleList(
            _convolutions([width] * count + [before] * (depth > 0))
            for depth, (before, width, count) in enumerate(blocks)
        )
        self.scores = nn.Conv2d(widths[0], classes, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        pooled = []
        for block in self.down:
            size = x.shape[2:]
            x, where = functional.max_pool2d(block(x), 2, ceil_mode=True, return_indices=True)
            pooled.append((where, size))
        for block, (where, size) in zip(reversed(self.up), reversed(pooled), strict=True):
            x = block(functional.max_unpool2d(x, where, [2, 2], output_size=list(size)))
        return self.scores(x)


class FcnLayers(nn.Module):
    """Long et al. (2015): class scores from the last stages, summed while learnt filters enlarge them."""

    def __init__(
        self, encoder: nn.Module, widths: Sequence[int], strides: Sequence[int], classes: int
    ) -> None:
        super().__init__()
        self.encoder = encoder
        self.scores = nn.ModuleList(nn.Conv2d(width, classes, 1) for width in widths)
        self.up = nn.ModuleList(
            _enlarger(classes, coarse // fine) for fine, coarse in pairwise((1, *strides))
        )

    def forward(self, x: Tensor) -> Tensor:
        stages = self.encoder(x)[-len(self.scores) :]
        total: Tensor | int = 0
        for stage, score, up in reversed(list(zip(stages, self.scores, self.up, strict=True))):
            total = up(score(stage) + total)
        assert isinstance(total, Tensor)
        return total


def _enlarger(channels: int, factor: int) -> nn.Module:
    """It starts as bilinear interpolation."""
    if factor == 1:
        return nn.Identity()
    layer = nn.ConvTranspose2d(channels, channels, 2 * factor, factor, factor // 2, bias=False)
    tent = 1 - (torch.arange(2 * factor) - factor + 0.5).abs() / factor
    layer.weight.data = torch.eye(channels)[..., None, None] * torch.outer(tent, tent)
    return layer


class Padded(nn.Module):
    """Lets a dense network that halves its input five times take any size."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, x: Tensor) -> Tensor:
        height, width = x.shape[2:]
        if not (height % 32 or width % 32):
            return self.network(x)
        return self.network(functional.pad(x, (0, -width % 32, 0, -height % 32)))[..., :height, :width]


class TempCnnLayers(nn.Module):
    """Series of one length share their convolutions. Other features join at the dense layer."""

    def __init__(
        self,
        features: int,
        classes: int,
        layout: Sequence[tuple[int, int]],
        width: int,
        kernel: int,
        dropout: float,
    ) -> None:
        super().__init__()
        lengths = sorted({steps for _, steps in layout})
        self._series = [
            [list(range(first, first + steps)) for first, own in layout if own == steps] for steps in lengths
        ]
        self._others = sorted(
            set(range(features)) - {n for group in self._series for row in group for n in row}
        )

        def finish(channels: int) -> list[nn.Module]:
            return [nn.BatchNorm1d(channels), nn.ReLU(True), nn.Dropout(dropout)]

        self.branches = nn.ModuleList(
            nn.Sequential(
                *(
                    layer
                    for before in (len(group), width, width)
                    for layer in (nn.Conv1d(before, width, kernel, padding="same"), *finish(width))
                ),
                nn.Flatten(),
            )
            for group in self._series
        )
        flat = width * sum(lengths) + len(self._others)
        self.head = nn.Sequential(nn.Linear(flat, 256), *finish(256), nn.Linear(256, classes))

    def forward(self, x: Tensor) -> Tensor:
        found = [
            branch(x[:, torch.tensor(group)])
            for branch, group in zip(self.branches, self._series, strict=True)
        ]
        return self.head(torch.cat([*found, x[:, self._others]], dim=1))
