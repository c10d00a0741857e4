"""The three interfaces that carry everything: sources, features and methods."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple, Protocol, Self, runtime_checkable

from landloom.core.arrays import Array
from landloom.core.grid import Grid, Window
from landloom.core.objects import GeoObjects
from landloom.core.settings import Settings

View = Literal["pixel", "series", "patch", "dense patch", "objects"]


@dataclass(frozen=True)
class Band:
    name: str
    role: str = ""
    """What the band sees (`red`, `nir`, `ndvi` …), where that is known."""


class Source(Protocol):
    """Evidence that can be read on any grid."""

    @property
    def bands(self) -> Sequence[Band]: ...

    @property
    def steps(self) -> int:
        """The layers that each band has: 1, or the length of a series."""

    @property
    def grid(self) -> Grid:
        """The finest grid that the source has of its own."""

    def footprints(self, grid: Grid) -> list[Window]:
        """The parts of `grid` outside which the source has nothing."""

    def read(self, grid: Grid, window: Window) -> Array:
        """(band × step, row, column) physical values as float32, with NaN where a value is not valid."""


class Layers(NamedTuple):
    """What was read for one window, with a halo on every side."""

    values: Array
    """(band, row, column). Gaps are filled wherever the cell is valid."""
    valid: Array
    window: Window
    """Without the halo."""
    halo: int
    locate: Callable[[], Array]
    """(2, row, column) longitude and latitude of the window's own cells."""
    grid: Grid | None = None
    objects: GeoObjects | None = None
    """Of a source that has such."""

    def with_halo(self, halo: int) -> "Layers":
        part = self.window.padded(halo).within(self.window.padded(self.halo))
        return self._replace(values=self.values[part], valid=self.valid[part], halo=halo)


class Feature(Protocol):
    """Named values for each cell, which depend on nothing further than `halo` cells away."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def halo(self) -> int: ...

    def compute(self, layers: Layers, out: Array) -> None:
        """Fill (name, row, column) `out` from layers with exactly this feature's halo."""


class Patches(Protocol):
    """The pictures that go with a batch's samples. They may be larger than memory."""

    @property
    def size(self) -> int | None:
        """The side of chips. Patches of a scene have any."""

    def take(self, chosen: Array) -> "Patches":
        """Of these samples only. The labels of the others can no longer be seen."""

    def values(self, chosen: Array, size: int, shifts: Array) -> Array:
        """(sample, feature, row, column), NaN where not valid, moved by (sample, 2) `shifts`."""

    def labels(self, chosen: Array, size: int, shifts: Array) -> Array:
        """(sample, row, column) for the same patches, negative where there is none."""

    def places(self, size: int) -> int:
        """How many patches of that size it takes to cover the samples."""

    def classify(self, classifier: "PatchClassifier", workers: int) -> Array:
        """(class, sample) probabilities, just as a map would have them."""


@dataclass(frozen=True)
class Batch:
    """Labelled samples. They know no grid."""

    values: Array
    """(sample, feature). With an `encoding`, a sparse array."""
    labels: Array
    """Positions in a legend of `classes` classes. Some classes may be absent."""
    classes: int
    weights: Array
    """How many labelled cells each sample stands for."""
    coordinates: Array | None = None
    """(sample, 2), in metres."""
    groups: Array | None = None
    """Samples of one group, such as a polygon, are not independent."""
    series: tuple[tuple[int, int], ...] = ()
    """For each series among the features: its first feature, and its number of steps."""
    patches: Patches | None = None
    encoding: tuple[str, int] | None = None
    """Of geo-objects: its name, and the columns that each of their classes has."""

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, chosen: Array) -> "Batch":
        arrays = {
            name: getattr(self, name) for name in ("values", "labels", "weights", "coordinates", "groups")
        }
        taken = {name: array[chosen] for name, array in arrays.items() if array is not None}
        return replace(self, **taken, patches=self.patches and self.patches.take(chosen))


@dataclass(frozen=True)
class Job:
    """How one fit is run. All but the seed and the workers is for networks."""

    seed: int = 0
    workers: int = 1
    device: str = "auto"
    seconds: float | None = None
    checkpoint: Path | None = None
    watched: Batch | None = None
    """Held-out samples, for the learning curves only: nothing is chosen by them."""


class Classifier(Protocol):
    """A fitted method."""

    def probabilities(self, values: Array) -> Array:
        """(sample, feature) values to (class, sample) probabilities."""

    def decide(self, values: Array) -> Array:
        """The most probable class of each sample, which may be quicker to find."""

    def to_arrays(self) -> dict[str, Array]: ...

    @property
    def importance(self) -> Array:
        """Each feature's share of what was learnt."""


class Scan(NamedTuple):
    """How a classifier's windows are laid over a scene."""

    window: int
    step: int
    dense: bool
    """It classifies every cell of a window, not the window as a whole."""
    tapered: bool = True
    weighed: bool = False
    """It gives other values than probabilities, and a last plane of ones to weigh them by."""


@runtime_checkable
class PatchClassifier(Protocol):
    @property
    def scan(self) -> Scan: ...

    @property
    def classes(self) -> int: ...

    def probabilities(self, values: Array) -> Array:
        """(patch, feature, row, column) values to (class, patch), or if dense (class, patch, row, column)."""


class SearchRange(NamedTuple):
    """Values for tuning to try. They are whole if both ends are."""

    low: float
    high: float
    log: bool = False
    step: int = 1


class Method(Settings):
    """A way to fit a classifier. Its fields are its settings."""

    is_network: ClassVar[bool] = False
    """Networks are slow to fit, so each is fitted once, and validated on one hold-out."""

    def view(self) -> View:
        """What the method looks at."""
        return "pixel"

    def reach(self) -> int:
        """How far from a sample, in cells, its patches may go."""
        return 0

    @classmethod
    def setting_keys(cls, settings: Mapping[str, object]) -> list[str]:
        """The settings that it takes, which may depend on those given."""
        return list(cls.model_fields)

    def most_samples(self) -> int:
        """How many samples to draw from labels that offer more."""
        raise NotImplementedError

    def suited_to(self, batch: Batch) -> "Method":
        """The method to validate and fit on these samples: itself, unless it stands for a choice."""
        return self

    def search_space(self) -> Mapping[str, SearchRange]:
        return {}

    def fit(self, batch: Batch, job: Job) -> Classifier:
        raise NotImplementedError

    def restore(self, arrays: Mapping[str, Array], features: int, classes: int) -> Classifier:
        """Rebuild what `to_arrays` gave. Raise ValueError or KeyError if the arrays do not add up."""
        raise NotImplementedError

    def changed(self, **settings: object) -> Self:
        return self.model_validate(self.model_dump() | settings)

    def with_defaults(self, defaults: Mapping[str, object]) -> Self:
        """Take these settings, except where one was given."""
        return self.changed(
            **{name: value for name, value in defaults.items() if name not in self.model_fields_set}
        )
