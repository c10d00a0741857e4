"""Work by tiles, and the files that it writes."""
