"""What a model of series has seen and relies on: each class's season, and the telling dates and words."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from landloom.core.interfaces import Classifier
from landloom.workflows.models.stack import FeaturePath
from landloom.workflows.training.samples import Samples

_WORDS_PER_CLASS = 3


@dataclass(frozen=True)
class SeasonalSummary:
    series: str
    """NDVI if the model has it, else its first series."""
    steps: list[str]
    profiles: list[list[list[float]]]
    """For each class: the lower quartile, median and upper quartile at each step."""
    step_importance: list[float]
    """The importance of all the features that belong to each step."""
    words: list[list[dict[str, Any]]] | None
    """For each class, MUSE's most telling words."""


def describe_seasons(path: FeaturePath, samples: Samples, classifier: Classifier) -> SeasonalSummary | None:
    if not path.series:
        return None
    first, steps = min(path.series, key=lambda series: "ndvi" not in path.names[series[0]].lower())
    calendars = {
        f"{record.name}." * (len(path.recipe.inputs) > 1): record.calendar
        for record in path.recipe.inputs
        if record.calendar
    }
    prefix = next(prefix for prefix in calendars if path.names[first].startswith(prefix))
    values, labels = samples.batch.values[:, first : first + steps], samples.batch.labels
    by_step = np.zeros(steps)
    for name, importance in zip(path.names, classifier.importance, strict=True):
        if name.startswith(prefix) and (step := re.search(r"_(\d+)$", name)) and 0 < int(step[1]) <= steps:
            by_step[int(step[1]) - 1] += importance
    telling = getattr(classifier, "telling_words", None)
    return SeasonalSummary(
        series=path.names[first].rpartition("_")[0],
        steps=calendars[prefix].labels(),
        profiles=[
            np.quantile(values[labels == k], [0.25, 0.5, 0.75], axis=0).tolist()
            for k in range(len(samples.legend))
        ],
        step_importance=by_step.tolist(),
        words=telling(path.names, _WORDS_PER_CLASS) if telling else None,
    )
