"""Writing the report: its notebook and page, and the files for a paper."""

from pathlib import Path

import nbformat

from parambudget.report.inputs import StudyInputs
from parambudget.report.latex import latex_table, latex_text
from parambudget.report.markup import markdown_table, markdown_text
from parambudget.report.methods_paragraph import SOURCES, Citation, methods_paragraph
from parambudget.report.notebook import execute_notebook, notebook_for, notebook_page
from parambudget.report.table_one import table_one, table_one_caption
from parambudget.system.files import write_atomically

REFERENCES = Path(__file__).with_name("references.bib")


def render_report(inputs: StudyInputs) -> None:
    study, folder = inputs.study, inputs.folder
    folder.figures.mkdir(exist_ok=True)  # an output, even of a study without any
    notebook = execute_notebook(notebook_for(inputs), folder)
    write_atomically(folder.notebook, nbformat.writes(notebook))
    write_atomically(folder.page, notebook_page(notebook, study.name))
    write_manuscript(inputs, folder.manuscript)
    print(f"Wrote {folder.page}")


def write_manuscript(inputs: StudyInputs, folder: Path) -> None:
    table, methods = table_one(inputs), methods_paragraph(inputs)
    caption = table_one_caption(inputs, table)
    files = {
        "table1.tex": latex_table(table.cells, caption, inputs.study.name),
        "table1.md": markdown_table(table.cells, caption),
        "methods.tex": "".join(map(_as_latex, methods)) + "\n",
        "methods.md": "".join(map(_as_markdown, methods)) + "\n",
        REFERENCES.name: REFERENCES.read_text("utf-8"),
    }
    for name, text in files.items():
        write_atomically(folder / name, text)


def _as_latex(part: str | Citation) -> str:
    return rf"~\cite{{parambudget:{part.key}}}" if isinstance(part, Citation) else latex_text(part)


def _as_markdown(part: str | Citation) -> str:
    return f" ({SOURCES[part.key]})" if isinstance(part, Citation) else markdown_text(part)
