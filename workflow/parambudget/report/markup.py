"""Tables and text as HTML, Markdown or plain text. Whatever is not `Markup` is escaped."""

import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from markupsafe import Markup, escape
from tabulate import tabulate

from parambudget.report.wording import MISSING
from parambudget.system.text import visible

_BLANK = "\N{NO-BREAK SPACE}"
_MOST_UNFOLDED = 30
_MOST_ROWS = 1000
BEST = "*"  # set in bold wherever there is bold


@dataclass(frozen=True)
class Score:
    """A cell of a table, with a mark for its verdict that stands outside the column of digits."""

    text: str
    mark: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.mark or _BLANK}"

    def __html__(self) -> Markup:
        mark = Markup('<span style="display:inline-block;width:1em">{}</span>')
        if self.mark == BEST:
            return element("b", self.text) + mark.format("")
        return element("span", self.text) + mark.format(self.mark)


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1  # the rest hold numbers
    headings: Mapping[int, str] = field(default_factory=dict)  # each above the row of that index
    ruled: frozenset[int] = frozenset()  # the rows with a line above them

    @property
    def alignments(self) -> list[str]:
        return ["left" if i < self.text_columns else "right" for i in range(len(self.headers))]

    def without_empty_columns(self, empty: Sequence[str] = ("", MISSING)) -> "Table":
        columns = range(len(self.headers))
        kept = [i for i in columns if any(row[i] not in empty for row in self.rows)]
        headers, *rows = ([line[i] for i in kept] for line in (self.headers, *self.rows))
        text_columns = sum(i < self.text_columns for i in kept)
        return Table(list(map(str, headers)), rows, text_columns, self.headings, self.ruled)

    def is_ruled(self, row: Sequence[object]) -> bool:
        return any(row is each for index in self.ruled for each in self.rows[index : index + 1])

    def lines(self) -> Iterator[str | Sequence[object]]:
        """The headings and the rows, in order."""
        for index, row in enumerate(self.rows):
            if index in self.headings:
                yield self.headings[index]
            yield row


def with_code(text: str) -> Markup:
    """Set as code what a message puts between backticks."""

    def marked(found: re.Match[str]) -> str:
        return f"<code>{found[1]}</code>" if found[1] else found[0]

    # A user's own text stands in quotation marks, and stays as it is.
    return Markup(re.sub(r"“[^”]*”|`([^`]+)`", marked, str(escape(text))))


def stacked(parts: Mapping[str, Table]) -> Table:
    """Tables with the same columns as one, each under its heading if that is not empty."""
    rows: list[Sequence[object]] = []
    headings, ruled = {}, set[int]()
    for heading, part in parts.items():
        if heading:
            headings[len(rows)] = heading
        ruled |= {len(rows) + index for index in part.ruled}
        rows += part.rows
    return Table(part.headers, rows, part.text_columns, headings, frozenset(ruled))


def element(tag: str, *content: object, kind: str = "") -> Markup:
    opening = Markup('{} class="{}"').format(tag, kind) if kind else tag
    return Markup("<{}>{}</{}>").format(opening, Markup().join(map(escape, content)), tag)


def for_jupyter(content: Markup) -> Markup:
    """The classes keep Jupyter from typesetting dollar signs in a name."""
    return element("div", Markup(visible(content)), kind="tex2jax_ignore mathjax_ignore")


def with_powers(text: str) -> Markup:
    """Raise the L of T^L. For our own sentences, never for a user's names."""
    return Markup(re.sub(r"\^(\w)", r"<sup>\1</sup>", str(escape(text))))


def bullets(sentences: Iterable[object]) -> Markup:
    return element("ul", *(element("li", sentence) for sentence in sentences))


def paragraphs(texts: Iterable[object]) -> Markup:
    return Markup().join(element("p", text) for text in texts)


def note(*content: object) -> Markup:
    return element("div", *content, kind="note")


def badge(verdict: str) -> Markup:
    return element("span", verdict, kind=f"verdict {verdict.replace(' ', '-')}")


def folded(title: object, *content: object) -> Markup:
    return element("details", element("summary", title), *content)


def table(source: Table, kind: str = "") -> Markup:
    def row(tag: str, cells: str | Sequence[object]) -> Markup:
        if isinstance(cells, str):
            heading = Markup('<tr class="heading"><td colspan="{}">{}</td></tr>')
            return heading.format(len(source.headers), cells)
        texts, numbers = cells[: source.text_columns], cells[source.text_columns :]
        return element(
            "tr",
            *(element(tag, cell) for cell in texts),
            *(element(tag, _remarked(c) if tag == "td" else c, kind="number") for c in numbers),
            kind="ruled" if source.is_ruled(cells) else "",
        )

    head = element("thead", row("th", source.headers))
    body = element("tbody", *(row("td", cells) for cells in source.lines()))
    return element("div", element("table", head, body, kind=kind), kind="scrolls")


def _remarked(cell: object) -> object:
    """Put a remark in brackets under its number, where it does not widen the table."""
    remarked = type(cell) is str and re.fullmatch(r"(.+?) (\(.+\))", cell)
    return escape(f"{remarked[1]} ") + note(remarked[2]) if remarked else cell


def definitions(pairs: Iterable[tuple[str, object]]) -> Markup:
    return element("dl", *(element("dt", name) + element("dd", value) for name, value in pairs))


def titled(title: str, source: Table) -> Markup:
    count = len(source.rows)
    if count <= _MOST_UNFOLDED:
        return element("h4", title) + table(source) if count else Markup()
    shown = replace(source, rows=source.rows[:_MOST_ROWS])
    extent = f"the first {_MOST_ROWS:,} of {count:,}" if count > _MOST_ROWS else f"{count:,}"
    return folded(f"{title} ({extent})", table(shown))


def markdown_text(text: str) -> str:
    # An underscore inside a word is plain already.
    return re.sub(r"[\\`*\[\]<>|&$~^@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))


def markdown_table(table: Table, caption: str) -> str:
    def cells(line: str | Sequence[object]) -> list[str]:
        if isinstance(line, str):
            return [f"**{markdown_text(line)}**", *[""] * (len(table.headers) - 1)]
        return list(map(spelled, line))

    def spelled(cell: object) -> str:
        if isinstance(cell, Score) and cell.mark == BEST:
            return f"**{markdown_text(cell.text)}**"
        return markdown_text(str(cell).removesuffix(f" {_BLANK}"))

    rows, headers = map(cells, table.lines()), cells(table.headers)
    body = tabulate(rows, headers, "pipe", disable_numparse=True, colalign=table.alignments)
    return f"**Table 1.** {markdown_text(caption)}\n\n{body}\n"


def plain_table(table: Table) -> str:
    """For a terminal."""

    def cells(line: str | Sequence[object]) -> Sequence[object]:
        if isinstance(line, str):
            return [line.replace(", ", "\n"), *[""] * (len(table.headers) - 1)]
        return [visible(str(cell)).replace(_BLANK, " ") for cell in line]

    headers = [textwrap.fill(header, 12, break_long_words=False) for header in table.headers]
    rows = map(cells, table.lines())
    return tabulate(
        rows, headers, disable_numparse=True, colalign=table.alignments, preserve_whitespace=True
    )


def plain_paragraph(text: str) -> str:
    return textwrap.fill(text, 100, break_on_hyphens=False)


def plain_bullet(sentence: str) -> str:
    return textwrap.fill(f"- {sentence}", 100, subsequent_indent="  ")
