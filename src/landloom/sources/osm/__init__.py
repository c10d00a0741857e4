"""Geo-objects with tags.

`ontology.csv` is landloom's own, model-labelled grouping of OpenStreetMap's tags.
"""
