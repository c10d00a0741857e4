"""`train` on several maps with no labels: a translator between all of them."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from landloom.assessment.confusion import Accuracy, ClassAccuracy
from landloom.core import limits
from landloom.core.errors import InputError, listing, unknown
from landloom.core.interfaces import Job, Method
from landloom.core.version import __version__
from landloom.features.table import setting_keys
from landloom.mapping.outputs import Outputs, PathLike
from landloom.mapping.tiles import Engine
from landloom.methods.nets import extra
from landloom.methods.table import TRANSLATORS
from landloom.methods.translation.networks import Mono
from landloom.report.wording import distance
from landloom.sources.classes.labels import Labels
from landloom.sources.classes.maps import Map, MapSource
from landloom.sources.files import check_resolution
from landloom.workflows import pages
from landloom.workflows.inputs import Opened, as_sources, source_names
from landloom.workflows.models.archive import FORMAT_VERSION
from landloom.workflows.models.model import ValidationRecord
from landloom.workflows.models.recipe import file_record
from landloom.workflows.training.trial import checkpoint_for
from landloom.workflows.translation.ground import Ground
from landloom.workflows.translation.pairs import Pairs
from landloom.workflows.translation.translator import MapRecord, Translator, TranslatorManifest
from landloom.workflows.verbs import Result, plain


@dataclass(frozen=True)
class Brief:
    method: str
    features: Sequence[str]
    settings: Mapping[str, Any]
    validates: bool
    area: Any
    resolution: float | None
    job: Job


@dataclass(frozen=True)
class Agreement:
    scheme: str
    statement: str
    overall_accuracy: float | None
    macro_f1: float | None


@dataclass(frozen=True)
class PairAgreement(Agreement):
    source: str
    target: str
    classes: list[ClassAccuracy]


@dataclass(frozen=True)
class PairsValidation(Agreement):
    """The figures are the means of the pairs'."""

    pairs: list[PairAgreement]


@dataclass(frozen=True, kw_only=True)
class TranslatorTraining(Result):
    model: Translator = field(repr=False)
    path: Path | None
    method: str
    settings: dict[str, Any]
    maps: list[str]
    samples: int
    validation: PairsValidation
    curve: list[dict[str, float | None]] | None


def _method(brief: Brief) -> tuple[Method, list[str]]:
    """And its features."""
    kinds = {"auto": TRANSLATORS["located"], **TRANSLATORS}
    if brief.method not in kinds:
        raise unknown("method for translating", brief.method, kinds)
    kind = kinds[brief.method]
    is_trees = kind is kinds["auto"]
    if brief.features and not is_trees:
        raise InputError(f"{brief.method} looks at the classes themselves, and takes no --features.")
    features = list(brief.features or ("fractions", "sides", "position")) if is_trees else []
    valid = [*kind.setting_keys(brief.settings), *setting_keys(features)]
    for key in brief.settings.keys() - set(valid):
        raise unknown("setting", key, valid)
    if kind.is_network:
        extra.require()
        extra.device_named(brief.job.device)
    method = kind.parse({"position": "position" in features or kind.is_network, **brief.settings})
    located = kind.is_network or getattr(method, "position", False)
    return method, ["bands", *(name for name in features if name != "position"), *["position"] * located]


def train_translator(
    sources: Any,
    labels: Labels,
    brief: Brief,
    output: PathLike | None,
    report: PathLike | None,
    engine: Engine,
    overwrite: bool,
) -> TranslatorTraining:
    """What is said of labels, such as their legend, goes for each map that does not say otherwise."""
    started, (method, features), listed = time.monotonic(), _method(brief), as_sources(sources)
    limits.check("Maps", len(listed), limits.MAPS, "Train on fewer.")
    shared = {"legend": labels.legend, "field": labels.field, "nodata": labels.ignore}
    given = [Map.of(one, name=name, **shared) for one, name in zip(listed, source_names(listed), strict=True)]
    names, checkpoint = [str(one.name) for one in given], checkpoint_for(output, method)
    with Outputs(overwrite) as outputs:
        staged, page = outputs.claim_if(output), outputs.claim_if(report, pages.SUFFIXES)
        outputs.protect([brief.area, *(path for one in given for path in (one.path, one.legend))])
        maps = [one.classes(engine, check_resolution(brief.resolution)) for one in given]
        ground = Ground(maps, brief.area, labels.crs, brief.resolution, brief.job.seed, engine)
        if isinstance(method, Mono):
            method = method.on_cells(
                ground.grid.cell_m, max(one.grid.cell_m for one in maps) / ground.grid.cell_m
            )
            _refuse_islands(ground, names, method)
        seconds = brief.job.seconds and max(
            brief.job.seconds - 2 * (time.monotonic() - started), brief.job.seconds / 4
        )
        job = replace(brief.job, checkpoint=checkpoint, seconds=seconds)
        pairs = Pairs(given, ground, brief.method, method, features, brief.settings, job, engine)
        models, agreements = {}, []
        for (source, target), model, accuracy in pairs.fitted(brief.validates):
            why = (
                "It was not validated."
                if (source, target) in ground.counts
                else "The two do not overlap, so it could not be validated."
            )
            agreements.append(_agreement(names[source], names[target], accuracy, ground, why))
            record = ValidationRecord(**plain(agreements[-1]))
            models[names[source], names[target]] = replace(
                model, manifest=model.manifest.model_copy(update={"validation": record})
            )
        validation = _overall(agreements)
        manifest = TranslatorManifest(
            format_version=FORMAT_VERSION,
            software=f"landloom {__version__}",
            method=brief.method,
            maps=tuple(
                MapRecord.of(
                    own.whole_legend, own.grid, name, files=file_record(Opened(name, one, MapSource.of(own)))
                )
                for name, one, own in zip(names, given, maps, strict=True)
            ),
            pairs=tuple(models),
            validation=ValidationRecord(**plain(replace(validation, pairs=[]))),
        )
        translator = Translator(manifest, models, None if output is None else Path(output))
        result = TranslatorTraining(
            model=translator,
            path=translator.path,
            method=brief.method,
            settings=method.model_dump(include=set(method.setting_keys({}))),
            maps=names,
            samples=sum(model.manifest.samples for model in models.values()),
            validation=validation,
            curve=getattr(model.classifier, "curve", None),
        )
        if staged:
            translator.write(staged)
        if page:
            from landloom.workflows.translation.pictures import translator_pictures

            pages.write(
                page, "translator", result, **translator_pictures(translator, ground, engine, job.device)
            )
    for file in checkpoint.parent.iterdir() if checkpoint else ():
        if checkpoint and file.name.rstrip("0123456789").removesuffix("-") == checkpoint.name:
            file.unlink()
    return result


def _refuse_islands(ground: Ground, names: list[str], method: Mono) -> None:
    """One embedding cannot join groups of maps that nowhere meet."""
    linked = {0}
    for _ in names:
        linked |= {second for first, second in ground.counts if first in linked}
    if method.is_shared and len(linked) < len(names):
        raise InputError(
            f"No chain of overlaps links {listing(names[n] for n in linked)} to the other maps. Train each"
            " group apart."
        )


def _agreement(
    source: str, target: str, accuracy: Accuracy | None, ground: Ground, why_not: str
) -> PairAgreement:
    if accuracy is None:
        return PairAgreement("none", why_not, None, None, source, target, [])
    statement = (
        "This estimates agreement with the target map, errors and all, on unseen ground nearby: a tenth of"
        f" the blocks of {distance(ground.blocks.side * ground.grid.cell_m)} were held out."
    )
    return PairAgreement(
        "blocks", statement, accuracy.overall_accuracy, accuracy.macro_f1, source, target, accuracy.classes
    )


def _overall(pairs: list[PairAgreement]) -> PairsValidation:
    scored = [pair for pair in pairs if pair.overall_accuracy is not None]
    if not scored:
        return PairsValidation("none", "The translator was not validated.", None, None, pairs)
    means = np.mean(np.array([(pair.overall_accuracy, pair.macro_f1) for pair in scored]), axis=0).tolist()
    return PairsValidation("blocks", scored[0].statement, means[0], means[1], pairs)
