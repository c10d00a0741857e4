"""`features`: the feature stack itself, for use elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from landloom.core.arrays import Array
from landloom.core.grid import Window
from landloom.mapping.outputs import RASTER, Outputs, PathLike
from landloom.mapping.tiles import Engine
from landloom.mapping.writers import LayerWriter
from landloom.sources.area import open_area
from landloom.workflows.inputs import choose_grid, finest_grid, input_paths, open_inputs
from landloom.workflows.recipe import check_settings, feature_names
from landloom.workflows.stack import Stack
from landloom.workflows.verbs import Result, verb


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
    overwrite: bool = False,
) -> FeatureStack:
    """Write features as a float32 COG with named bands. The arguments are those of `train`."""
    engine, chosen, settings = Engine.of(workers, tile_size), feature_names(features), settings or {}
    check_settings(settings, chosen)
    with Outputs(overwrite) as outputs:
        staged, inputs = outputs.claim(output, RASTER), open_inputs(sources, settings, engine)
        outputs.protect([*input_paths(inputs), area, like])
        grid = choose_grid(finest_grid(inputs), like, resolution, inputs[0].given.crs)
        study, stack = (
            open_area(area, grid, inputs[0].given.crs),
            Stack.learn(inputs, grid, chosen, settings, engine),
        )

        def compute(window: Window) -> Array:
            values = stack.picture(window)
            np.copyto(values, np.nan, where=~study.inside(window))
            return values

        writer = LayerWriter(staged, grid, stack.names)
        windows = stack.tiles(engine, grid, study.footprints, more_layers=2 * len(stack.names))
        for window, values in zip(windows, engine.run(compute, windows, "Computing features"), strict=True):
            writer.write(window, values)
        writer.finish(engine, {})
        return FeatureStack(path=Path(output), width=grid.width, height=grid.height, features=stack.names)
