"""Tiles of several maps on one working grid, from which translating networks learn."""

from dataclasses import dataclass

from landloom.core.arrays import Array

Pair = tuple[int, int]


@dataclass(frozen=True)
class Atlas:
    """Each tile is a square of one window's side, with half a window more all round."""

    classes: Array
    """(tile, map, row, column), negative where a map has no data or may not be learnt."""
    held: Array
    """(tile, row, column): the cells that are kept for validation."""
    positions: Array
    """(tile, 2, row, column) longitude and latitude."""
    counts: tuple[int, ...]
    """Of each map's classes."""
    ratios: tuple[float, ...]
    """Each map's cell, in working cells."""
