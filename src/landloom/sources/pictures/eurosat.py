"""EuroSAT (Helber et al. 2019): what its files leave unsaid, and where it is published."""

import re
from collections.abc import Sequence

CELL_M = 10.0
BANDS = {
    3: ("red", "green", "blue"),
    13: ("B01", "B02", "B03", "B04", "B05", "B06", "B07", "B08", "B09", "B10", "B11", "B12", "B8A"),
}
SCALES = {3: 0.275 / 255, 13: 1e-4}
"""To reflectance. The JPEGs are white at 0.275."""
_RECORD = "https://zenodo.org/records/7711810/files"
ARCHIVES = {
    "eurosat": (f"{_RECORD}/EuroSAT_RGB.zip", "f46e308c4d50d4bf32fedad2d3d62f3b"),
    "eurosat-13-bands": (f"{_RECORD}/EuroSAT_MS.zip", "091174add3c8e680a49244acf185b9f0"),
}
"""Each one's address and MD5."""
CREDIT = "EuroSAT: Helber, Bischke, Dengel and Borth (2019). Contains modified Copernicus Sentinel data."
_FILE_NAME = re.compile(
    r"(?:.*/)?(?:AnnualCrop|Forest|HerbaceousVegetation|Highway|Industrial|Pasture|PermanentCrop|Residential"
    r"|River|SeaLake)_\d+\.(jpg|tif)"
)


def recognise(names: Sequence[str], shape: tuple[int, ...]) -> bool:
    suffix = {3: "jpg", 13: "tif"}.get(shape[0]) if shape[1:] == (64, 64) else None
    return all((found := _FILE_NAME.fullmatch(name)) and found[1] == suffix for name in names)
