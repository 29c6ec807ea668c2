"""Prose from Jinja templates.

A `.txt` template gives plain text. It may be indented and wrapped freely: its own whitespace is
folded into single spaces, and a blank line ends a paragraph. What it inserts stays as it is, so
whoever puts the text into HTML, LaTeX or a CSV file escapes it there.

A `.md` template gives Markdown, in which whatever it inserts is escaped, unless that is `Markup`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import jinja2
from jinja2.ext import Extension
from jinja2.lexer import TOKEN_DATA, Token, TokenStream
from markupsafe import Markup

from parambudget.report import wording
from parambudget.report.markup import markdown_text

Item = TypeVar("Item")

# These stand for a template's own whitespace until it is rendered, which keeps that apart from the
# spaces in a user's name. Python counts both as whitespace, so the filter `trim` removes them.
_SPACE, _PARAGRAPH = "\x1f", "\x1e"
_FOLDER = Path(__file__).with_name("templates")


class _MarkedWhitespace(Extension):
    def filter_stream(self, stream: TokenStream) -> Iterator[Token]:
        for token in stream:
            if token.type == TOKEN_DATA:
                marked = re.sub(r"[ \n]", _SPACE, re.sub(r"\n *\n", _PARAGRAPH, token.value))
                token = token._replace(value=marked)
            yield token


def _trimmed(value: object) -> str:
    return str(value).strip(_SPACE + _PARAGRAPH)


def _escaped(value: object) -> str:
    return value if isinstance(value, Markup) else markdown_text(str(value))


def each(items: Iterable[Item], macro: Callable[[Item], str]) -> list[str]:
    """What a macro says of each item."""
    return [_trimmed(macro(item)) for item in items]


def grouped_by(items: Iterable[Item], *macros: Callable[[Item], str]) -> dict[str, list[Item]]:
    """Each text that the macros give, with the items that they give it for."""
    groups: dict[str, list[Item]] = {}
    for item in items:
        for macro in macros:
            if text := _trimmed(macro(item)):
                groups.setdefault(text, []).append(item)
    return groups


def one_paragraph(text: str) -> str:
    return text.replace(_PARAGRAPH, _SPACE)


class Templates:
    """The report's templates, and those in an add-on's folder.

    A name such as "answer.txt" stands for a whole file, and "phrases.txt:seeds" for one macro in
    it, which then takes the facts as its arguments.
    """

    def __init__(self, *folders: Path) -> None:
        loader = jinja2.FileSystemLoader([*folders, _FOLDER])
        self._plain = jinja2.Environment(
            loader=loader,
            undefined=jinja2.StrictUndefined,
            finalize=_trimmed,
            extensions=[_MarkedWhitespace],
        )
        self._markdown = jinja2.Environment(
            loader=loader, undefined=jinja2.StrictUndefined, finalize=_escaped
        )
        for environment in (self._plain, self._markdown):
            environment.filters |= wording.FILTERS
            environment.filters.update(
                each=each, grouped_by=grouped_by, one_paragraph=one_paragraph
            )
            environment.globals |= wording.FUNCTIONS

    def paragraphs(self, name: str, /, **facts: object) -> list[str]:
        file, _, macro = name.partition(":")
        template = self._plain.get_template(file)
        text = getattr(template.module, macro)(**facts) if macro else template.render(facts)
        folded = (" ".join(filter(None, own.split(_SPACE))) for own in text.split(_PARAGRAPH))
        return list(filter(None, folded))

    def text(self, name: str, /, **facts: object) -> str:
        """All of it as one paragraph."""
        return " ".join(self.paragraphs(name, **facts))

    def markdown(self, name: str, /, **facts: object) -> Markup:
        text = self._markdown.get_template(name).render(facts)
        return Markup(re.sub(r"\n{3,}", "\n\n", text).strip())


TEMPLATES = Templates()
