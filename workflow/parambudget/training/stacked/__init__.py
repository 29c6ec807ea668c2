"""The stacked engine: many runs of one network at once."""
