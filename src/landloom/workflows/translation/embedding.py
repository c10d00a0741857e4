"""A map's embedding in a translating network."""

from dataclasses import dataclass, replace
from typing import Any

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid, Window
from landloom.mapping.scanning import Scanner
from landloom.mapping.tiles import Engine
from landloom.methods.nets.fitted import PatchNet
from landloom.methods.translation.networks import Mono
from landloom.workflows.inputs import Opened
from landloom.workflows.models.model import Model
from landloom.workflows.models.stack import Stack
from landloom.workflows.translation.applying import named_maps, open_source, over
from landloom.workflows.translation.translator import Translator


@dataclass(frozen=True)
class _Embedder:
    net: PatchNet
    classes: int

    @property
    def scan(self) -> Any:
        return self.net.scan

    def probabilities(self, values: Array) -> Array:
        return self.net.probabilities(values)


def encoder_of(translator: Translator, name: str) -> Model:
    model = next(model for (source, _), model in translator.models.items() if source == name)
    if not (isinstance(model.method, Mono) and model.method.is_shared):
        raise InputError(
            f"Only mlct has a shared embedding, and this translator is {translator.manifest.method}."
        )
    return model


class Embedding:
    """It is read like a feature stack."""

    def __init__(self, model: Model, source: Opened, grid: Grid, device: str) -> None:
        net = model.classifier
        assert isinstance(net, PatchNet) and isinstance(net.method, Mono)
        self.names = [f"embedding_{n:02}" for n in range(1, net.method.embedding + 1)]
        self.stack = Stack(model.manifest.recipe, None, [source.gridded], grid)
        ready: Any = replace(net, method=net.method.changed(embeds=True)).on(device)
        self._scanner = Scanner(_Embedder(ready, len(self.names) + 1), self.stack.picture)

    def picture(self, window: Window) -> Array:
        return self._scanner(window, self.stack.read(window)[0].valid)[:-1]


def open_embedding(translator: Translator, sources: Any, engine: Engine) -> Embedding:
    if len(maps := named_maps(translator, sources, None)) != 1:
        raise InputError(
            f"An embedding is of one map: {' or '.join(f'--map {name}=PATH' for name in translator.names)}."
        )
    model = encoder_of(translator, str(maps[0].name))
    opened, _ = open_source(translator, model, maps[0], engine)
    return Embedding(model, opened, over(model.grid, [opened]), "auto")
