"""A translator: a model for each way between its maps, in one file."""

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from landloom.core import limits
from landloom.core.errors import unknown
from landloom.core.settings import Settings
from landloom.mapping.outputs import PathLike
from landloom.workflows.models.archive import MANIFEST, read_manifest, reading, write_member
from landloom.workflows.models.model import Model, Storable, Target, ValidationRecord
from landloom.workflows.models.records import FileRecord


class MapRecord(Target):
    """With the map's whole legend, and its own grid."""

    files: FileRecord


class TranslatorManifest(Settings):
    format_version: int
    software: str
    method: str
    maps: tuple[MapRecord, ...] = Field(min_length=2, max_length=limits.MAPS)
    pairs: tuple[tuple[str, str], ...] = Field(min_length=1, max_length=limits.MAPS**2)
    validation: ValidationRecord

    @model_validator(mode="after")
    def _joins_its_own_maps(self) -> Self:
        if not {name for pair in self.pairs for name in pair} <= {one.name for one in self.maps if one.grid}:
            raise ValueError("a pair names a map that is not there")
        return self


@dataclass(frozen=True, repr=False)
class Translator(Storable):
    manifest: TranslatorManifest
    models: Mapping[tuple[str, str], Model]
    """By source and target."""
    path: Path | None = None

    def __repr__(self) -> str:
        return f"<landloom.Translator: {self.manifest.method}, between {', '.join(self.names)}>"

    @property
    def names(self) -> list[str]:
        return [one.name for one in self.manifest.maps]

    def map_named(self, name: str) -> MapRecord:
        if name not in self.names:
            raise unknown("map", name, self.names)
        return self.manifest.maps[self.names.index(name)]

    def write_to(self, archive: zipfile.ZipFile, folder: str) -> None:
        write_member(archive, MANIFEST, self.manifest.model_dump_json(indent=1).encode())
        for number, pair in enumerate(self.manifest.pairs):
            self.models[pair].write_to(archive, f"{number}/")


def load(path: PathLike | Model | Translator) -> Model | Translator:
    """Whichever the file holds."""
    if isinstance(path, Model | Translator):
        return path
    with reading(path) as archive:
        if "maps" not in (stated := read_manifest(archive)):
            return replace(Model.read_from(archive, ""), path=Path(path).expanduser())
        manifest = TranslatorManifest.model_validate(stated)
        models = {pair: Model.read_from(archive, f"{number}/") for number, pair in enumerate(manifest.pairs)}
        found = Translator(manifest, models, Path(path).expanduser())
        for (source, target), model in models.items():
            (record,) = model.manifest.recipe.inputs
            for own, name in ((record.classes and record.classes.legend, source), (model.legend, target)):
                if not (
                    own and model.grid and own.by_code.keys() <= found.map_named(name).legend.by_code.keys()
                ):
                    raise ValueError("a pair has other classes than its maps")
        return found
