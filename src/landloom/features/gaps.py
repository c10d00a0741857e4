"""Cells that lack some bands: which to keep, and what to put in the gaps."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from landloom.core.arrays import Array
from landloom.features.profile import Spectrum

_RIDGE = 1e-4


@dataclass(frozen=True)
class GapFiller:
    """Estimates missing bands from a cell's other bands, by linear regression.

    Leaving gaps to the trees would teach them where the gaps are, not what is in them, and would say
    nothing of gaps that first appear at prediction.
    """

    mean: Array
    precision: Array
    """The inverse of the bands' covariance."""

    @classmethod
    def fit(cls, values: Array) -> "GapFiller":
        """From (band, sample) values."""
        complete = values[:, ~np.isnan(values).any(axis=0)].astype(np.float64)
        if complete.shape[1] <= len(values):
            return cls(np.nanmean(values, axis=1).astype(np.float64), np.eye(len(values)))
        covariance = np.atleast_2d(np.cov(complete))
        variances = np.diag(covariance)
        return cls(
            complete.mean(axis=1),
            np.linalg.inv(covariance + np.diag(np.where(variances > 0, _RIDGE * variances, 1))),
        )

    def to_arrays(self) -> dict[str, Array]:
        return {"mean": self.mean, "precision": self.precision}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], bands: int) -> "GapFiller":
        filler = cls(arrays["mean"], arrays["precision"])
        if (filler.mean.shape, filler.precision.shape) != ((bands,), (bands, bands)):
            raise ValueError("the bands' statistics have the wrong shape")
        np.linalg.cholesky(filler.precision)
        return filler

    def fill(self, values: Array) -> tuple[Array, Array]:
        """Fill (band, row, column) values in place. Returns the valid cells, and those that had gaps."""
        missing = np.isnan(values)
        gaps = missing.sum(axis=0, dtype=np.uint16)
        valid = enough_bands(gaps, len(values))
        partial = valid & (gaps > 0)
        if partial.any():
            values[:, partial] = self._completed(values[:, partial], missing[:, partial])
        return valid, partial

    def _completed(self, values: Array, missing: Array) -> Array:
        packed = np.ascontiguousarray(np.packbits(missing, axis=0).T)
        order = np.lexsort(packed.T)
        starts = np.flatnonzero((packed[order][1:] != packed[order][:-1]).any(axis=1)) + 1
        for cells in np.split(order, starts):
            absent, present = np.flatnonzero(missing[:, cells[0]]), np.flatnonzero(~missing[:, cells[0]])
            slopes = -np.linalg.solve(
                self.precision[np.ix_(absent, absent)], self.precision[np.ix_(absent, present)]
            )
            estimate = np.repeat(self.mean[absent, None], len(cells), axis=1)
            # Band by band: a matrix product rounds differently for different numbers of cells.
            for slope, band in zip(slopes.T, present, strict=True):
                estimate += slope[:, None] * (values[band, cells] - self.mean[band])
            values[np.ix_(absent, cells)] = estimate
        return values


def enough_bands(gaps: Array, bands: int) -> Array:
    """A cell needs half its bands, and more than one alone: elevation under a cloud is not land cover."""
    return gaps <= (bands // 2 if bands > 2 else 0)


def shadows(values: Array, spectrum: Spectrum, threshold: float) -> Array:
    """Near-black cells: below that share of the bright end in every band of reflected light."""
    lit = [spectrum.roles[role] for role in ("blue", "green", "red", "nir") if role in spectrum.roles]
    bright = np.array([spectrum.profiles[band].bright for band in lit], np.float32)
    return np.logical_and.reduce(values[lit] < threshold * bright[:, None, None])
