"""The answer with its cautions: for the report's first screen, a notebook and a terminal."""

import textwrap
from collections.abc import Sequence
from dataclasses import replace

from markupsafe import Markup

from parambudget.records.cautions import Caution, for_a_terminal
from parambudget.report.cautions import all_cautions
from parambudget.report.inputs import StudyInputs
from parambudget.report.markup import (
    bullets,
    element,
    folded,
    for_jupyter,
    paragraphs,
    plain_paragraph,
    with_code,
)
from parambudget.report.paper_table import plain_with_key
from parambudget.report.prose import TEMPLATES
from parambudget.report.statements import stated, stated_paragraphs
from parambudget.report.table_one import table_one, table_one_html
from parambudget.report.wording import counted
from parambudget.store.answers import Answer, table_checksums
from parambudget.system.text import visible

# With the progress above and the report's path below, a command stays under 40 lines.
_MOST_LINES = 29
_MOST_LINES_OF_CAUTIONS = 11
_SHORTENED_CHARACTERS = 170  # two lines
_MOST_OPEN_CHARACTERS = 1000  # of cautions on the first screen


def write_answer(inputs: StudyInputs) -> None:
    html = (
        element("h3", stated("question.txt", inputs)) + answer_html(inputs) + table_one_html(inputs)
    )
    text, checksums = closing_text(inputs), table_checksums(inputs.folder)
    Answer(visible(text), str(for_jupyter(html)), checksums).write(inputs.folder.answer)


def answer_html(inputs: StudyInputs) -> Markup:
    answer, scope = stated("answer.txt", inputs), stated("scope.txt", inputs)
    lead = element("p", element("strong", answer), " ", scope)
    rest = paragraphs(
        [*_besides(inputs), *map(with_code, stated_paragraphs("actions.txt", inputs))]
    )
    box = element("div", lead, rest, kind="findings")
    if not (cautions := all_cautions(inputs)):
        return box
    listing = bullets(with_code(caution.text) for caution in cautions)
    if sum(len(caution.text) for caution in cautions) > _MOST_OPEN_CHARACTERS:
        listing = Markup().join(_folded(*alike) for alike in _by_kind(cautions))
    title = element("h4", counted(len(cautions), "caution"))
    return box + element("div", title, listing, kind="findings cautions")


def _folded(first: Caution, *others: Caution) -> Markup:
    """Cautions of one kind, of which only the start of the first shows."""
    if not others:
        return folded(with_code(first.text))
    title = element("b", f"{len(others) + 1}× ") + with_code(first.text)
    return folded(title, bullets(with_code(caution.text) for caution in others))


def _besides(inputs: StudyInputs) -> list[str]:
    added = (paragraph for addition in inputs.additions for paragraph in addition.answer)
    return [*stated_paragraphs("exchange.txt", inputs), *added]


def _by_kind(cautions: Sequence[Caution]) -> list[list[Caution]]:
    kinds: dict[str, list[Caution]] = {}
    for caution in cautions:
        kinds.setdefault(caution.kind, []).append(caution)
    return list(kinds.values())


def closing_text(inputs: StudyInputs) -> str:
    """The question, Table 1 if there is room for it, the answer and the cautions."""
    answer, scope = stated("answer.txt", inputs), stated("scope.txt", inputs)
    said = [f"{answer} {scope}", *_besides(inputs), *stated_paragraphs("actions.txt", inputs)]
    asked, answered = (
        plain_paragraph(stated("question.txt", inputs)),
        "\n".join(map(plain_paragraph, said)),
    )
    table, cautions = (
        plain_with_key(table_one(inputs)),
        short_cautions(all_cautions(inputs), "The report and tables/cautions.csv have"),
    )
    with_table = "\n\n".join(filter(None, [asked, table, answered, cautions]))
    if len(with_table.splitlines()) <= _MOST_LINES:
        return with_table
    lines, room = (
        f"{asked}\n\n{answered}".splitlines(),
        _MOST_LINES - len(cautions.splitlines()) - 1,
    )
    lines = lines if len(lines) <= room else [*lines[: room - 1], "... The report has the rest."]
    return "\n\n".join(filter(None, ["\n".join(lines), cautions]))


def short_cautions(cautions: Sequence[Caution], elsewhere: str) -> str:
    """All of them in full if they fit, and else the start of one of each kind.

    `elsewhere` begins the sentence that says where to find them all.
    """
    if len((whole := for_a_terminal(cautions)).splitlines()) <= _MOST_LINES_OF_CAUTIONS:
        return whole
    shown = [_shortened(*alike) for alike in _by_kind(cautions)]
    while len(for_a_terminal(shown).splitlines()) >= _MOST_LINES_OF_CAUTIONS:
        shown.pop()
    count = counted(len(cautions), "caution")
    return f"{for_a_terminal(shown)}\n{elsewhere} all {count} in full."


def _shortened(first: Caution, *others: Caution) -> Caution:
    start = textwrap.shorten(first.text, _SHORTENED_CHARACTERS, placeholder=" ...")
    text = TEMPLATES.text("cautions/lists.txt:shortened", text=start, others=len(others))
    return replace(first, text=text)
