"""Confidence intervals."""

Z95 = 1.959963984540054
"""Standard errors in half a 95% interval."""
