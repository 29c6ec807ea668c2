"""Table 1 and the methods, as files to put into a paper."""

from pathlib import Path

from parambudget.files import write_atomically
from parambudget.report.inputs import ReportInputs
from parambudget.report.latex import latex_table, latex_text
from parambudget.report.markdown import markdown_table, markdown_text
from parambudget.report.method import method_paragraphs
from parambudget.report.study_tables import results_caption, results_table


def write_manuscript(inputs: ReportInputs, folder: Path) -> None:
    table, caption = results_table(inputs), results_caption(inputs)
    formats = {"tex": (latex_table, latex_text), "md": (markdown_table, markdown_text)}
    for suffix, (as_table, as_text) in formats.items():
        write_atomically(folder / f"table1.{suffix}", as_table(table, caption))
        methods = "\n\n".join(map(as_text, method_paragraphs(inputs)))
        write_atomically(folder / f"methods.{suffix}", f"{methods}\n")
