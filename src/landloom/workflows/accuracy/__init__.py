"""Sampling a map, and assessing it."""
