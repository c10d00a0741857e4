"""Classifiers that fit on a batch and save to arrays."""
