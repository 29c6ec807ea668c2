"""The study that `parambudget run houses.csv --target price` writes: a few depths at one budget."""

import os
import re
import shlex
import unicodedata
from pathlib import Path

import yaml

from parambudget.data.examine import find_source
from parambudget.data.source import DataSource
from parambudget.learners.mlp import size_from_widths
from parambudget.study.model import Study
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study
from parambudget.system.errors import InputError
from parambudget.system.files import write_atomically
from parambudget.system.layout import MANUAL, RESULTS, STORE_NAME

_DEPTHS = (1, 2, 4)
_WIDTH_UP_TO = {2500: 24, 10_000: 32, 50_000: 64}  # of the deepest network, by the examples
_WIDTH_BEYOND = 128
_BUDGET_OF_UNREAD_DATA = 5000
_NEAR = 0.005
_STUDY = """\
# Change anything, and `parambudget run` this file. It trains only the runs that are new.
# The splits, early stopping and the search for a learning rate have their defaults.
{head}architectures:
{architectures}"""


def study_for(table: Path, target: str) -> Path:
    """Write the table's study into the working directory, unless it is there already."""
    if not (target.strip() and f"{table}{target}".isprintable()):
        raise InputError("--target: name a column, and write it and the file on one line.")
    name, data = _name(table), OwnData(path=str(table), target=target)
    path, results = Path(f"{name}.yaml"), RESULTS / name
    if os.path.lexists(path):
        if not _is_about(path, data):
            raise InputError(
                f"{path} is already here, and is no study of `{target}` in {table}. Nothing was "
                "written. Edit and run that file, or move it away."
            )
        print(f"Running the study in {path}, which is already here.")
        return path
    if any(results.glob("*")):
        raise InputError(
            f"{results} is already here, and a new study would overwrite it. Nothing was written. "
            "Move that folder away, or start in another."
        )
    try:
        budget = _budget(find_source(Study(name=name, dataset=data, architectures={"any": (1,)})))
    except InputError as error:
        if str(error).startswith(("dataset.path: ", "dataset.target: ")):
            raise InputError(str(error).partition(": ")[2]) from error
        # The remedy is usually a key of the study, which needs a file to stand in.
        write_atomically(path, _text(name, data, _BUDGET_OF_UNREAD_DATA))
        raise InputError(
            f"{error}\nThe study is in {path}, with a budget that is only a guess. "
            "Once the table or that file is mended, go on with: "
            f"parambudget run {shlex.quote(str(path))}"
        ) from error
    write_atomically(path, _text(name, data, budget))
    print(f"Wrote the study {path}. Its keys are explained in {MANUAL / 'config.md'}")
    return path


def _name(table: Path) -> str:
    """The file's name, as far as a study's may be the same."""
    stem = Path(table.absolute().name.removesuffix(".gz")).stem
    name = re.sub(r"[^\w .+-]+", "_", unicodedata.normalize("NFC", stem))[:50].strip("_ .+-")
    return f"{name}_study".lstrip("_") if name.casefold() in ("", STORE_NAME, "readme.md") else name


def _is_about(study: Path, data: OwnData) -> bool:
    try:
        found = read_study([study], {}).dataset
    except InputError as error:
        raise InputError(f"{study} is already here, so nothing was written. But {error}") from error
    if not isinstance(found, OwnData):
        return False
    return found.target == data.target and Path(found.path).resolve() == Path(data.path).resolve()


def _budget(data: DataSource) -> int:
    """A round count that leaves the deepest network wide enough, and that one layer can meet."""

    def count(*widths: int) -> int:
        return size_from_widths(widths, data.inputs, data.outputs, layer_norm=False).parameters

    width = next((w for most, w in _WIDTH_UP_TO.items() if data.examples <= most), _WIDTH_BEYOND)
    width = max(width, min(data.outputs, _WIDTH_BEYOND))
    rounded = int(float(f"{count(*[width] * _DEPTHS[-1]):.2g}"))
    nearest = count(round((rounded - count(0)) / (count(1) - count(0))))
    return rounded if abs(nearest / rounded - 1) <= _NEAR else nearest


def _text(name: str, data: OwnData, budget: int) -> str:
    head = {"name": name, "dataset": {"path": data.path, "target": data.target}}
    return _STUDY.format(
        head=yaml.safe_dump(head, sort_keys=False, allow_unicode=True),
        architectures="".join(f"  depth_{n}: {{depth: {n}, budget: {budget}}}\n" for n in _DEPTHS),
    )
