"""Teaching the translating networks, one pair of maps at each step."""

import time
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from landloom.core.arrays import Array
from landloom.core.interfaces import Job
from landloom.methods.nets.augmentation import turn_each
from landloom.methods.nets.fitted import Net, net_of
from landloom.methods.nets.fitting import identity, own_state, weights_of
from landloom.methods.nets.inference import rebuilt
from landloom.methods.nets.lessons import right_answers
from landloom.methods.nets.loop import Outcome, teach
from landloom.methods.nets.standard import laid_out
from landloom.methods.translation.atlas import Atlas, Pair
from landloom.methods.translation.layers import Context, Decoder, Encoder, PairLayers, sized
from landloom.methods.translation.networks import Mono
from landloom.methods.translation.support import SIDE, Support

_UNITS_PER_WINDOW = 4
"""The shortest wave of the position code is then about two windows long. The paper's unit is the window."""


class _Pairs:
    """The lesson. For mlct, each pair is learnt in both directions at once."""

    def __init__(
        self,
        method: Mono,
        atlas: Atlas,
        pairs: Sequence[Pair],
        support: Support,
        job: Job,
        device: torch.device,
    ) -> None:
        self.method, self.atlas, self.pairs, self._support, self._job, self._device = (
            method,
            atlas,
            pairs,
            support,
            job,
            device,
        )
        middle = slice(method.window // 2, method.window // 2 + method.window)
        mapped, held = atlas.classes[..., middle, middle] >= 0, atlas.held[:, middle, middle]
        self._cells = {
            (pair, is_held): (mapped[:, pair[0]] & mapped[:, pair[1]] & (held == is_held)).sum((1, 2))
            for pair in pairs
            for is_held in (False, True)
        }
        self.epoch = max(1, sum(int(self._cells[pair, False].sum()) for pair in pairs) // method.window**2)
        self.closing_steps = 0.5 * sum(np.count_nonzero(self._cells[pair, True]) for pair in pairs)

    def _windows(self, pair: Pair, seed: list[int], is_held: bool) -> tuple[Tensor, Tensor, Tensor]:
        """Both maps' classes as they may be seen, which cells count, and standardised positions."""
        random, size, cells = np.random.default_rng(seed), self.method.window, self._cells[pair, is_held]
        chosen = random.choice(len(cells), self.method.batch, p=cells / cells.sum())
        corners = random.integers(size + 1, size=(len(chosen), 2))
        classes, held, positions = (
            np.stack(
                [
                    own[n][..., row : row + size, col : col + size]
                    for n, (row, col) in zip(chosen, corners, strict=True)
                ]
            )
            for own in (self.atlas.classes, self.atlas.held, self.atlas.positions)
        )
        classes = classes[:, list(pair)] if is_held else np.where(held[:, None], -1, classes[:, list(pair)])
        middle, half = self._support.box[..., None, None]
        tensors = [
            torch.from_numpy(one).to(self._device)
            for one in (classes, held == is_held, (positions - middle) / half)
        ]
        for tensor in tensors:
            turn_each(tensor, seed[-1])
        return tensors[0].long(), tensors[1], tensors[2]

    def _shown(self, classes: Tensor, count: int, positions: Tensor) -> Tensor:
        shares = torch.zeros(*classes.shape, count + 3, device=self._device).scatter_(
            3, classes[..., None] + 1, 1.0
        )
        shares[..., -2:] = (positions * (classes >= 0)[:, None]).permute(0, 2, 3, 1)
        return shares[..., 1:].permute(0, 3, 1, 2)

    def attempt(self, network: nn.Module, step: int) -> Outcome:
        first, second = pair = self.pairs[step % len(self.pairs)]
        classes, _, positions = self._windows(pair, [self._job.seed, step], False)
        shown = [self._shown(classes[:, n], self.atlas.counts[own], positions) for n, own in enumerate(pair)]
        both = (classes >= 0).all(1)
        truths = [torch.where(both, classes[:, n], -1) for n in (0, 1)]
        ways = [
            _way(network, first, second),
            *([_way(network, second, first)] if self.method.is_shared else []),
        ]
        embeddings = [way.encoder(laid_out(x[:, :-2])) for way, x in zip(ways, shown, strict=False)]
        losses, rights = [], []
        for n, way in enumerate(ways):
            embedding, places = embeddings[n], shown[n][:, -2:]
            if self.method.recipe == "paper":
                embedding = way.placed(embedding, places)
            elif way.context:
                losses.append(_entropy(sized(way.apart(embedding, places), both.shape[1:]), truths[1 - n]))
            scores = sized(way.decoder(embedding), both.shape[1:])
            losses.append(_entropy(scores, truths[1 - n]))
            rights.append(right_answers(scores, truths[1 - n]) / both.sum().clamp(min=1))
            if self.method.is_shared:
                losses.append(
                    self.method.reconstruction * _entropy(ways[1 - n].decoder(embedding), classes[:, n])
                )
        if self.method.is_shared:
            gaps = (embeddings[0] - embeddings[1]).float().square().mean(1)
            losses.append(self.method.agreement * (gaps * both).sum() / both.sum().clamp(min=1))
        return Outcome(torch.stack(losses).sum(), torch.stack(rights).mean())

    def examine(self, network: nn.Module) -> float | None:
        right = count = 0.0
        for pair in (pair for pair in self.pairs if self._cells[pair, True].any()):
            classes, held, positions = self._windows(pair, [0], True)
            for source, target in ((0, 1), (1, 0))[: 1 + self.method.is_shared]:
                truth = torch.where(held & (classes >= 0).all(1), classes[:, target], -1)
                shown = self._shown(classes[:, source], self.atlas.counts[pair[source]], positions)
                right += right_answers(_way(network, pair[source], pair[target])(shown), truth).item()
                count += (truth >= 0).sum().item()
        return right / count if count else None


def _entropy(scores: Tensor, truth: Tensor) -> Tensor:
    total = functional.nll_loss(
        scores.float().contiguous().log_softmax(1), truth, ignore_index=-1, reduction="sum"
    )
    return total / (truth >= 0).sum().clamp(min=1)


def _way(network: nn.Module, source: int, target: int) -> PairLayers:
    way = network.get_submodule(f"{source}>{target}")
    assert isinstance(way, PairLayers)
    return way


class _Shared(nn.Module):
    """Every way between the maps, with each weight stored once."""

    def __init__(self, method: Mono, atlas: Atlas) -> None:
        super().__init__()
        self.encoders = nn.ModuleList(Encoder(method, count) for count in atlas.counts)
        self.decoders = nn.ModuleList(
            Decoder(method.embedding, *own) for own in zip(atlas.counts, atlas.ratios, strict=True)
        )
        self.context = Context(method) if method.position else None

    def get_submodule(self, target: str) -> nn.Module:
        first, second = map(int, target.split(">"))
        return PairLayers(self.encoders[first], self.context, self.decoders[second])  # type: ignore[arg-type]


def fit_pairs(method: Mono, atlas: Atlas, pairs: Sequence[Pair], job: Job) -> dict[Pair, Net]:
    """`pairs` overlap. mlct also gives the ways between maps that do not."""
    if method.is_shared:
        ways = list(permutations(range(len(atlas.counts)), 2))
        return _fit(method, atlas, [pair for pair in pairs if pair[0] < pair[1]], ways, job)
    nets: dict[Pair, Net] = {}
    started = time.monotonic()
    for done, pair in enumerate(pairs):
        seconds = job.seconds and max(job.seconds - (time.monotonic() - started), 1) / (len(pairs) - done)
        checkpoint = job.checkpoint and job.checkpoint.with_name(f"{job.checkpoint.name}-{done}")
        nets |= _fit(method, atlas, [pair], [pair], replace(job, seconds=seconds, checkpoint=checkpoint))
    return nets


def _fit(
    method: Mono, atlas: Atlas, pairs: Sequence[Pair], ways: Sequence[Pair], job: Job
) -> dict[Pair, Net]:
    started, mapped = time.monotonic(), atlas.classes[..., ::2, ::2] >= 0
    learnt = np.logical_or.reduce([mapped[:, a] & mapped[:, b] for a, b in pairs]) & ~atlas.held[:, ::2, ::2]
    support = Support.of(np.moveaxis(atlas.positions[..., ::2, ::2], 1, -1)[learnt])
    own = {way: method.changed(ratio=atlas.ratios[way[1]]) for way in ways}
    with own_state(job) as device:
        network: nn.Module = (
            _Shared(method, atlas)
            if method.is_shared
            else nn.ModuleDict(
                {f"{a}>{b}": PairLayers.of(own[a, b], atlas.counts[a], atlas.counts[b]) for a, b in ways}
            )
        )
        window = np.ptp(atlas.positions[0], axis=(1, 2)) / 2
        units = support.box[1] / window * (1 if method.recipe == "paper" else _UNITS_PER_WINDOW)
        for context in (layer for layer in network.modules() if isinstance(layer, Context)):
            context.inside.copy_(torch.from_numpy(support.inside))
            context.units.copy_(torch.from_numpy(units))
        network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        key = identity(method, job, atlas.classes, atlas.held, support.box, np.array(pairs))
        curve = teach(network, _Pairs(method, atlas, pairs, support, job, device), method, job, key, started)
    nets = {}
    for source, target in ways:
        count = atlas.counts[source]
        constants = {
            "centre": np.append(np.zeros(count, np.float32), support.box[0]),
            "spread": np.append(np.ones(count, np.float32), support.box[1]),
        }
        arrays = constants | weights_of(_way(network, source, target))
        nets[source, target] = net_of(own[source, target], arrays, count + 2, atlas.counts[target], curve).on(
            job.device
        )
    return nets


@torch.inference_mode()
def context_over_support(net: Net) -> Array:
    """(channel, row, column) with north up, and NaN outside the support."""
    layers = rebuilt(lambda: net.method.build(net.features, net.classes, False), net.arrays)
    context = layers.context
    assert isinstance(context, Context)
    steps = (torch.arange(SIDE) + 0.5) / SIDE * 2 - 1
    factors = context.at(torch.stack(torch.meshgrid(steps, -steps, indexing="xy"), -1)[None])[0]
    return np.where(context.inside.T.flip(0).numpy() > 0, factors.permute(2, 0, 1).numpy(), np.nan)
