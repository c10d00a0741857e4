"""The Perceiver's layers. Only what is present becomes a token, so a sparse encoding stays sparse."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

if TYPE_CHECKING:
    from landloom.methods.nets.perceiver import Perceiver

_KNEES = (1, 30, 300, 300, 300, 180, 180, 180, 90)
_MIDDLES = (1.5, 2.5, 1.2, 1, 0.3, 0.3, 0.8, 0.7, 0.5)
"""A GSCM statistic becomes log(1 + value / knee) - middle, so that what is near or few counts for most."""


def entries(rows: Any, device: torch.device) -> Tensor:
    """A sparse array as (row, column, the value's bits), and last a line with the number of rows."""
    found = rows.tocoo()
    lines = np.stack([found.row, found.col, found.data.view(np.int32)], axis=1).astype(np.int32)
    return torch.from_numpy(np.append(lines, np.array([[rows.shape[0], 0, 0]], np.int32), axis=0)).to(device)


class _Tokens(nn.Module):
    """`gscm` and `lgscm` have a token for each value, `cgscm` one for each statistic, `cube` one for each
    cell.

    The paper has one weight for each channel. Ours has one for each column, and one for its being there.
    """

    def __init__(self, method: "Perceiver", classes: int) -> None:
        super().__init__()
        self._slots, self._is_cube, self._is_flat = (
            method.slots,
            method.encoding == "cube",
            method.encoding in ("gscm", "lgscm"),
        )
        self._by_column = method.recipe != "paper" and not self._is_cube
        self._positions = classes * method.slots if self._is_flat else method.slots
        self._classes, self._forgetting = classes, method.forgetting
        self._bands, self._highest = method.bands, method.max_frequency / 2
        channels = classes * method.slots if self._by_column else 1 if self._is_flat else classes
        self.weights = nn.Parameter(torch.randn(2 * channels, method.latent_dim) * 0.05)
        self.position = nn.Linear((1 + self._is_cube) * (2 * method.bands + 1), method.latent_dim)

    def _fourier(self, positions: Tensor) -> Tensor:
        side = math.isqrt(self._positions) if self._is_cube else self._positions
        axes = (
            torch.stack([positions // side, positions % side][not self._is_cube :], 1)
            * (2 / max(side - 1, 1))
            - 1
        )
        angles = axes[..., None] * math.pi * torch.linspace(1, self._highest, self._bands, device=axes.device)
        return torch.cat([angles.sin(), angles.cos(), axes[..., None]], 2).flatten(1)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """(sample, token, channel), and which are there.

        Each sample's first is a blank, so that it has one.
        """
        count, rows, columns, values = (
            int(x[-1, 0]),
            x[:-1, 0].long(),
            x[:-1, 1].long(),
            x[:-1, 2].contiguous().view(torch.float32),
        )
        if self.training and self._forgetting:
            # Rare classes would otherwise tell the network where it is, rather than what is there.
            known = torch.rand(count, self._classes, device=x.device) >= self._forgetting
            kept = known[rows, columns // self._slots]
            rows, columns, values = rows[kept], columns[kept], values[kept]
        slots = columns % self._slots
        knees, middles = (torch.tensor(own, device=x.device)[slots % len(own)] for own in (_KNEES, _MIDDLES))
        values = values.log1p() if self._is_cube else (values / knees).log1p() - middles
        keys, order = (rows * self._positions + (columns if self._is_flat else slots)).sort(stable=True)
        keys, sizes = keys.unique_consecutive(return_counts=True)
        channels = (columns if self._by_column else columns * 0 if self._is_flat else columns // self._slots)[
            order
        ]
        indices = torch.stack([2 * channels, 2 * channels + 1], 1).flatten()
        amounts = torch.stack([values[order], torch.full_like(values, self._by_column)], 1).flatten()
        tokens = functional.embedding_bag(
            indices, self.weights, 2 * (sizes.cumsum(0) - sizes), mode="sum", per_sample_weights=amounts
        )
        used, which = (keys % self._positions).unique(return_inverse=True)
        tokens = tokens + functional.embedding(which, self.position(self._fourier(used)))
        owners, lengths = keys // self._positions, (keys // self._positions).bincount(minlength=count)
        longest = int(lengths.max()) + 1
        places = (
            owners * longest
            + torch.arange(len(keys), device=x.device)
            - (lengths.cumsum(0) - lengths)[owners]
            + 1
        )
        padded = tokens.new_zeros(count * longest, tokens.shape[1]).index_copy(0, places, tokens)
        return padded.view(count, longest, -1), torch.arange(longest, device=x.device) <= lengths[:, None]


class _Attention(nn.Module):
    """Attention, then a gated feed-forward layer, each added to the latents."""

    def __init__(self, width: int, heads: int, head_dim: int, dropout: float) -> None:
        super().__init__()
        self._heads, inner = heads, heads * head_dim
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.query, self.key_value = (
            nn.Linear(width, inner, bias=False),
            nn.Linear(width, 2 * inner, bias=False),
        )
        self.out = nn.Sequential(nn.Linear(inner, width), nn.Dropout(dropout))
        self.feed = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GLU(), nn.Linear(2 * width, width), nn.Dropout(dropout)
        )

    def forward(self, latents: Tensor, tokens: Tensor, present: Tensor | None) -> Tensor:
        parts = self.query(self.norms[0](latents)), *self.key_value(self.norms[1](tokens)).chunk(2, -1)
        query, key, value = (part.unflatten(-1, (self._heads, -1)).transpose(1, 2) for part in parts)
        seen = functional.scaled_dot_product_attention(
            query, key, value, None if present is None else present[:, None, None]
        )
        latents = latents + self.out(seen.transpose(1, 2).flatten(2))
        return latents + self.feed(self.norms[2](latents))


class PerceiverLayers(nn.Module):
    def __init__(self, method: "Perceiver", object_classes: int, classes: int) -> None:
        super().__init__()
        width, self._block = method.latent_dim, 1 + method.self_blocks
        self.tokens, self.latents = (
            _Tokens(method, object_classes),
            nn.Parameter(torch.randn(method.latents, width) * 0.3),
        )
        cross, own = (
            (method.cross_heads, method.cross_head_dim),
            (
                method.latent_heads,
                method.latent_head_dim,
            ),
        )
        self.layers = nn.ModuleList(
            _Attention(width, *(own if n % self._block else cross), method.dropout)
            for n in range(method.depth * self._block)
        )
        self.scores = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, classes))

    def forward(self, x: Tensor) -> Tensor:
        tokens, present = self.tokens(x)
        latents = self.latents.expand(len(tokens), -1, -1)
        for n, layer in enumerate(self.layers):
            latents = layer(latents, latents, None) if n % self._block else layer(latents, tokens, present)
        return self.scores(latents.mean(1))
