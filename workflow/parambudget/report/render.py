"""The report: the executed notebook, its page, and the text that ends a workflow run."""

import textwrap

import nbformat
from tabulate import tabulate

from parambudget.planning.plan import Plan
from parambudget.report.inputs import ReportInputs
from parambudget.report.manuscript import write_manuscript
from parambudget.report.notebook import execute_notebook, notebook_for, notebook_page
from parambudget.report.sections.findings import headline
from parambudget.report.sections.table_one import results_table
from parambudget.system.files import write_atomically


def render_report(plan: Plan) -> None:
    study, folder = plan.study, plan.folder
    inputs = ReportInputs.read(folder)
    notebook = execute_notebook(notebook_for(inputs), folder)
    write_atomically(folder.notebook, nbformat.writes(notebook))
    write_atomically(folder.page, notebook_page(notebook, study.name))
    write_manuscript(inputs, folder.manuscript)
    if not inputs.profile:
        folder.data.unlink(missing_ok=True)  # from when the study had other data
    write_atomically(folder.closing_text, _closing_text(inputs))
    print(f"Wrote {folder.page}")


def _closing_text(inputs: ReportInputs) -> str:
    lines = []
    for part in inputs.by_condition():
        results = results_table(part)
        headers = [textwrap.fill(header, 12) for header in results.headers]
        text = tabulate(results.rows, headers, disable_numparse=True, colalign=results.alignments)
        lines += [*filter(None, [part.condition]), text, ""]
    findings = (textwrap.fill(f"- {s}", 100, subsequent_indent="  ") for s in headline(inputs))
    return "\n".join([*lines, *findings, ""])
