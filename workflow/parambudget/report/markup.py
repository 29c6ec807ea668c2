"""HTML pieces. Whatever is not already `Markup` is escaped."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup, escape


@dataclass(frozen=True)
class Table:
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: int = 1  # the rest hold numbers


def element(tag: str, *content: object, kind: str = "") -> Markup:
    opening = Markup('{} class="{}"').format(tag, kind) if kind else tag
    return Markup("<{}>{}</{}>").format(opening, Markup().join(map(escape, content)), tag)


def with_powers(text: str) -> Markup:
    """Raise the L of T^L. For our own sentences, never for a user's names."""
    return Markup(re.sub(r"\^(\w)", r"<sup>\1</sup>", str(escape(text))))


def bullets(sentences: Iterable[object]) -> Markup:
    return element("ul", *(element("li", sentence) for sentence in sentences))


def note(*content: object) -> Markup:
    return element("div", *content, kind="note")


def table(source: Table, kind: str = "") -> Markup:
    def row(tag: str, cells: Sequence[object]) -> Markup:
        kinds = ["" if index < source.text_columns else "number" for index in range(len(cells))]
        return element("tr", *(element(tag, c, kind=k) for c, k in zip(cells, kinds, strict=True)))

    head = element("thead", row("th", source.headers))
    body = element("tbody", *(row("td", cells) for cells in source.rows))
    return element("div", element("table", head, body, kind=kind), kind="scrolls")


def facts(pairs: Iterable[tuple[str, object]]) -> Markup:
    return element("dl", *(element("dt", name) + element("dd", value) for name, value in pairs))
