"""Executing the report's template with papermill."""

import os
import re
import sys
import tempfile
from collections.abc import Iterator, Set
from contextlib import contextmanager
from pathlib import Path

import nbformat
import papermill
from nbformat import NotebookNode
from traitlets.config import Config

from parambudget.errors import InputError
from parambudget.files import write_json
from parambudget.layout import StudyFolder

_KERNEL = "python3"
_NEEDS = "needs-"
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def execute_notebook(template: Path, folder: StudyFolder, topics: Set[str]) -> NotebookNode:
    """A cell tagged `needs-<topic>` is kept only if the study has that topic."""
    notebook = nbformat.read(template, as_version=4)
    notebook.cells = [cell for cell in notebook.cells if _needs(cell) <= topics]
    try:
        with _private_kernel():
            executed: NotebookNode = papermill.execute_notebook(
                notebook,
                None,
                parameters={"study_folder": "."},
                cwd=folder.path,
                kernel_name=_KERNEL,
                progress_bar=False,
                start_timeout=300,
                # The kernel listens on loopback, which a cluster's other users share.
                config=Config({"KernelManager": {"transport_encryption": "auto"}}),
            )
    except papermill.PapermillExecutionError as error:
        traceback = _COLOUR_CODE.sub("", "\n".join(error.traceback))
        raise InputError(
            f"this cell of {template} failed:\n\n{error.source}\n\n{traceback}\n\n"
            f"The tables are in {folder.table('runs').parent}."
        ) from error
    return executed


def _needs(cell: NotebookNode) -> set[str]:
    tags = cell.metadata.get("tags", [])
    return {tag.removeprefix(_NEEDS) for tag in tags if tag.startswith(_NEEDS)}


@contextmanager
def _private_kernel() -> Iterator[None]:
    """This very Python, whichever kernels are registered, with nothing written to the home."""
    before = dict(os.environ)
    with tempfile.TemporaryDirectory() as scratch:
        launch = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        write_json(
            Path(scratch, "kernels", _KERNEL, "kernel.json"),
            {
                "argv": launch,
                "display_name": "Python 3",
                "language": "python",
                "metadata": {"supported_encryption": ["curve"]},
            },
        )
        folders = ("JUPYTER_PATH", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
        os.environ.update(dict.fromkeys((*folders, "MPLCONFIGDIR"), scratch))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)
