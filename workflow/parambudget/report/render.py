"""Writing the report: its notebook and page, the files for a paper, and the closing text."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

import nbformat
from tabulate import tabulate

from parambudget.planning.plan import Plan
from parambudget.report.inputs import ReportInputs
from parambudget.report.latex import latex_table, latex_text
from parambudget.report.markup import Table
from parambudget.report.notebook import execute_notebook, notebook_for, notebook_page
from parambudget.report.sections.findings import headline
from parambudget.report.sections.method import method_paragraphs
from parambudget.report.sections.table_one import results_caption, results_table
from parambudget.system.files import write_atomically


def render_report(plan: Plan) -> None:
    study, folder = plan.study, plan.folder
    inputs = ReportInputs.read(folder)
    notebook = execute_notebook(notebook_for(inputs), folder)
    write_atomically(folder.notebook, nbformat.writes(notebook))
    write_atomically(folder.page, notebook_page(notebook, study.name))
    write_manuscript(inputs, folder.manuscript)
    write_atomically(folder.closing_text, _closing_text(inputs))
    print(f"Wrote {folder.page}")


def _closing_text(inputs: ReportInputs) -> str:
    lines = []
    for part in inputs.by_condition():
        results = results_table(part)
        headers = [textwrap.fill(header, 12) for header in results.headers]
        rows = [
            [
                str(c).replace(" ", "\n") if h == "Settings" else c
                for h, c in zip(results.headers, row, strict=True)
            ]
            for row in results.rows
        ]
        text = tabulate(rows, headers, disable_numparse=True, colalign=results.alignments)
        lines += [*filter(None, [part.condition]), text, ""]
    findings = (textwrap.fill(f"- {s}", 100, subsequent_indent="  ") for s in headline(inputs))
    return "\n".join([*lines, *findings, ""])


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
