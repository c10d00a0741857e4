"""A small synthetic landscape: a river valley with fields, woods and a town, as Sentinel-2 might see it."""

from pathlib import Path

import numpy as np
import rasterio
from affine import Affine
from scipy import ndimage
from scipy.spatial import KDTree

from landloom.core.arrays import Array
from landloom.core.grid import Grid, parse_crs
from landloom.core.legend import LandClass, Legend

BANDS = ("B02", "B03", "B04", "B08", "B11", "B12")
_COVERS = {
    LandClass(1, "Water", "#3a7fc1"): [(450, 520, 380, 260, 130, 100)],
    LandClass(2, "Forest", "#1f7a3d"): [(240, 420, 270, 3100, 1400, 620), (210, 340, 240, 2100, 1000, 480)],
    LandClass(3, "Grassland", "#a8d46f"): [
        (400, 720, 520, 3600, 2100, 1100),
        (480, 780, 720, 3000, 2400, 1350),
    ],
    LandClass(4, "Cropland", "#ecc95a"): [
        (850, 1150, 1400, 2300, 3000, 2400),
        (380, 700, 470, 3900, 1900, 980),
        (650, 1000, 1150, 3100, 2600, 1700),
    ],
    LandClass(5, "Built-up", "#d1402f"): [(1050, 1150, 1300, 2100, 2300, 2000)],
    LandClass(6, "Wetland", "#4fb3a5"): [(350, 560, 460, 2200, 1200, 650)],
}
"""Each class has one or more typical spectra, as reflectance times 10,000."""
LEGEND = Legend(tuple(_COVERS))
WATER, FOREST, GRASS, CROPS, BUILT, WETLAND = range(6)


def invent(size: int, seed: int) -> tuple[Grid, Array, Array]:
    """The grid, the true classes and the (band, row, column) image."""
    random = np.random.default_rng(seed)
    rows, cols = np.indices((size, size)) / size

    def noise(scale: float) -> Array:
        field = ndimage.gaussian_filter(random.normal(size=(size, size)), scale, mode="wrap")
        return field / field.std()

    from_river = np.abs(
        cols - 0.45 - 0.13 * np.sin(7 * rows) - 0.04 * np.sin(19 * rows) - 0.01 * noise(size / 30)
    )
    height = 2.2 * from_river + 0.2 * noise(size / 14) + 0.03 * noise(size / 100)
    # Distance by the largest difference along two turned axes gives parcels straight edges.
    turned = np.stack([0.94 * rows + 0.34 * cols, 0.94 * cols - 0.34 * rows], axis=-1)
    seeds = turned[tuple(random.integers(size, size=(2, size**2 // 500)))]
    parcel = KDTree(seeds).query(turned, p=np.inf)[1]
    parcel_height = ndimage.mean(height, parcel, np.arange(len(seeds))) + random.normal(0, 0.12, len(seeds))
    truth = np.select([parcel_height < 0.38, parcel_height < 0.68], [CROPS, GRASS], FOREST)[parcel]
    truth[height > 0.8] = FOREST
    town = np.hypot(rows - 0.62, cols - 0.5) + 0.018 * noise(size / 60) < 0.09
    roads = (np.abs(turned[..., 0] - 0.755) < 1 / size) | (
        np.abs(turned[..., 1] - 0.32 - 0.03 * np.sin(5 * rows)) < 0.8 / size
    )
    truth[(from_river < 0.035 + 0.03 * noise(size / 25)) & ~town] = WETLAND
    truth[town | roads] = BUILT
    lake = np.hypot(rows - 0.22, (cols - 0.56) * 1.3) + 0.012 * noise(size / 40) < 0.075
    truth[(from_river < 0.009) | lake] = WATER

    image, variety, vigour = (
        np.zeros((len(BANDS), size, size)),
        random.integers(6, size=len(seeds)),
        random.normal(1, 0.08, len(seeds)),
    )
    for cover, spectra in enumerate(_COVERS.values()):
        image[:, truth == cover] = np.array(spectra)[variety[parcel[truth == cover]] % len(spectra)].T
    roughness = np.array([0.02, 0.13, 0.04, 0.025, 0.28, 0.12])[truth]
    image *= (
        np.where(np.isin(truth, (GRASS, CROPS)), vigour[parcel], 1)
        * (1 + roughness * noise(0.8))
        * (1 + 0.04 * noise(size / 10))
    )
    image = ndimage.gaussian_filter(image, (0, 0.6, 0.6)) + random.normal(0, 25, image.shape)
    grid = Grid(parse_crs("EPSG:32633"), Affine(10, 0, 500_000, 0, -10, 5_200_000), size, size)
    return grid, truth, np.clip(image, 1, None).astype(np.uint16)


def write_image(path: Path, grid: Grid, image: Array) -> None:
    placement = {"crs": grid.crs, "transform": grid.transform, "height": grid.height, "width": grid.width}
    with rasterio.open(
        path, "w", "GTiff", count=len(image), dtype=image.dtype, compress="deflate", **placement
    ) as file:
        file.write(image)
        file.descriptions, file.scales = BANDS, [1e-4] * len(BANDS)
        file.update_tags(TIFFTAG_IMAGEDESCRIPTION="A synthetic landscape made by landloom demo")
