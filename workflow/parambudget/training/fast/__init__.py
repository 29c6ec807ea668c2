"""The fast engine: one run on one CPU thread, with NumPy and a few compiled loops."""
