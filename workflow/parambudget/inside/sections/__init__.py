"""The report's sections on the measures under `inside`."""

NOTHING_EXACT = "No finished run is piecewise linear"
