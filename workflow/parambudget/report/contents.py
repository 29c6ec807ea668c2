"""What a study's report holds: its text, its figures, and the `Report` that its cells call."""

from collections.abc import Callable

from markupsafe import Markup

from parambudget.report.figures import figures_of
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import for_jupyter
from parambudget.report.pieces import bound
from parambudget.report.prose import TEMPLATES
from parambudget.report.sections import (
    comparisons,
    data,
    datasets,
    exchange,
    findings,
    interactions,
    learning,
    method,
    parameters,
    scores,
    trends,
    tuning,
)
from parambudget.report.statements import facts_of

OF_THE_STUDY = [
    piece
    for section in (findings, exchange, datasets, scores, method, trends)
    for piece in section.PIECES
]
OF_A_LONE_DATASET = [
    piece
    for section in (comparisons, interactions, data, parameters, tuning, learning)
    for piece in section.PIECES
]


def document(template: str, inputs: StudyInputs) -> str:
    """The Markdown of report.md or details.md, with a line `report.<name>()` for each piece."""
    figures, additions = figures_of(inputs), inputs.additions
    return str(
        TEMPLATES.markdown(template, **facts_of(inputs), figures=figures, additions=additions)
    )


class CellOutput:
    def __init__(self, content: Markup) -> None:
        self._html = for_jupyter(content)

    def _repr_html_(self) -> str:
        return str(self._html)

    def __repr__(self) -> str:
        return self._html.striptags()


class Report:
    """A study's report, with a method for each piece, such as `report.findings()`."""

    def __init__(self, inputs: StudyInputs) -> None:
        self._pieces = bound(OF_THE_STUDY, inputs)
        if inputs.lone_dataset:
            self._pieces |= bound(OF_A_LONE_DATASET, inputs.lone_dataset)
        for addition in inputs.additions:
            self._pieces |= addition.pieces

    def __getattr__(self, name: str) -> Callable[[], CellOutput]:
        if name not in self._pieces:
            known = ", ".join(self._pieces)
            raise AttributeError(f"The report has no piece {name!r}. It has {known}.")
        return lambda: CellOutput(self._pieces[name]())

    def __dir__(self) -> list[str]:
        return list(self._pieces)
