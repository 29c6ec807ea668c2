"""The report's sections in order, and the `Report` that a notebook's cells call."""

from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import for_jupyter
from parambudget.report.section import Piece, ReportSection
from parambudget.report.sections import (
    bounds,
    comparisons,
    data,
    datasets,
    exchange,
    findings,
    fits,
    gap,
    interactions,
    layers,
    learning,
    method,
    norms,
    parameters,
    regions,
    scores,
    similarity,
    tuning,
    tutorial,
    verdicts,
)
from parambudget.system.layout import StudyFolder


def _of_one_dataset(*sections: ReportSection) -> ReportSection:
    return ReportSection(*sections, when=lambda inputs: not inputs.datasets)


# The page shows what stands before the first heading as its first screen.
SHOWN = ReportSection(
    findings.OPENING,
    findings.SECTION,
    exchange.SECTION,
    datasets.SECTION,
    _of_one_dataset(comparisons.SECTION, interactions.SECTION),
    verdicts.SECTION,
    # A study has these only if it asks for them.
    _of_one_dataset(
        *(layers.SECTION, similarity.SECTION, fits.SECTION),
        *(regions.SECTION, norms.SECTION, bounds.SECTION, gap.SECTION),
    ),
)
# Each of these opens with a heading of the second level, under which the page folds it away.
FOLDED = ReportSection(
    _of_one_dataset(
        *(data.SECTION, scores.SECTION, parameters.SECTION, tuning.SECTION),
        *(learning.SECTION, comparisons.DETAILS),
    ),
    tutorial.SECTION,
    method.SECTION,
)
PIECES = {c.name: c for c in ReportSection(SHOWN, FOLDED).cells() if isinstance(c, Piece)}


class CellOutput:
    def __init__(self, content: Markup) -> None:
        self._html = for_jupyter(content)

    def _repr_html_(self) -> str:
        return str(self._html)

    def __repr__(self) -> str:
        return self._html.striptags()


class Report:
    """A study's report, with a method for each piece, such as `report.findings()`."""

    def __init__(self, folder: str) -> None:
        self._inputs = ReportInputs.read(StudyFolder(Path(folder)))

    def __getattr__(self, name: str) -> Callable[[], CellOutput]:
        if name not in PIECES:
            raise AttributeError(f"The report has no piece {name!r}. It has {', '.join(PIECES)}.")
        return lambda: CellOutput(PIECES[name].content(self._inputs))

    def __dir__(self) -> list[str]:
        return list(PIECES)
