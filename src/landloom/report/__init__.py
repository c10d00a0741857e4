"""The HTML page and its pictures, from plain results."""
