"""Table 1 and the methods, as files to put into a paper."""

import re
from collections.abc import Sequence
from pathlib import Path

from tabulate import tabulate

from parambudget.report.inputs import ReportInputs
from parambudget.report.latex import latex_table, latex_text
from parambudget.report.markup import Table
from parambudget.report.sections.method import method_paragraphs
from parambudget.report.sections.table_one import results_caption, results_table
from parambudget.system.files import write_atomically


def write_manuscript(inputs: ReportInputs, folder: Path) -> None:
    table, caption = results_table(inputs), results_caption(inputs)
    formats = {"tex": (latex_table, latex_text), "md": (markdown_table, markdown_text)}
    for suffix, (as_table, as_text) in formats.items():
        write_atomically(folder / f"table1.{suffix}", as_table(table, caption))
        methods = "\n\n".join(map(as_text, method_paragraphs(inputs)))
        write_atomically(folder / f"methods.{suffix}", f"{methods}\n")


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
