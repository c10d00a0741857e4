"""One date's bands: their files, names, scaling and masks."""
