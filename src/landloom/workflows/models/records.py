"""What a model remembers of its sources and features, so that training and prediction cannot differ."""

from itertools import accumulate
from typing import Annotated, Any

from pydantic import AfterValidator, Field
from rasterio.crs import CRS

from landloom.core import limits
from landloom.core.builtin import is_builtin
from landloom.core.interfaces import Band
from landloom.core.legend import LandClass, Legend
from landloom.core.names import tidy
from landloom.core.objects import ObjectClass
from landloom.core.settings import Settings
from landloom.features.profile import Profile, Spectrum
from landloom.sources.classes.maps import Map
from landloom.sources.time.seasons import Calendar
from landloom.workflows.inputs import Kind

Wkt = Annotated[str, AfterValidator(lambda text: CRS.from_wkt(text).to_wkt())]
"""Only WKT will do: GDAL fetches a CRS that is given as an address."""


class Masking(Settings):
    shadows: bool = False
    """Treat near-black cells as nodata. Dark water would go too, so this is never on by default."""
    shadow_level: float = Field(default=0.15, gt=0, lt=1)


class BandRecord(Settings):
    name: str
    role: str
    profile: Profile
    limit: float | None
    """Values larger than this, of either sign, are gaps."""


class FileRecord(Settings):
    """The training files, and what the user said about them."""

    paths: tuple[str, ...]
    dtype: str
    crs: Wkt | None
    stated_names: tuple[str, ...] = ()
    states_scaling: bool = False
    masked: bool = False
    bands: tuple[str, ...] = ()
    scale: tuple[float, ...] = ()
    offset: tuple[float, ...] = ()
    nodata: float | None = None
    ignored: tuple[str, ...] = ()
    """A map's codes for nodata."""
    dates: str | None = None
    season_start: str | None = None
    field: str | None = None
    reader: str = "image"

    @property
    def path(self) -> str | list[str]:
        return list(self.paths) if len(self.paths) > 1 else self.paths[0]

    def as_map(self, name: str, legend: Legend) -> Map:
        """A name such as `corine` must not decide the coding anew."""
        return Map(self.path, name, legend if is_builtin(name) else None, self.ignored, self.crs, self.field)


class ClassRecord(Settings):
    code: int = Field(gt=-(2**31), lt=2**31)
    name: str
    color: str = Field(pattern=r"^#[0-9a-f]{6}$")
    parent: str
    attributes: str = ""


class LegendRecord(Settings):
    classes: tuple[ClassRecord, ...] = Field(min_length=1, max_length=limits.CLASSES)
    own_codes: bool

    @staticmethod
    def fields_of(legend: Legend) -> dict[str, Any]:
        return {"classes": [vars(entry) for entry in legend], "own_codes": legend.own_codes}

    @property
    def legend(self) -> Legend:
        classes = (
            LandClass(c.code, tidy(c.name), c.color, tidy(c.parent), c.attributes) for c in self.classes
        )
        return Legend(tuple(classes), self.own_codes)


class ChipRecord(Settings):
    size: int = Field(ge=8, le=limits.WINDOW_PX)
    summarised: bool
    """The classifier takes a chip's statistics, not its cells."""


class InputRecord(Settings):
    kind: Kind
    name: str
    bands: tuple[BandRecord, ...] = Field(min_length=1)
    calendar: Calendar | None
    files: FileRecord
    features: dict[str, dict[str, Any]]
    classes: LegendRecord | None = None
    """Of a map or a model."""
    ontology: tuple[ObjectClass, ...] = Field(default=(), max_length=limits.ONTOLOGY_CLASSES)
    """Of geo-objects: the classes that occurred in training."""

    @property
    def is_image(self) -> bool:
        return self.kind in ("image", "chips")

    @property
    def steps(self) -> int:
        return len(self.calendar.days) if self.calendar else 1

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(
            [Band(band.name, band.role) for band in self.bands],
            [band.profile for band in self.bands],
            self.steps,
            self.classes is not None,
            self.ontology,
        )


class Recipe(Settings):
    inputs: tuple[InputRecord, ...] = Field(min_length=1)
    """Images come first; then series, geo-objects, maps and models."""
    masking: Masking
    cell_m: Annotated[float, Field(gt=0)] | None
    """None if the model was trained on a table, or on chips that state none."""
    local_positions: bool
    """`position` was a table's own x and y, which are on no map."""
    chip: ChipRecord | None = None
    sparse: bool = False
    """The classifier takes an encoding of geo-objects as it is."""

    @property
    def given_inputs(self) -> list[InputRecord]:
        """Those that the user supplies. Models are stored."""
        return [record for record in self.inputs if record.kind != "model"]

    @property
    def image_bands(self) -> list[BandRecord]:
        return [band for record in self.inputs if record.is_image for band in record.bands]

    def layers(self) -> list[tuple[InputRecord, slice]]:
        """Each input, with its part of all the inputs' layers."""
        ends = list(accumulate(len(record.bands) * record.steps for record in self.inputs))
        return list(zip(self.inputs, map(slice, [0, *ends], ends), strict=False))
