"""The report's first screen, with the question and its answer, and the findings that follow."""

from markupsafe import Markup

from parambudget.report.closing import answer_html
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import bullets, element
from parambudget.report.pieces import Piece
from parambudget.report.statements import stated, stated_paragraphs
from parambudget.report.table_one import table_one_html


def further_findings(inputs: StudyInputs) -> list[str]:
    added = [finding for addition in inputs.additions for finding in addition.findings]
    return stated_paragraphs("findings.txt", inputs, added=added)


def _subtitle(inputs: StudyInputs) -> Markup:
    text = stated("subtitle.txt", inputs, date=inputs.provenance.aggregated_at[:10])
    return element("p", text, kind="subtitle")


PIECES: list[Piece[StudyInputs]] = [
    Piece("question", lambda inputs: element("h1", stated("question.txt", inputs))),
    Piece("subtitle", _subtitle),
    Piece("findings", answer_html),
    Piece("table_one", table_one_html),
    Piece("further_findings", lambda inputs: bullets(further_findings(inputs))),
]
