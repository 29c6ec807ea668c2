"""The report's sections in order, and the `Report` that a notebook's cells call."""

from collections.abc import Callable
from pathlib import Path

from markupsafe import Markup

from parambudget.report.inputs import ReportInputs
from parambudget.report.markup import element
from parambudget.report.section import Piece, ReportSection
from parambudget.report.sections import (
    bounds,
    comparisons,
    data,
    datasets,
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
    similarity,
    table_one,
    tuning,
    tutorial,
    verdicts,
)
from parambudget.system.layout import StudyFolder

CONTENTS = ReportSection(
    findings.SECTION,
    verdicts.SECTION,
    datasets.SECTION,
    ReportSection(
        data.SECTION,
        table_one.SECTION,
        parameters.SECTION,
        tuning.SECTION,
        learning.SECTION,
        comparisons.SECTION,
        interactions.SECTION,
        layers.SECTION,
        similarity.SECTION,
        fits.SECTION,
        regions.SECTION,
        norms.SECTION,
        bounds.SECTION,
        gap.SECTION,
        when=lambda inputs: not inputs.datasets,
    ),
    tutorial.SECTION,
    method.SECTION,
)
PIECES = {cell.name: cell for cell in CONTENTS.cells() if isinstance(cell, Piece)}


class CellOutput:
    def __init__(self, content: Markup) -> None:
        # The classes keep Jupyter from typesetting dollar signs in a name.
        self._html = element("div", content, kind="tex2jax_ignore mathjax_ignore")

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
