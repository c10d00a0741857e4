"""The vocabulary every floor shares: grids, legends, errors, limits and the three interfaces."""
