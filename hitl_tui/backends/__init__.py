"""Each kind of place in which checkpoints are kept has a folder here."""
