import numpy as np
import pytest
from affine import Affine
from helpers import EQUAL_AREA
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage
from skimage.measure import label

from landloom.core.grid import Grid
from landloom.core.lattice import cell_hectares
from landloom.mapping import sieve
from landloom.mapping.tiles import Engine, tiles


def sieved(classes, min_area, folder, erase=False, tile=512, grid=None):
    grid, found = grid or Grid(*EQUAL_AREA.values(), *classes.shape), np.full(classes.shape, -1)
    painted = ((window, classes[window.within(grid.window)]) for window in tiles(grid, size=tile))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sieve, "BLOCK", 16)
        for window, values in sieve.sieve(painted, grid, min_area, folder, Engine(2), erase):
            found[window.within(grid.window)] = values
    return found


def patch_sizes(classes, weights=None):
    patches = label(classes, background=-1, connectivity=1)
    return np.bincount(patches.ravel(), None if weights is None else weights.ravel())[patches]


def speckle(seed, blur=0.6):
    random = np.random.default_rng(seed)
    classes = ndimage.gaussian_filter(random.random((4, 50, 70)), (0, blur, blur)).argmax(axis=0)
    return np.where(ndimage.gaussian_filter(random.normal(size=(50, 70)), 1) > 0.15, -1, classes)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), least=st.integers(2, 300), blur=st.sampled_from([0, 1, 3]))
def test_no_small_patch_is_left_but_islands_and_large_ones_are_untouched(tmp_path_factory, seed, least, blur):
    folder, classes = tmp_path_factory.mktemp("sieve"), speckle(seed, blur)
    found = sieved(classes, f"{least}ha", folder)
    island_sizes = patch_sizes(np.minimum(classes, 0))
    assert (patch_sizes(found) >= np.minimum(least, island_sizes))[classes >= 0].all()
    assert (found == classes)[(patch_sizes(classes) >= least) | (classes < 0)].all()
    assert (found == sieved(classes, f"{least}ha", folder, tile=23)).all()


@pytest.mark.parametrize("least", [3, 20])
def test_erasing_removes_exactly_the_small_patches(tmp_path, least):
    classes = speckle(0)
    assert (
        sieved(classes, f"{least}px", tmp_path, erase=True)
        == np.where(patch_sizes(classes) < least, -1, classes)
    ).all()


def test_a_patch_goes_to_the_class_with_the_longest_border(tmp_path):
    classes = np.zeros((32, 32), int)
    classes[:, 17:], classes[15:17, 14:17] = 1, 2
    assert (sieved(classes, "7px", tmp_path)[15:17, 14:17] == 0).all()


def test_the_minimum_is_ground_area_where_cells_vary(tmp_path):
    classes, grid = speckle(1), Grid("EPSG:4326", Affine(0.5, 0, 0, 0, -1, 80), 50, 70)
    expected = np.where(patch_sizes(classes, cell_hectares(grid, grid.window)) < 2e6, -1, classes)
    assert (sieved(classes, "20000km2", tmp_path, erase=True, grid=grid) == expected).all()
