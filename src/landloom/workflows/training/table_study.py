"""Training samples from a table of series, which has no grid and carries its own labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
import shapely

from landloom.core.arrays import Array
from landloom.core.errors import InputError, listing
from landloom.core.grid import WGS84, Window, local_metres, parse_crs, reproject
from landloom.core.interfaces import Batch, Layers, View
from landloom.core.progress import note
from landloom.mapping.tiles import Engine
from landloom.methods.samples import thinned
from landloom.sources.classes.labels import Labels
from landloom.sources.classes.vector_labels import classify_rows
from landloom.sources.time.series_table import SeriesTable
from landloom.sources.vectors import coordinate_columns, from_table, has_geometry
from landloom.workflows.inputs import Opened
from landloom.workflows.models.recipe import draw_up
from landloom.workflows.models.stack import FeaturePath
from landloom.workflows.training.samples import Samples, room_for

_MOST_SURVEYED = 20_000


class Rows:
    """A table's samples, as the feature path takes them."""

    def __init__(self, opened: Opened) -> None:
        self.table, self._crs = cast(SeriesTable, opened.source), opened.given.crs
        self.layers = self.table.values.reshape(-1, self.table.values.shape[2])
        self.usable = np.flatnonzero(~np.isnan(self.layers[0]))
        if not len(self.usable):
            raise InputError(f"No sample of {self.table.where} has a clear value in every band.")

    def survey(self) -> Array:
        return self.layers[:, self.usable[:: len(self.usable) // _MOST_SURVEYED + 1]]

    @cached_property
    def places(self) -> tuple[Array, bool] | None:
        """(2, sample) coordinates, and whether they are degrees rather than an unknown x and y."""
        if not has_geometry(self.table.attributes):
            return None
        vectors = from_table(self.table.attributes, self.table.where, self._crs is not None)
        centres = shapely.centroid(vectors.geometries)
        x, y, crs = (
            shapely.get_x(centres),
            shapely.get_y(centres),
            vectors.crs or (self._crs and parse_crs(self._crs)),
        )
        return np.array(reproject(x, y, crs, WGS84) if crs else (x, y)), bool(crs)

    def features(self, path: FeaturePath, chosen: Array) -> Array:
        """(sample, feature)."""
        if path.halo:
            raise InputError(
                f"{self.table.where} is a table, so it has no surroundings for context. Train with --features"
                " that leave it out."
            )

        def locate() -> Array:
            if (
                self.places is None
                or self.places[1] == path.recipe.local_positions
                or np.isnan(self.places[0][:, chosen]).any()
            ):
                needed = "x and y" if path.recipe.local_positions else "longitude and latitude"
                raise InputError(
                    f"The feature position needs {needed} for every sample of {self.table.where}."
                )
            return self.places[0][:, None, chosen]

        window = Window(0, 0, 1, len(chosen))
        return path.compute(
            Layers(self.layers.take(chosen, axis=1)[:, None], np.ones(window.shape, bool), window, 0, locate)
        )[:, 0].T


@dataclass(frozen=True)
class TableStudy:
    """It answers as a `Study` does."""

    inputs: list[Opened]
    labels: Labels
    engine: Engine
    grid: None = None

    @cached_property
    def rows(self) -> Rows:
        return Rows(self.inputs[0])

    @property
    def where(self) -> str:
        return self.inputs[0].source.where

    def path(self, features: Sequence[str], settings: Mapping[str, Any], view: View) -> FeaturePath:
        if "patch" in view:
            raise InputError(f"{self.where} is a table, so it has no patches for this network. Use tempcnn.")
        recipe = draw_up(self.inputs, None, self.rows.survey(), features, settings, view)
        is_local = "position" in features and self.rows.places is not None and not self.rows.places[1]
        return FeaturePath(recipe.model_copy(update={"local_positions": is_local}))

    def samples(self, path: FeaturePath, most: int, seed: int) -> Samples:
        attributes, usable = self.rows.table.attributes, self.rows.usable
        legend, classes = classify_rows(
            attributes.drop(columns=coordinate_columns(attributes)), self.labels, self.where
        )
        if len(lost := np.setdiff1d(np.flatnonzero(classes >= 0), usable)):
            note(
                f"{len(lost):,} samples of {self.where} have no usable series and are left out: lines"
                f" {listing(attributes.index[lost], 6)}."
            )
        usable = usable[classes[usable] >= 0]
        present, labels, counts = np.unique(classes[usable], return_inverse=True, return_counts=True)
        if len(present) < 2:
            raise InputError(
                f"{self.where} has usable samples of"
                f" {listing(legend[k].label for k in present) or 'no class'}. Training needs two classes or"
                " more."
            )
        # Thinning comes before the features, so the batch's values are at first the samples' numbers.
        batch = thinned(
            Batch(usable, labels, len(present), np.ones(len(usable))), min(most, room_for(path)), seed
        )
        chosen, metres = batch.values, self._metres(batch.values)
        # One place in several years is not several independent samples.
        groups = None if metres is None else np.unique(metres, axis=0, return_inverse=True)[1].ravel()
        batch = Batch(
            self.rows.features(path, chosen),
            batch.labels,
            batch.classes,
            batch.weights,
            metres,
            groups,
            path.series,
        )
        return Samples(batch, legend.subset(present), attributes.index.to_numpy()[chosen], chosen, counts)

    def _metres(self, chosen: Array) -> Array | None:
        if self.rows.places is None:
            return None
        (x, y), in_degrees = self.rows.places[0][:, chosen], self.rows.places[1]
        if np.isnan(x + y).any():
            note(f"Some samples of {self.where} have no coordinates, so validation cannot use any.")
            return None
        if not in_degrees:
            note(f"{self.where} states no CRS, so its x and y are taken as metres; --crs says otherwise.")
            return np.stack([x, y], axis=1)
        return local_metres(x, y)

    def ground(self, seed: int) -> None:
        """A table says nothing of the area that will be mapped."""

    def units(self, samples: Samples) -> Array:
        return samples.rows

    def whereabouts(self, samples: Samples, number: int) -> dict[str, Any]:
        places = self.rows.places
        degrees = places[0][:, samples.cols[number]] if places and places[1] else np.full(2, np.nan)
        longitude, latitude = (None, None) if np.isnan(degrees).any() else degrees.tolist()
        return {"row": int(samples.rows[number]), "longitude": longitude, "latitude": latitude}
