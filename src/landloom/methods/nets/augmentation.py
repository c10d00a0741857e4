"""Changes to a picture that leave its class as it is."""

import torch
from torch import Tensor
from torch.nn import functional

_MOST_TURN = 0.1
"""Of a full circle."""
_MOST_ZOOM = 0.1


def turned(pictures: Tensor, view: int, back: bool = False) -> Tensor:
    """One of a square's eight symmetries, or its inverse. The first two are the least alike."""
    mirrored = ([], [-2, -1], [-2], [-1])[view % 4]
    if view >= 4 and back:
        pictures = pictures.transpose(-2, -1)
    pictures = pictures.flip(mirrored) if mirrored else pictures
    return pictures.transpose(-2, -1) if view >= 4 and not back else pictures


def turn_each(pictures: Tensor, first: int) -> None:
    """Give each eighth of a shuffled batch another symmetry, in place."""
    for number, part in enumerate(pictures.chunk(8)):
        part.copy_(turned(part, (first + number) % 8).clone())


def rotated(pictures: Tensor) -> Tensor:
    """Mirrored, rotated and zoomed at random."""
    angle, zoom, side = 2 * torch.rand(3, len(pictures), device=pictures.device) - 1
    angle, zoom = angle * 2 * torch.pi * _MOST_TURN, 1 + zoom * _MOST_ZOOM
    cos, sin, none = zoom * angle.cos(), zoom * angle.sin(), torch.zeros_like(angle)
    matrices = torch.stack([cos * side.sign(), -sin, none, sin * side.sign(), cos, none], dim=1)
    grid = functional.affine_grid(matrices.view(-1, 2, 3), list(pictures.shape), align_corners=False)
    return functional.grid_sample(
        pictures, grid.to(pictures.dtype), padding_mode="reflection", align_corners=False
    )


def jittered(values: Tensor, amount: float) -> Tensor:
    """Standardised (sample, feature, …) values with another contrast and brightness, and a slight cast."""

    def noise(features: int) -> Tensor:
        shape = len(values), features, *[1] * (values.ndim - 2)
        return amount * (2 * torch.rand(shape, device=values.device) - 1)

    return values * (1 + noise(1)) + (noise(1) + noise(values.shape[1]) / 2)
