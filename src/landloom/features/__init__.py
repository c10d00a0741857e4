"""Named values from what a source read. No reading, no learning."""
