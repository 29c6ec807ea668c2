"""The report as a notebook that papermill executes, and that notebook as one page."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import matplotlib
import mistune
import papermill
from latex2mathml.converter import convert
from markupsafe import Markup
from matplotlib.font_manager import findSystemFonts
from nbformat import NotebookNode, v4
from traitlets.config import Config

from parambudget.report.contents import document
from parambudget.report.inputs import StudyInputs
from parambudget.system.errors import InputError
from parambudget.system.files import write_json
from parambudget.system.layout import StudyFolder

_KERNEL = "python3"
_DETAIL = "detail"  # the tag of the cells that the page folds away
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")

_CALL = r"report\.\w+\(\)"
_BETWEEN_CELLS = re.compile(rf"^({_CALL})$|^(?=## )", re.MULTILINE)
_FIRST_CELL = """\
from pathlib import Path

from parambudget.composition import read_inputs
from parambudget.report.contents import Report
from parambudget.system.layout import StudyFolder

report = Report(read_inputs(StudyFolder(Path(study_folder))))"""

_TEMPLATE = Path(__file__).parent / "templates/page.html"


def notebook_for(inputs: StudyInputs) -> NotebookNode:
    """A notebook with the cells of the sections that apply to the study."""
    cells = [
        v4.new_code_cell('study_folder = "."', metadata={"tags": ["parameters"]}),
        v4.new_code_cell(_FIRST_CELL),
    ]
    for template, tags in (("report.md", []), ("details.md", [_DETAIL])):
        for part in _BETWEEN_CELLS.split(document(template, inputs)):
            if re.fullmatch(_CALL, text := (part or "").strip()):
                cells.append(v4.new_code_cell(text))
            elif text:
                cells.append(v4.new_markdown_cell(text, metadata={"tags": tags}))
    kernel = {"name": _KERNEL, "display_name": "Python 3", "language": "python"}
    notebook: NotebookNode = v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    return notebook


def execute_notebook(notebook: NotebookNode, folder: StudyFolder) -> NotebookNode:
    try:
        # Socket files, since two reports could pick the same free port, and a cluster's other users
        # could reach it. They lie in /tmp, because their paths may have only about 100 characters.
        with _private_kernel(), tempfile.TemporaryDirectory(dir="/tmp") as sockets:
            executed: NotebookNode = papermill.execute_notebook(
                notebook,
                None,
                parameters={"study_folder": "."},
                cwd=folder.path,
                kernel_name=_KERNEL,
                progress_bar=False,
                start_timeout=300,
                config=Config({"KernelManager": {"transport": "ipc", "ip": f"{sockets}/kernel"}}),
            )
    except papermill.PapermillExecutionError as error:
        traceback = _COLOUR_CODE.sub("", "\n".join(error.traceback))
        raise InputError(
            f"this cell of the report failed:\n\n{error.source}\n\n{traceback}\n\n"
            f"The tables are in {folder.table('runs').parent}."
        ) from error
    return executed


@contextmanager
def _private_kernel() -> Iterator[None]:
    """Make this very Python the kernel, whichever are registered, and write nothing to the home."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        write_json(
            Path(scratch, "kernels", _KERNEL, "kernel.json"),
            {"argv": launch, "display_name": "Python 3", "language": "python"},
        )
        _copy_font_list(scratch)
        folders = ("JUPYTER_PATH", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        os.environ.update(dict.fromkeys((*folders, "MPLCONFIGDIR"), scratch))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _copy_font_list(folder: str) -> None:
    """Spare matplotlib the seconds of reading every font, unless one is newer than its list."""
    with suppress(OSError):
        installed = max((Path(font).stat().st_ctime for font in findSystemFonts()), default=0)
        for listing in Path(matplotlib.get_cachedir()).glob("fontlist-*.json"):
            if listing.stat().st_mtime > installed:
                shutil.copy(listing, folder)


class _Renderer(mistune.HTMLRenderer):
    """Browsers draw MathML, so formulas need no script."""

    def inline_math(self, text: str) -> str:
        return convert(text)

    def block_math(self, text: str) -> str:
        return convert(text, display="block")


@dataclass
class _Chapter:
    title: str
    is_detail: bool
    pieces: list[Markup] = field(default_factory=list)


def notebook_page(notebook: NotebookNode, study_name: str) -> str:
    markdown = mistune.create_markdown(renderer=_Renderer(), plugins=["math", "table"])
    chapters = [opening := _Chapter("", False)]
    for cell in notebook.cells:
        text = cell.source if cell.cell_type == "markdown" else ""
        if text.startswith("## "):
            title, _, text = text.removeprefix("## ").partition("\n")
            chapters.append(_Chapter(title, _DETAIL in cell.metadata["tags"]))
        outputs = (each.get("data", {}).get("text/html", "") for each in cell.get("outputs", []))
        chapters[-1].pieces += map(Markup, filter(None, [markdown(text), *outputs]))
    template = jinja2.Environment(autoescape=True).from_string(_TEMPLATE.read_text("utf-8"))
    return template.render(study_name=study_name, opening=opening, chapters=chapters[1:])
