"""Imagery that comes with metadata of its own: products as downloaded, and catalogues."""
