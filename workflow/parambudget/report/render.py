"""Writing the report: its notebook and page, the files for a paper, and the closing text."""

from dataclasses import replace
from pathlib import Path

import nbformat

from parambudget.planning.plan import Plan
from parambudget.report.inputs import ReportInputs
from parambudget.report.latex import latex_table, latex_text
from parambudget.report.markup import markdown_table, markdown_text, plain_bullet, plain_table
from parambudget.report.notebook import execute_notebook, notebook_for, notebook_page
from parambudget.report.sections.datasets import datasets_caption, datasets_table
from parambudget.report.sections.findings import headline
from parambudget.report.sections.method import method_paragraphs
from parambudget.report.sections.table_one import results_caption, results_table
from parambudget.system.files import write_atomically


def render_report(plan: Plan) -> None:
    study, folder = plan.study, plan.folder
    inputs = ReportInputs.read(folder)
    folder.figures.mkdir(exist_ok=True)  # an output, even of a study without any
    notebook = execute_notebook(notebook_for(inputs), folder)
    write_atomically(folder.notebook, nbformat.writes(notebook))
    write_atomically(folder.page, notebook_page(notebook, study.name))
    write_manuscript(inputs, folder.manuscript)
    write_atomically(folder.closing_text, _closing_text(inputs))
    print(f"Wrote {folder.page}")


def _closing_text(inputs: ReportInputs) -> str:
    lines, tabulate = [], datasets_table if inputs.datasets else results_table
    for part in inputs.by_condition():
        lines += [
            *filter(None, [part.condition]),
            plain_table(replace(tabulate(part), headings={})),
            "",
        ]
    findings = map(plain_bullet, headline(inputs))
    return "\n".join([*lines, *findings, ""])


def write_manuscript(inputs: ReportInputs, folder: Path) -> None:
    table = (datasets_table if inputs.datasets else results_table)(inputs)
    caption = (datasets_caption if inputs.datasets else results_caption)(inputs)
    formats = {"tex": (latex_table, latex_text), "md": (markdown_table, markdown_text)}
    for suffix, (as_table, as_text) in formats.items():
        write_atomically(folder / f"table1.{suffix}", as_table(table, caption))
        methods = "\n\n".join(map(as_text, method_paragraphs(inputs)))
        write_atomically(folder / f"methods.{suffix}", f"{methods}\n")
