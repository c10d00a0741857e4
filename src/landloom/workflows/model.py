"""The model file: one zip of JSON and safetensors. Opening it runs no code and contacts no host."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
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
from landloom.core.interfaces import Classifier
from landloom.core.legend import LandClass, Legend
from landloom.core.names import tidy
from landloom.core.settings import Settings
from landloom.features.gaps import GapFiller
from landloom.mapping.outputs import Outputs, PathLike
from landloom.methods.names import method_named
from landloom.methods.scores import part
from landloom.workflows.recipe import Recipe, Wkt
from landloom.workflows.stack import FeaturePath

FORMAT_VERSION = 1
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


class ClassRecord(Settings):
    code: int = Field(gt=-(2**31), lt=2**31)
    name: str
    color: str = Field(pattern=r"^#[0-9a-f]{6}$")
    parent: str


class GridRecord(Settings):
    crs: Wkt
    transform: tuple[float, float, float, float, float, float]
    shape: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]]


class Target(Settings):
    """What a model maps. Only translators have more than one."""

    name: str
    classes: tuple[ClassRecord, ...] = Field(min_length=2, max_length=limits.CLASSES)
    own_codes: bool
    grid: GridRecord | None
    """The one that the model was trained on, unless that was a table."""

    @classmethod
    def of(cls, legend: Legend, grid: Grid | None) -> "Target":
        classes = tuple(ClassRecord(**vars(entry)) for entry in legend)
        record = (
            GridRecord(crs=grid.crs, transform=grid.transform[:6], shape=grid.window.shape) if grid else None
        )
        return cls(name="class", classes=classes, own_codes=legend.own_codes, grid=record)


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


@dataclass(frozen=True, repr=False)
class Model:
    """A trained model: how to make features from imagery, and the classifier that takes them."""

    manifest: Manifest
    filler: GapFiller | None
    classifier: Classifier
    path: Path | None = None

    def __repr__(self) -> str:
        return f"<landloom.Model: {self.manifest.method.name}, {len(self.legend)} classes>"

    @cached_property
    def legend(self) -> Legend:
        target = self.manifest.targets[0]
        return Legend(
            tuple(LandClass(c.code, tidy(c.name), c.color, tidy(c.parent)) for c in target.classes),
            target.own_codes,
        )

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
        members = {
            _MANIFEST: self.manifest.model_dump_json(indent=1).encode(),
            _ARRAYS: safetensors.numpy.save(self._arrays()),
        }
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in members.items():
                # A bare ZipInfo has a fixed date, so the same model is the same bytes.
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)

    @classmethod
    def load(cls, path: "PathLike | Model") -> "Model":
        if isinstance(path, Model):
            return path
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"The model {path} does not exist. `landloom train` makes one.")
        try:
            return cls._read(file)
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
    def _read(cls, path: Path) -> "Model":
        with zipfile.ZipFile(path) as archive:
            for name, limit in ((_MANIFEST, limits.MANIFEST_BYTES), (_ARRAYS, limits.MODEL_BYTES)):
                limits.check(
                    f"Bytes in {name}", archive.getinfo(name).file_size, limit, "No real model is that large."
                )
            stated = json.loads(archive.read(_MANIFEST))
            if stated["format_version"] > FORMAT_VERSION:
                raise InputError(
                    f"It has format version {stated['format_version']}, and this landloom reads up to"
                    f" {FORMAT_VERSION}. Upgrade landloom."
                )
            manifest = Manifest.model_validate(stated)
            arrays = safetensors.numpy.load(archive.read(_ARRAYS))
        if FeaturePath(manifest.recipe).names != list(manifest.features):
            raise ValueError("its features do not follow from its bands")
        method = method_named(manifest.method.name)(**manifest.method.settings)
        classifier = method.restore(
            part(arrays, "classifier/"), len(manifest.features), len(manifest.targets[0].classes)
        )
        bands = len(manifest.recipe.image_bands)
        return cls(
            manifest, GapFiller.from_arrays(part(arrays, "gaps/"), bands) if bands else None, classifier, path
        )
