"""Small rasters and labels with known answers."""

import geopandas
import numpy as np
import rasterio
from affine import Affine

CRS = "EPSG:32633"
TRANSFORM = Affine(10, 0, 500_000, 0, -10, 5_000_000)
EQUAL_AREA = {"crs": "EPSG:3035", "transform": Affine(100, 0, 4_300_000, 0, -100, 2_900_000)}
BANDS = ("blue", "green", "red", "nir")
NAMES = {10: "water", 20: "forest", 30: "crops"}
SPECTRA = {10: (400, 500, 300, 150), 20: (250, 550, 350, 3200), 30: (900, 1300, 1700, 2400)}
QUICK = {"method": "extratrees", "settings": {"trees": 12}, "validation": "none"}


def write(path, values, names=None, scales=None, offsets=None, crs=CRS, transform=TRANSFORM, **profile):
    values = np.asarray(values)
    values = values[None] if values.ndim == 2 else values
    path.parent.mkdir(parents=True, exist_ok=True)
    count, height, width = values.shape
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform, values.dtype, **profile
    ) as file:
        file.write(values)
        for attribute, given in (("descriptions", names), ("scales", scales), ("offsets", offsets)):
            if given:
                setattr(file, attribute, given)
    return path


def read(path, band=1, **options):
    with rasterio.open(path) as file:
        return file.read(band, **options)


def moved(rows=0, cols=0, scale=1):
    return TRANSFORM @ Affine.translation(cols, rows) @ Affine.scale(scale)


def truth(height=96, width=120):
    rows, cols = np.indices((height, width))
    return (10 + 10 * ((rows // 16 + 2 * (cols // 20)) % 3)).astype(np.uint8)


def imagery(classes, seed=0, noise=40):
    spectra = np.array([SPECTRA[code] for code in (10, 20, 30)])[classes // 10 - 1].transpose(2, 0, 1)
    return (spectra + np.random.default_rng(seed).normal(0, noise, spectra.shape)).clip(1).astype(np.uint16)


def points_at(rows, cols, transform=TRANSFORM, crs=CRS, **columns):
    x, y = transform @ (np.asarray(cols) + 0.5, np.asarray(rows) + 0.5)
    return geopandas.GeoDataFrame(columns, geometry=geopandas.points_from_xy(x, y), crs=crs)


def labelled_points(classes, count=150, seed=0):
    rows, cols = np.unravel_index(
        np.random.default_rng(seed).choice(classes.size, count, False), classes.shape
    )
    return points_at(
        rows, cols, code=classes[rows, cols].astype(int), name=[NAMES[c] for c in classes[rows, cols]]
    )


def box(top, left, bottom, right, transform=TRANSFORM):
    import shapely

    return shapely.box(*transform @ (left, bottom), *transform @ (right, top))


def frame(geometries, crs=CRS, **columns):
    return geopandas.GeoDataFrame(columns, geometry=list(geometries), crs=crs)


def values_at(path, points):
    with rasterio.open(path) as file:
        points = points.to_crs(file.crs)
        return np.array(
            [value[0] for value in file.sample(zip(points.geometry.x, points.geometry.y, strict=True))]
        )


def textured_chip(name, number, size=16):
    """(row, column, RGB). Only their layout tells stripes from speckle."""
    random = np.random.default_rng([number, len(name)])
    pattern = np.indices((size, size))[number % 2] // 2 % 2
    if name != "stripes":
        pattern = (
            random.permutation(pattern.ravel()).reshape(size, size) if name == "speckle" else 0 * pattern
        )
    return (60 + 110 * pattern[..., None] + [0, 15, 30] + random.normal(0, 6, (size, size, 3))).astype(
        np.uint8
    )


def write_chips(folder, numbers=range(24), suffix=".png", size=16, names=("plain", "speckle", "stripes")):
    from PIL import Image

    for name in names:
        (folder / name).mkdir(parents=True, exist_ok=True)
        for number in numbers:
            Image.fromarray(textured_chip(name, number, size)).save(folder / name / f"{number}{suffix}")
    return folder
