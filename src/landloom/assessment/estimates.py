"""Accuracy and area, with standard errors, from a stratified random sample.

The estimators are those of Stehman (2014), which hold for any strata. Where the strata are the map's
classes they reduce to those of Olofsson et al. (2014). A simple random sample is one stratum.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from landloom.assessment.confusion import Accuracy, crosstab, score
from landloom.core.arrays import Array
from landloom.core.intervals import Z95
from landloom.core.legend import Legend


class Sampling(NamedTuple):
    """What the user says of how a reference was drawn."""

    design: str | None
    strata: Any
    resolution: float | None


@dataclass(frozen=True)
class Design:
    stratum: Array
    """Each sample's stratum, counted from 0. Every stratum has at least two samples, or is a single cell."""
    sizes: Array
    """Each stratum's ground area, in any unit."""
    cells: Array | None = None
    """Each stratum's number of cells, if known."""
    total_ha: float | None = None


class _Estimator:
    def __init__(self, design: Design, finite: bool) -> None:
        self._stratum, self._counts = design.stratum, np.bincount(design.stratum)
        self._shares = design.sizes / design.sizes.sum()
        self.weights = (self._shares / self._counts)[design.stratum]
        self._unsampled = (
            np.maximum(1 - self._counts / design.cells, 0) if finite and design.cells is not None else 1
        )

    def error_of_mean(self, values: Array) -> float:
        means = np.bincount(self._stratum, values) / self._counts
        variances = np.bincount(self._stratum, (values - means[self._stratum]) ** 2) / np.maximum(
            self._counts - 1, 1
        )
        return float(np.sqrt((self._shares**2 * self._unsampled * variances / self._counts).sum()))

    def error_of_ratio(self, above: Array, below: Array) -> float | None:
        """None where the ratio rests on fewer than two samples."""
        if below.sum() < 2:
            return None
        whole = self.weights @ below
        return self.error_of_mean(above - (self.weights @ above) / whole * below) / float(whole)


def estimate(mapped: Array, true: Array, legend: Legend, design: Design) -> Accuracy:
    """From each sample's class on the map and in the reference."""
    # Each paper's own convention: only Stehman's corrects for a finite population.
    pairs = crosstab(design.stratum, mapped, (len(design.sizes), len(legend))) > 0
    strata_are_classes = pairs.sum(axis=0).max() == pairs.sum(axis=1).max() == 1
    estimator = _Estimator(design, finite=not strata_are_classes)
    shape = len(legend), len(legend)
    accuracy = score(crosstab(mapped, true, shape), legend, crosstab(mapped, true, shape, estimator.weights))
    classes = []
    for k, entry in enumerate(accuracy.classes):
        on_map, on_ground = (mapped == k).astype(float), (true == k).astype(float)
        entry = replace(
            entry,
            users_accuracy_se=estimator.error_of_ratio(on_map * on_ground, on_map),
            producers_accuracy_se=estimator.error_of_ratio(on_map * on_ground, on_ground),
            area_share=float(estimator.weights @ on_ground),
            area_share_se=estimator.error_of_mean(on_ground),
        )
        if design.total_ha is not None:
            area, error = (
                design.total_ha * (entry.area_share or 0),
                design.total_ha * (entry.area_share_se or 0),
            )
            entry = replace(entry, area_ha=area, area_se_ha=error, area_ci95_ha=Z95 * error)
        classes.append(entry)
    return replace(
        accuracy, overall_accuracy_se=estimator.error_of_mean((mapped == true).astype(float)), classes=classes
    )
