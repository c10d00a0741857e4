"""A trained model, and what its file holds: JSON and safetensors."""

import hashlib
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import safetensors
import safetensors.numpy
from affine import Affine
from pydantic import Field

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid
from landloom.core.interfaces import Classifier, Method
from landloom.core.legend import Legend
from landloom.core.settings import Settings
from landloom.core.version import __version__
from landloom.features.gaps import GapFiller
from landloom.mapping.outputs import Outputs, PathLike
from landloom.methods.names import method_named, name_of
from landloom.methods.nets.fitted import Net
from landloom.methods.scores import part
from landloom.workflows.models.archive import (
    ARRAYS,
    FORMAT_VERSION,
    MANIFEST,
    read_manifest,
    reading,
    write_member,
)
from landloom.workflows.models.records import LegendRecord, Recipe, Wkt
from landloom.workflows.models.stack import FeaturePath
from landloom.workflows.verbs import plain


class GridRecord(Settings):
    crs: Wkt
    transform: tuple[float, float, float, float, float, float]
    shape: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]]

    @property
    def grid(self) -> Grid:
        return Grid(self.crs, Affine(*self.transform), *self.shape)


class Target(LegendRecord):
    """What a model maps."""

    name: str
    grid: GridRecord | None
    """The one that the model was trained on, unless that was a table or chips."""

    @classmethod
    def of(cls, legend: Legend, grid: Grid | None, name: str = "class", **more: Any) -> Self:
        record = (
            GridRecord(crs=grid.crs, transform=grid.transform[:6], shape=grid.window.shape) if grid else None
        )
        return cls(name=name, grid=record, **cls.fields_of(legend), **more)


class LabelRecord(Settings):
    """How to draw the same samples again, so that the model can be refitted inside another."""

    path: str
    field: str | None
    legend: str | None
    ignore: tuple[str, ...]
    crs: Wkt | None
    area: str | None
    most: int
    seed: int = Field(ge=0, lt=2**32)


class MethodRecord(Settings):
    asked: str
    name: str
    settings: dict[str, Any]


class ValidationRecord(Settings, extra="allow"):
    scheme: str
    statement: str
    overall_accuracy: float | None
    macro_f1: float | None


class Manifest(Settings):
    format_version: int
    software: str
    recipe: Recipe
    features: tuple[str, ...]
    method: MethodRecord
    targets: tuple[Target, ...] = Field(min_length=1)
    samples: int
    validation: ValidationRecord
    provenance: dict[str, str | int | None]
    labelling: LabelRecord | None = None


class Storable:
    def save(self, path: PathLike, overwrite: bool = False) -> None:
        with Outputs(overwrite) as outputs:
            self.write(outputs.claim(path))

    def write(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            self.write_to(archive, "")

    def write_to(self, archive: zipfile.ZipFile, folder: str) -> None:
        raise NotImplementedError


@dataclass(frozen=True, repr=False)
class Model(Storable):
    """A trained model: how to make features from imagery, and the classifier that takes them."""

    manifest: Manifest
    filler: GapFiller | None
    classifier: Classifier
    path: Path | None = None
    earlier: tuple["Model", ...] = ()
    """The models among its sources, in order."""

    @classmethod
    def of(
        cls,
        path: FeaturePath,
        asked: str,
        method: Method,
        classifier: Classifier,
        target: Target,
        validation: Any,
        **facts: Any,
    ) -> "Model":
        """`facts` are the manifest's samples, provenance and labelling."""
        manifest = Manifest(
            format_version=FORMAT_VERSION,
            software=f"landloom {__version__}",
            recipe=path.recipe,
            features=tuple(path.learnt),
            method=MethodRecord(asked=asked, name=name_of(method), settings=method.model_dump()),
            targets=(target,),
            validation=ValidationRecord(**plain(validation)),
            **facts,
        )
        return cls(manifest, path.filler, classifier)

    def __repr__(self) -> str:
        return f"<landloom.Model: {self.manifest.method.name}, {len(self.legend)} classes>"

    @cached_property
    def legend(self) -> Legend:
        return self.manifest.targets[0].legend

    @property
    def method(self) -> Method:
        return _method_of(self.manifest)

    @property
    def nesting(self) -> int:
        return max((model.nesting + 1 for model in self.earlier), default=0)

    def on(self, device: str, settings: Mapping[str, Any] | None = None) -> "Model":
        """Ready to run, with those of its settings changed that are about prediction alone."""
        if not isinstance(self.classifier, Net):
            if settings:
                raise InputError(
                    f"In prediction, --set is for networks, and this is {self.manifest.method.name}."
                )
            return self
        return replace(self, classifier=self.classifier.with_settings(settings or {}).on(device))

    @property
    def grid(self) -> Grid | None:
        record = self.manifest.targets[0].grid
        return record.grid if record else None

    @property
    def signature(self) -> str:
        """For a map's tags."""
        return (
            f"{self.path.name if self.path else 'unsaved'} ({self.manifest.method.name}, {self.fingerprint})"
        )

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that make the same maps from the same files."""
        digest = hashlib.sha256(
            self.manifest.model_dump_json(include={"recipe", "targets", "method"}).encode()
        )
        for _, array in sorted(self._arrays().items()):
            digest.update(array.data)
        for model in self.earlier:
            digest.update(model.fingerprint.encode())
        return digest.hexdigest()[:16]

    def _arrays(self) -> dict[str, Array]:
        parts = {
            "gaps": self.filler.to_arrays() if self.filler else {},
            "classifier": self.classifier.to_arrays(),
        }
        return {
            f"{part}/{name}": np.ascontiguousarray(array)
            for part, arrays in parts.items()
            for name, array in arrays.items()
        }

    def write_to(self, archive: zipfile.ZipFile, folder: str) -> None:
        write_member(archive, folder + MANIFEST, self.manifest.model_dump_json(indent=1).encode())
        # A network's weights hardly shrink.
        write_member(
            archive, folder + ARRAYS, safetensors.numpy.save(self._arrays()), not self.method.is_network
        )
        for number, model in enumerate(self.earlier):
            model.write_to(archive, f"{folder}{number}/")

    @classmethod
    def load(cls, path: "PathLike | Model") -> "Model":
        if isinstance(path, Model):
            return path
        with reading(path) as archive:
            return replace(cls.read_from(archive, ""), path=Path(path).expanduser())

    @classmethod
    def read_from(cls, archive: zipfile.ZipFile, folder: str) -> "Model":
        limits.check(
            "Models within models", folder.count("/"), limits.NESTED_MODELS, "No real model has so many."
        )
        if "maps" in (stated := read_manifest(archive, folder)):
            raise InputError("It is a translator, which only `predict --to` and `features` take.")
        manifest = Manifest.model_validate(stated)
        arrays, recipe = safetensors.numpy.load(archive.read(folder + ARRAYS)), manifest.recipe
        if FeaturePath(recipe).learnt != list(manifest.features):
            raise ValueError("its features do not follow from its bands")
        classifier = _method_of(manifest).restore(
            part(arrays, "classifier/"), len(manifest.features), len(manifest.targets[0].classes)
        )
        records = [record for record in recipe.inputs if record.kind == "model"]
        earlier = tuple(cls.read_from(archive, f"{folder}{number}/") for number in range(len(records)))
        if any(
            len(model.legend) != len(record.bands) for model, record in zip(earlier, records, strict=True)
        ):
            raise ValueError("a model within it has other classes than it expects")
        filler = (
            GapFiller.from_arrays(part(arrays, "gaps/"), len(recipe.image_bands))
            if recipe.image_bands
            else None
        )
        return cls(manifest, filler, classifier, None, earlier)


def _method_of(manifest: Manifest) -> Method:
    return method_named(manifest.method.name)(**manifest.method.settings)
