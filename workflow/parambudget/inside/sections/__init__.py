"""The report's sections on the measures under `inside`. Their prose is in ../templates/."""

from pathlib import Path

from parambudget.report.prose import Templates

TEMPLATES = Templates(Path(__file__).parents[1] / "templates")

NOTHING_EXACT = "No finished run is piecewise linear"
