"""From a model and sources to a map or a table."""
