"""All reading: imagery, labels, class maps and tables."""
