"""From sources and labels to a validated model."""
