"""Sizes past which landloom refuses at once, instead of running out of memory or time."""

from landloom.core.errors import InputError

CLASSES = 1_000
MAP_CLASSES = 65_000
BANDS = 2_048
STEPS = 1_000
FEATURES = 20_000
GRID_CELLS = 200_000_000_000
WINDOW_PX = 1_025
TILE_PX = 4_096
MODEL_BYTES = 4_000_000_000
MANIFEST_BYTES = 100_000_000
TABLE_BYTES = 2_000_000_000
CHIPS = 10_000_000
CHIP_BYTES = 200_000_000
NESTED_MODELS = 4
SAMPLE_POINTS = 1_000_000
ZIPPED_VECTOR_BYTES = 4_000_000_000
MAPS = 20
ONTOLOGY_CLASSES = 20_000
ONTOLOGY_DEPTH = 32
ONTOLOGY_BYTES = 200_000_000
CATALOGUE_ITEMS = 5_000
METADATA_BYTES = 200_000_000
RASTER_CACHE_BYTES = 192 * 2**20


def check(what: str, size: float, limit: int, remedy: str) -> None:
    if size > limit:
        raise InputError(f"{what}: {size:,.0f} is past the limit of {limit:,}. {remedy}")
