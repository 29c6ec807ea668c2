"""Text and tables that every LaTeX engine compiles, with booktabs as the only package."""

import re
import unicodedata
from collections.abc import Sequence
from string import ascii_letters
from textwrap import wrap

from parambudget.report.markup import BEST, Score, Table

_GREEK = {
    letter: rf"\ensuremath{{\{name.title() if letter.isupper() else name}}}"
    for letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
    for name in [unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")]
}
_SYMBOLS = {
    **{"±": "pm", "×": "times", "√": "surd", "≥": "geq", "≤": "leq", "→": "rightarrow"},
    **{"†": "dagger", "‡": "ddagger", "≈": "approx", "≠": "neq", "÷": "div", "∞": "infty"},
}
_SIGNS = {
    **{"€": "euro", "£": "sterling", "¥": "yen", "¢": "cent", "°": "degree", "‰": "perthousand"},
    **{"§": "section", "©": "copyright", "®": "registered", "·": "periodcentered"},
}
_LETTERS = {
    "ß": "ss",
    "æ": "ae",
    "Æ": "AE",
    "œ": "oe",
    "Œ": "OE",
    "ø": "o",
    "Ø": "O",
    "ł": "l",
    "Ł": "L",
}
_SPELLINGS = {
    **{character: f"\\{character}" for character in "#$%&_{}"},
    **{character: rf"\ensuremath{{\{name}}}" for character, name in _SYMBOLS.items()},
    **{character: rf"{{\{name}}}" for character, name in _LETTERS.items()},
    **_GREEK,
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",  # the one font that has it in every encoding
    "`": r"\`{}",
    "−": r"\ensuremath{-}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "’": "{'}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    **{mark: rf"\textsuperscript{{{n}}}" for n, mark in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{mark: rf"\textsubscript{{{n}}}" for n, mark in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{mark: rf"\text{name}{{}}" for mark, name in _SIGNS.items()},
    "⁻": r"\textsuperscript{\ensuremath{-}}",
    "\N{LEFT SINGLE QUOTATION MARK}": r"\textquoteleft{}",
    "\N{NO-BREAK SPACE}": "~",
}
_ACCENTS = {
    "\N{COMBINING GRAVE ACCENT}": "`",
    "\N{COMBINING ACUTE ACCENT}": "'",
    "\N{COMBINING CIRCUMFLEX ACCENT}": "^",
    "\N{COMBINING TILDE}": "~",
    "\N{COMBINING MACRON}": "=",
    "\N{COMBINING BREVE}": "u",
    "\N{COMBINING DOT ABOVE}": ".",
    "\N{COMBINING DIAERESIS}": '"',
    "\N{COMBINING RING ABOVE}": "r",
    "\N{COMBINING DOUBLE ACUTE ACCENT}": "H",
    "\N{COMBINING CARON}": "v",
    "\N{COMBINING CEDILLA}": "c",
}
_ADVICE = "% Needs booktabs. With graphicx too, a table that is too wide shrinks to fit.\n"
# Each study has a label of its own. The document's first table also takes the one that all share.
_LABELS = r"""\label{{tab:architectures:{name}}}%
\ifdefined\parambudgetlabelled\else\gdef\parambudgetlabelled{{}}\label{{tab:architectures}}\fi"""
_PAGE_LINES = 32
_COLUMN_CHARACTERS = 60  # A wider table spans both columns of a page, where it can be read.
_TABLE = r"""\begin{{{kind}}}[tbp]
\centering
{caption}
\smallskip
\footnotesize
\setlength{{\tabcolsep}}{{2.5pt}}
\sbox0{{\begin{{tabular}}{{@{{}}{columns}@{{}}}}
\toprule
{header} \\
\midrule
{body}
\bottomrule
\end{{tabular}}}}%
\ifdefined\resizebox\ifdim\wd0>\linewidth
  \sbox0{{\resizebox{{\linewidth}}{{!}}{{\usebox0}}}}%
\fi\fi
\usebox0
\end{{{kind}}}
"""


def latex_text(text: str) -> str:
    """A character that LaTeX's default fonts lack becomes its code, such as [U+6DF1]."""
    spelled = "".join(map(_spelled, unicodedata.normalize("NFC", text)))
    # Fonts would join these pairs into dashes and quotation marks.
    return re.sub(r"([-',])(?=\1)", r"\1{}", spelled)


def latex_table(table: Table, caption: str, name: str) -> str:
    """`name` is that of the study, for the label."""
    alignments = [alignment[0] for alignment in table.alignments]

    def line(cells: str | Sequence[object]) -> str:
        if isinstance(cells, str):
            heading = rf"\textit{{{latex_text(cells)}}}"
            return rf"\addlinespace\multicolumn{{{len(alignments)}}}{{l}}{{{heading}}} \\"
        row = _as_a_line(" & ".join(map(_cell, cells)))
        rule = "\\midrule\n" if table.is_ruled(cells) else ""
        return rf"{rule}{row} \\"

    def wrapped(header: str) -> list[str]:
        return wrap(header, 9 if table.headers[4:] else 14, break_long_words=False)

    def header(text: str, alignment: str) -> str:
        lines = r"\\".join(_as_a_line(latex_text(each)) for each in wrapped(text))
        return rf"\shortstack[{alignment}]{{{lines}}}"

    columns = zip(table.headers, *table.rows, strict=True)
    width = sum(1 + max(map(len, [*wrapped(top), *map(_tight, cells)])) for top, *cells in columns)
    first = rf"\caption{{{latex_text(caption)}}}" + _LABELS.format(name=_label(name))
    return _ADVICE + "".join(
        _TABLE.format(
            kind="table" if width <= _COLUMN_CHARACTERS else "table*",
            caption=r"\addtocounter{table}{-1}\caption{Continued.}" if number else first,
            columns="".join(alignments),
            header=" & ".join(map(header, table.headers, alignments)),
            body="\n".join(map(line, page)),
        )
        for number, page in enumerate(_pages(table))
    )


def _as_a_line(latex: str) -> str:
    """The command that ends the line before would take a leading bracket or star for its own."""
    return "{}" + latex if latex.lstrip().startswith(("[", "*", "(")) else latex


def _label(name: str) -> str:
    """What is not safe in a label becomes its code, so that two names never give the same."""
    return re.sub(r"[^A-Za-z0-9_.+-]", lambda found: f":{ord(found[0]):x}:", name)


def _tight(cell: object) -> str:
    """A cell's text, without spaces around a sign between two numbers."""
    return re.sub(
        r"(?<=\d) ([±×]) (?=\d)", r"\1", cell.text if isinstance(cell, Score) else str(cell)
    )


def _cell(cell: object) -> str:
    if not isinstance(cell, Score):
        return latex_text(_tight(cell))
    text, mark = latex_text(_tight(cell)), latex_text(cell.mark)
    if cell.mark == BEST:
        text, mark = rf"{{\fontseries{{b}}\selectfont {text}}}", ""  # bold, but no wider
    return rf"{text}\makebox[0.6em][l]{{\textsuperscript{{{mark}}}}}"


def _pages(table: Table) -> list[list[str | Sequence[object]]]:
    """LaTeX lets a float that is too tall run off the page. Each part repeats its heading."""
    pages: list[list[str | Sequence[object]]] = [[]]
    heading: list[str] = []
    for index, row in enumerate(table.rows):
        if len(pages[-1]) >= _PAGE_LINES and row[0]:  # A row without a title goes with the last.
            pages.append([])
        if index in table.headings:
            heading = [table.headings[index]]
        pages[-1] += [*heading, row] if index in table.headings or not pages[-1] else [row]
    return pages


def _spelled(character: str) -> str:
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    if character.isascii() and character.isprintable():
        return character
    parts = unicodedata.normalize("NFD", character)
    if parts[0] in ascii_letters and parts[1:] in _ACCENTS:
        return rf"\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    # Such as the micro sign for μ, ℃, ½ or a full-width letter.
    plain = unicodedata.normalize("NFKC", character).replace("\N{FRACTION SLASH}", "/")
    if plain != character:
        return "".join(map(_spelled, plain))
    return f"[U+{ord(character):04X}]"
