"""Features of geo-objects."""
