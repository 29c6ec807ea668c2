"""The report's sections on the claims of the two texts. Their prose is in ../templates/."""

from pathlib import Path

from parambudget.report.prose import Templates

TEMPLATES = Templates(Path(__file__).parents[1] / "templates")
