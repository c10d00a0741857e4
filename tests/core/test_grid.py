import numpy as np
import pytest
from affine import Affine
from pyproj import Geod, Transformer

from landloom.core import lottery
from landloom.core.grid import Grid, Window
from landloom.core.lattice import cell_hectares

GRIDS = {
    "degrees": Grid("EPSG:4326", Affine(0.01, 0, 10, 0, -0.01, 62), 300, 200),
    "coarse degrees": Grid("EPSG:4326", Affine(0.5, 0, 10, 0, -0.5, 70), 100, 20),
    "web mercator": Grid("EPSG:3857", Affine(30, 0, 1e6, 0, -30, 8e6), 700, 500),
    "utm edge": Grid("EPSG:32633", Affine(10, 0, 170_000, 0, -10, 1e6), 300, 300),
    "feet": Grid("EPSG:2264", Affine(100, 0, 2e6, 0, -100, 7e5), 200, 200),
    "rotated": Grid(
        "EPSG:32633", Affine.translation(5e5, 5e6) @ Affine.rotation(30) @ Affine.scale(20, -20), 90, 70
    ),
    "polar": Grid("EPSG:3413", Affine(1000, 0, -50_500, 0, -1000, 50_500), 100, 100),
}


@pytest.mark.parametrize("grid", GRIDS.values(), ids=GRIDS)
def test_cell_areas_add_up_to_the_geodesic_area(grid):
    steps, ones = np.linspace(0, 1, 2000), np.ones(2000)
    cols = np.concatenate([steps, ones, 1 - steps, 0 * ones]) * grid.width
    rows = np.concatenate([0 * ones, steps, ones, 1 - steps]) * grid.height
    outline = Transformer.from_crs(grid.crs, 4326, always_xy=True).transform(*grid.transform @ (cols, rows))
    expected = abs(Geod(ellps="WGS84").polygon_area_perimeter(*outline)[0]) / 1e4
    assert cell_hectares(grid, grid.window).sum() == pytest.approx(expected, rel=3e-5)


def test_a_cell_has_the_same_area_in_every_window():
    grid, part = GRIDS["web mercator"], Window(133, 71, 40, 9)
    assert (cell_hectares(grid, part) == cell_hectares(grid, grid.window)[part.within(grid.window)]).all()


def test_resolution_is_in_metres_in_any_crs():
    assert GRIDS["feet"].at_resolution(60).cell_m == pytest.approx(60, rel=1e-3)
    assert GRIDS["degrees"].at_resolution(2000).cell_sides_m == pytest.approx((2000, 2000), rel=2e-3)


def test_lottery_is_uniform_and_owes_nothing_to_neighbours_or_other_seeds():
    rows, cols = np.indices((300, 300))
    drawn = lottery.draw(rows, cols, 0)
    assert np.histogram(drawn, 10, (0, 1))[0] == pytest.approx(9000, rel=0.04)
    for other in (np.roll(drawn, 1, 0), np.roll(drawn, 1, 1), lottery.draw(rows, cols, 1)):
        assert abs(np.corrcoef(drawn.ravel(), other.ravel())[0, 1]) < 0.015
