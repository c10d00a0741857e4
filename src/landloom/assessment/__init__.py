"""Folds, confusion, areas, sampling and transitions."""
