"""`features`: the feature stack itself, for use elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Window
from landloom.mapping.outputs import RASTER, Outputs, PathLike
from landloom.mapping.tiles import Engine
from landloom.mapping.writers import LayerWriter
from landloom.sources.area import Area, open_area
from landloom.sources.files import choose_grid
from landloom.workflows.inputs import FromModel, as_sources, finest_grid, input_paths, open_inputs
from landloom.workflows.models.recipe import check_settings, feature_names
from landloom.workflows.models.stack import Stack
from landloom.workflows.translation.translator import Translator, load
from landloom.workflows.verbs import Result, verb

if TYPE_CHECKING:
    from landloom.workflows.translation.embedding import Embedding


@dataclass(frozen=True, kw_only=True)
class FeatureStack(Result):
    path: Path
    width: int
    height: int
    features: list[str]


@verb
def features(
    sources: Any,
    *,
    output: PathLike,
    features: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    area: Any = None,
    like: Any = None,
    resolution: float | None = None,
    workers: int | None = None,
    tile_size: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
) -> FeatureStack:
    """Write features as a float32 COG with named bands. The arguments are those of `train`.

    An `.npz` output is a sparse encoding of geo-objects. An `mlct` translator beside a map gives its
    embedding.
    """
    engine, chosen, settings = (
        Engine.of(workers, tile_size, scheduler),
        feature_names(features),
        settings or {},
    )
    check_settings(settings, chosen)
    with Outputs(overwrite) as outputs:
        staged, given = outputs.claim(output, (*RASTER, ".npz")), as_sources(sources)
        outputs.protect([*(one.path for one in given), area, like])
        crs, is_sparse = given[0].crs if given else None, staged.suffix.lower() == ".npz"
        if (
            given
            and isinstance(given[-1], FromModel)
            and isinstance(translator := load(given[-1].path), Translator)
        ):
            from landloom.workflows.translation.embedding import open_embedding

            if chosen or settings or is_sparse or like is not None or resolution is not None:
                raise InputError(
                    "An embedding is a .tif on the translator's own grid, with no --features or --set."
                )
            maker: Stack | Embedding = open_embedding(translator, given[:-1], engine)
        else:
            inputs = open_inputs(given, settings, engine, area=area)
            outputs.protect(input_paths(inputs))
            grid = choose_grid(finest_grid(inputs), like, resolution, crs)
            maker = Stack.learn(inputs, grid, chosen, settings, engine, "objects" if is_sparse else "pixel")
        stack = maker if isinstance(maker, Stack) else maker.stack
        study = open_area(area, stack.grid, crs)
        windows = stack.tiles(engine, stack.grid, study.footprints, more_layers=2 * len(maker.names))
        if is_sparse:
            _write_sparse(
                staged, stack, list(engine.spread(partial(_sparse, stack, study), windows, "Encoding"))
            )
        else:
            writer = LayerWriter(staged, stack.grid, maker.names)
            for window, values in zip(
                windows,
                engine.spread(partial(_dense, maker, study), windows, "Computing features"),
                strict=True,
            ):
                if values is not None:
                    writer.write(window, values)
            writer.finish(engine, {})
        return FeatureStack(
            path=Path(output), width=stack.grid.width, height=stack.grid.height, features=maker.names
        )


def _dense(maker: "Stack | Embedding", study: Area, window: Window) -> Array | None:
    values = maker.picture(window)
    np.copyto(values, np.nan, where=~study.inside(window))
    return None if np.isnan(values[0]).all() and np.isnan(values).all() else values


def _sparse(stack: Stack, study: Area, window: Window) -> tuple[Array, Any]:
    layers = stack.read(window)[0]
    valid = layers.valid & study.inside(window)
    return np.argwhere(valid) + window[:2], stack.rows(layers, valid)


def _write_sparse(path: Path, stack: Stack, parts: list[tuple[Array, Any]]) -> None:
    """As `scipy.sparse.load_npz` reads it, with each row's x and y, the CRS and the classes beside it."""
    from scipy.sparse import vstack

    cells = np.concatenate([cells for cells, _ in parts])
    order = np.lexsort(cells.T[::-1])
    rows, (x, y) = (
        vstack([rows for _, rows in parts], format="csr")[order],
        stack.grid.to_world(*cells[order].T + 0.5),
    )
    stored = {name: getattr(rows, name) for name in ("data", "indices", "indptr", "shape", "format")}
    with path.open("wb") as file:
        np.savez(file, **stored, x=x, y=y, crs=stack.grid.crs, classes=stack.names)
