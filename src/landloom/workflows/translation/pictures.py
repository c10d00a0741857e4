"""What a translator's report shows: one piece of ground in every map, and in the embedding."""

from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Window
from landloom.mapping.tiles import Engine, tiles
from landloom.methods.nets.fitted import Net
from landloom.methods.translation.networks import Mono
from landloom.report import pictures
from landloom.sources.classes.maps import Map
from landloom.workflows.inputs import Opened
from landloom.workflows.translation.embedding import Embedding, encoder_of
from landloom.workflows.translation.ground import Ground
from landloom.workflows.translation.pairs import as_source
from landloom.workflows.translation.translator import Translator

_SIDE = 192
_LOOKS = 40


def principal_colours(stacks: list[Array]) -> list[str]:
    """The first three principal components of (channel, row, column) stacks, as red, green and blue."""
    cells = np.concatenate([stack[:, ~np.isnan(stack[0])] for stack in stacks], axis=1)
    axes = np.linalg.eigh(np.cov(cells))[1][:, :-4:-1].T
    colours = [np.tensordot(axes, stack, 1) for stack in stacks]
    limits = pictures.stretch_limits(np.concatenate(colours, axis=1))
    return [pictures.data_uri(pictures.paint_imagery(one, limits)) for one in colours]


def translator_pictures(
    translator: Translator, ground: Ground, engine: Engine, device: str
) -> dict[str, Any]:
    grid, pair = ground.grid, max(ground.counts, key=lambda pair: ground.counts[pair].sum())
    windows = tiles(grid, *(ground.maps[n].footprints(grid) for n in pair), size=_SIDE)

    def richness(window: Window) -> float:
        views = [one.read(grid, window) for one in ground.maps]
        return sum(float((view >= 0).sum() * len(np.unique(view)) ** 0.25) for view in views)

    window = max(windows[:: len(windows) // _LOOKS + 1], key=richness)
    shown = [
        {
            "name": name,
            "map": pictures.data_uri(pictures.paint_classes(one.read(grid, window), one.legend)),
            "embedding": None,
        }
        for name, one in zip(translator.names, ground.maps, strict=True)
    ]
    context, net = None, next(iter(translator.models.values())).classifier
    if isinstance(net, Net) and isinstance(net.method, Mono) and net.method.is_shared:
        from landloom.methods.translation.fitting import context_over_support

        stacks = []
        for n, (name, one) in enumerate(zip(translator.names, ground.maps, strict=True)):
            source = Opened(name, Map(None), as_source(one, ground.seen(n), one.legend.codes.tolist()))
            stacks.append(Embedding(encoder_of(translator, name), source, grid, device).picture(window))
        for entry, picture in zip(shown, principal_colours(stacks), strict=True):
            entry["embedding"] = picture
        context = principal_colours([context_over_support(net)])[0] if net.method.position else None
    return {"shown": shown, "context": context, "side_m": window.width * grid.cell_m}
