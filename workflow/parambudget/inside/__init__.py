"""Measures of what happens inside a network. None changes a run."""
