"""What a model is: its recipe, its one path from sources to features, and its file."""
