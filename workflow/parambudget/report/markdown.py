"""Text and tables as GitHub and pandoc read Markdown."""

import re
from collections.abc import Sequence

from tabulate import tabulate

from parambudget.report.markup import Table


def markdown_text(text: str) -> str:
    # An underscore inside a word is plain already.
    return re.sub(r"[\\`*\[\]<>|&$~^@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


def markdown_table(table: Table, caption: str) -> str:
    def cells(line: str | Sequence[object]) -> list[str]:
        if isinstance(line, str):
            return [f"**{markdown_text(line)}**", *[""] * (len(table.headers) - 1)]
        return [markdown_text(str(cell)) for cell in line]

    rows, headers = map(cells, table.lines()), cells(table.headers)
    body = tabulate(rows, headers, "pipe", disable_numparse=True, colalign=table.alignments)
    return f"**Table 1.** {markdown_text(caption)}\n\n{body}\n"
