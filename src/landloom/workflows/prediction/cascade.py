"""Another model's prediction as evidence: land cover helping land use."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import Grid, Window
from landloom.core.interfaces import Band
from landloom.core.legend import Legend
from landloom.mapping.tiles import Engine
from landloom.sources.area import Area
from landloom.sources.mosaic import Mosaic
from landloom.sources.raster import Raster
from landloom.workflows.inputs import Opened, Source, kind_of
from landloom.workflows.models.model import Model
from landloom.workflows.models.survey import survey
from landloom.workflows.prediction.binding import bind, fits
from landloom.workflows.prediction.fitness import check_fit
from landloom.workflows.prediction.mapper import Mapper, working_grid


@dataclass(frozen=True)
class ModelSource:
    """Each class's probability, from the same sources as the model that it helps."""

    model: Model
    where: str
    inputs: list[Opened]
    grid: Grid

    steps = 1

    @classmethod
    def open(
        cls, model: Model, where: str, beside: Sequence[Opened], engine: Engine, device: str, mismatch: str
    ) -> "ModelSource":
        limits.check("Models within models", model.nesting + 1, limits.NESTED_MODELS, "Use fewer stages.")
        inputs = bind(model, _its_own(model, where, beside), engine, device, mismatch)
        grid = working_grid(model, inputs, None)
        sample = survey([opened.gridded for opened in inputs], Area(grid), engine)
        return cls(model.on(device), where, check_fit(model, inputs, sample, mismatch)[0], grid)

    @property
    def legend(self) -> Legend:
        return self.model.legend

    @property
    def bands(self) -> list[Band]:
        return [Band(entry.label) for entry in self.legend]

    @cached_property
    def mapper(self) -> Mapper:
        return Mapper.of(self.model, self.inputs, self.grid, Area(self.grid))

    @cached_property
    def _mosaic(self) -> Mosaic:
        return self.mapper.as_mosaic()

    @property
    def depth(self) -> int:
        return len(self.legend)

    @property
    def rasters(self) -> Sequence[Raster]:
        return self.inputs[0].gridded.rasters

    def footprints(self, grid: Grid) -> list[Window]:
        return self.inputs[0].gridded.footprints(grid)

    def read(self, grid: Grid, window: Window) -> Array:
        return self._mosaic.read(grid, window)


def _its_own(model: Model, where: str, beside: Sequence[Opened]) -> list[Source]:
    """Those of the job's sources that the model takes: by name, or else the only one of their kind."""
    own = []
    for record in model.manifest.recipe.given_inputs:
        fitting = [opened for opened in beside if fits(record, kind_of(opened.given))]
        fitting = [opened for opened in fitting if opened.name == record.name] or fitting
        if len(fitting) != 1:
            raise InputError(
                f"{where} takes --{'image' if record.kind == 'chips' else record.kind} {record.name}=PATH,"
                f" and the sources here are {listing(f'--{one.kind} {one.name}' for one in beside)}. Give it"
                " that one, by that name."
            )
        unused = {"use": None} if hasattr(fitting[0].given, "use") else {}
        own.append(replace(fitting[0].given, name=record.name, **unused))  # type: ignore[arg-type]
    return own
