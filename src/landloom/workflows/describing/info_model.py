"""`info` of a model or a translator."""

from dataclasses import dataclass
from typing import Any

from landloom.mapping.outputs import PathLike
from landloom.workflows.verbs import Result


@dataclass(frozen=True, kw_only=True)
class ModelInfo(Result):
    kind: str = "model"
    format_version: int
    software: str
    method: str
    fitted: str
    settings: dict[str, Any]
    resolution_m: float | None
    calendars: dict[str, str]
    sources: dict[str, list[str]]
    features: list[str]
    samples: int
    classes: list[dict[str, Any]]
    validation: dict[str, Any]
    provenance: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class TranslatorInfo(Result):
    kind: str = "translator"
    format_version: int
    software: str
    method: str
    maps: dict[str, list[str]]
    validation: dict[str, Any]


def describe_model(path: PathLike) -> ModelInfo | TranslatorInfo:
    from landloom.workflows.translation.translator import Translator, load

    if isinstance(model := load(path), Translator):
        pairs = [one.manifest.validation.model_dump() for one in model.models.values()]
        return TranslatorInfo(
            **model.manifest.model_dump(include={"format_version", "software", "method"}),
            maps={one.name: [entry.label for entry in one.legend] for one in model.manifest.maps},
            validation=model.manifest.validation.model_dump() | {"pairs": pairs},
        )
    manifest = model.manifest
    return ModelInfo(
        format_version=manifest.format_version,
        software=manifest.software,
        method=manifest.method.asked,
        fitted=manifest.method.name,
        settings=manifest.method.settings,
        resolution_m=manifest.recipe.cell_m,
        sources={
            record.name: [one.name for one in record.ontology] or [band.name for band in record.bands]
            for record in manifest.recipe.inputs
        },
        calendars={record.name: str(record.calendar) for record in manifest.recipe.inputs if record.calendar},
        features=list(manifest.features),
        samples=manifest.samples,
        classes=[{"code": entry.code, "name": entry.label, "color": entry.color} for entry in model.legend],
        validation=manifest.validation.model_dump(),
        provenance=manifest.provenance,
    )
