"""The encodings of geo-objects, as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from landloom.core.arrays import Array
from landloom.core.errors import InputError, unknown
from landloom.core.grid import WGS84
from landloom.features.objects.encodings import STATISTICS, Encoding
from landloom.features.profile import Spectrum
from landloom.features.table import ENCODINGS, FEATURES
from landloom.sources.osm.ontologies import read_ontology
from landloom.sources.osm.source import Osm


class ObjectEncoder(TransformerMixin, BaseEstimator):
    """From places, as (place, 2) longitude and latitude or as a GeoDataFrame, to the objects round them.

    Every class of the ontology has its columns, so they are the same for any extract. The sparse form leaves
    absent classes out. The dense form is (place, column); of `cgscm` (place, 9, class); of `cube` (place,
    class, row, column).

    Args:
        osm: An `Osm`, or what that takes as its path.
        encoding: `gscm`, `lgscm`, `cgscm` or `cube`.
        settings: `radius`; and `rings` or `side`.
        level: The ontology's deepest level to keep.
    """

    def __init__(
        self,
        osm: Any,
        encoding: str = "gscm",
        settings: Any = None,
        level: int | None = None,
        sparse: bool = True,
    ) -> None:
        self.osm, self.encoding, self.settings, self.level, self.sparse = (
            osm,
            encoding,
            settings,
            level,
            sparse,
        )

    def fit(self, X: Any = None, y: Any = None) -> Self:
        if self.encoding not in ENCODINGS:
            raise unknown("encoding", self.encoding, ENCODINGS)
        given, kind = (
            self.osm if isinstance(self.osm, Osm) else Osm(self.osm),
            FEATURES[self.encoding].settings,
        )
        for key in (self.settings or {}).keys() - kind.model_fields.keys():
            raise unknown("setting", key, kind.model_fields)
        self.objects_, classes, _ = given.read(read_ontology(given.ontology, self.level))
        self.encoder_ = Encoding(Spectrum([], [], objects=classes), kind.parse(self.settings or {}))  # type: ignore[arg-type]
        self.classes_ = np.array(self.encoder_.classes)
        return self

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        places = (
            X.geometry.to_crs(WGS84).representative_point().get_coordinates() if hasattr(X, "geometry") else X
        )
        longitude, latitude = np.asarray(places, float).reshape(-1, 2).T
        if not ((np.abs(longitude) <= 360) & (np.abs(latitude) <= 90)).all():
            raise InputError("The places must be longitude and latitude, or a GeoDataFrame with its CRS.")
        if self.sparse:
            return self.encoder_.sparse(self.objects_, longitude, latitude)
        count, classes, slots = len(longitude), len(self.classes_), self.encoder_.slots
        dense = np.empty((count, classes * slots), np.float32)
        self.encoder_.fill(self.objects_, longitude, latitude, np.arange(count), dense.T)
        if self.encoding == "cgscm":
            return dense.reshape(count, classes, len(STATISTICS)).transpose(0, 2, 1)
        return dense.reshape(count, classes, round(slots**0.5), -1) if self.encoding == "cube" else dense

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Of `cube`, one for each class."""
        check_is_fitted(self)
        return np.array(self.encoder_.names, object)
