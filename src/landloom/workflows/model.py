"""The model file: one zip of JSON and safetensors. Opening it runs no code and contacts no host."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import safetensors
import safetensors.numpy
from affine import Affine
from pydantic import Field, ValidationError

from landloom.core import limits
from landloom.core.arrays import Array
from landloom.core.errors import InputError
from landloom.core.grid import Grid
from landloom.core.interfaces import Classifier, Method
from landloom.core.legend import Legend
from landloom.core.settings import Settings
from landloom.features.gaps import GapFiller
from landloom.mapping.outputs import Outputs, PathLike
from landloom.methods.names import method_named
from landloom.methods.nets.fitted import Net
from landloom.methods.scores import part
from landloom.workflows.records import LegendRecord, Recipe, Wkt
from landloom.workflows.stack import FeaturePath

FORMAT_VERSION = 2
"""Version 2 only adds to 1, whose files are read as they are."""
_MANIFEST, _ARRAYS = "manifest.json", "arrays.safetensors"
_DAMAGE = (
    ValueError,
    KeyError,
    TypeError,
    EOFError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    safetensors.SafetensorError,
)


class GridRecord(Settings):
    crs: Wkt
    transform: tuple[float, float, float, float, float, float]
    shape: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]]


class Target(LegendRecord):
    """What a model maps. Only translators have more than one."""

    name: str
    grid: GridRecord | None
    """The one that the model was trained on, unless that was a table or chips."""

    @classmethod
    def of(cls, legend: Legend, grid: Grid | None) -> "Target":
        record = (
            GridRecord(crs=grid.crs, transform=grid.transform[:6], shape=grid.window.shape) if grid else None
        )
        return cls(name="class", grid=record, **cls.fields_of(legend))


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


@dataclass(frozen=True, repr=False)
class Model:
    """A trained model: how to make features from imagery, and the classifier that takes them."""

    manifest: Manifest
    filler: GapFiller | None
    classifier: Classifier
    path: Path | None = None
    earlier: tuple["Model", ...] = ()
    """The models among its sources, in order."""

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
        return Grid(record.crs, Affine(*record.transform), *record.shape) if record else None

    @cached_property
    def fingerprint(self) -> str:
        """Equal for models that make the same maps from the same files."""
        digest = hashlib.sha256(self.manifest.model_dump_json(include={"recipe", "targets"}).encode())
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

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        with Outputs(overwrite) as outputs:
            self.write(outputs.claim(path))

    def write(self, path: Path) -> None:
        with zipfile.ZipFile(path, "w") as archive:
            self._write(archive, "")

    def _write(self, archive: zipfile.ZipFile, folder: str) -> None:
        members = {
            _MANIFEST: self.manifest.model_dump_json(indent=1).encode(),
            _ARRAYS: safetensors.numpy.save(self._arrays()),
        }
        # A network's weights hardly shrink.
        packing = zipfile.ZIP_STORED if self.method.is_network else zipfile.ZIP_DEFLATED
        for name, content in members.items():
            # A bare ZipInfo has a fixed date, so the same model is the same bytes.
            archive.writestr(zipfile.ZipInfo(folder + name), content, packing, compresslevel=1)
        for number, model in enumerate(self.earlier):
            model._write(archive, f"{folder}{number}/")

    @classmethod
    def load(cls, path: "PathLike | Model") -> "Model":
        if isinstance(path, Model):
            return path
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"The model {path} does not exist. `landloom train` makes one.")
        try:
            with zipfile.ZipFile(file) as archive:
                for name, limit in ((_MANIFEST, limits.MANIFEST_BYTES), (_ARRAYS, limits.MODEL_BYTES)):
                    size = sum(
                        member.file_size for member in archive.infolist() if member.filename.endswith(name)
                    )
                    limits.check(f"Bytes in {name}", size, limit, "No real model is that large.")
                return replace(cls._read(archive, ""), path=file)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"{path} is damaged: {'.'.join(map(str, first['loc']))}: {first['msg']}."
            ) from error
        except (*_DAMAGE, OSError) as error:
            raise InputError(
                f"{path} is not a landloom model, or is damaged ({error}). Copy or train it again."
            ) from error

    @classmethod
    def _read(cls, archive: zipfile.ZipFile, folder: str) -> "Model":
        limits.check(
            "Models within models", folder.count("/"), limits.NESTED_MODELS, "No real model has so many."
        )
        stated = json.loads(archive.read(folder + _MANIFEST))
        if stated["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"It has format version {stated['format_version']}, and this landloom reads up to"
                f" {FORMAT_VERSION}. Upgrade landloom."
            )
        manifest = Manifest.model_validate(stated)
        arrays, recipe = safetensors.numpy.load(archive.read(folder + _ARRAYS)), manifest.recipe
        if FeaturePath(recipe).learnt != list(manifest.features):
            raise ValueError("its features do not follow from its bands")
        classifier = _method_of(manifest).restore(
            part(arrays, "classifier/"), len(manifest.features), len(manifest.targets[0].classes)
        )
        records = [record for record in recipe.inputs if record.kind == "model"]
        earlier = tuple(cls._read(archive, f"{folder}{number}/") for number in range(len(records)))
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
