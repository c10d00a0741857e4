"""Data to try landloom on."""
