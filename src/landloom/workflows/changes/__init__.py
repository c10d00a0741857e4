"""Comparing maps of several dates."""
