"""The report: the executed notebook, its page, and the text that ends a workflow run."""

import textwrap
from pathlib import Path

import nbformat
from tabulate import tabulate

from parambudget.files import write_atomically
from parambudget.planning.plan import Plan
from parambudget.report.findings import headline
from parambudget.report.inputs import ReportInputs
from parambudget.report.notebook import execute_notebook
from parambudget.report.page import notebook_page
from parambudget.report.study_tables import results_table


def render_report(plan: Plan, template: Path) -> None:
    study, folder = plan.study, plan.folder
    topics = {*study.claims, *(["pairs"] if len(study.architectures) > 1 else [])}
    if study.claims:
        topics.add("claims")
    notebook = execute_notebook(template, folder, topics)
    write_atomically(folder.notebook, nbformat.writes(notebook))
    write_atomically(folder.page, notebook_page(notebook, study.name))
    write_atomically(folder.closing_text, _closing_text(ReportInputs.read(folder)))
    print(f"Wrote {folder.page}")


def _closing_text(inputs: ReportInputs) -> str:
    results = results_table(inputs)
    headers = [textwrap.fill(header, 12) for header in results.headers]
    alignment = ["left" if i < results.text_columns else "right" for i in range(len(headers))]
    lines = tabulate(results.rows, headers, disable_numparse=True, colalign=alignment)
    findings = (textwrap.fill(f"- {s}", 100, subsequent_indent="  ") for s in headline(inputs))
    return "\n".join([lines, "", *findings, ""])
