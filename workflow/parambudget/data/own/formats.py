"""Which format a dataset has, and which settings apply to it. Planning reads this."""

from itertools import chain
from pathlib import Path
from typing import Literal

from parambudget.data import idx
from parambudget.data.source import MAX_BYTES_TO_MODEL, MAX_TEXT_BYTES, MAX_WINDOWS
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError
from parambudget.system.files import visible_files
from parambudget.system.layout import RESULTS

Format = Literal[
    "text table",
    "JSON Lines",
    "workbook",
    "Parquet",
    "Stata",
    "NPZ",
    "image folder",
    "IDX folder",
    "text",
]

_SPLIT = {"test", "test_share", "split_seed", "independent_rows"}
_GRID = {"shape", "axes"}
_COLUMNS = {"target", "task", "group", "time", "time_format", "ignore", "categorical", "numeric"}
_CELLS = {"missing", "not_missing", "decimal", "scaling"}
_TABLE = _SPLIT | _GRID | _COLUMNS | _CELLS | {"folds"}
_SETTINGS: dict[Format, set[str]] = {
    "text table": _TABLE | {"delimiter", "encoding", "header"},
    "workbook": _TABLE | {"sheet", "header"},
    "Parquet": _TABLE,
    "JSON Lines": _TABLE,
    "Stata": _TABLE,
    "NPZ": _SPLIT | _GRID | {"target", "task", "scaling", "numeric", "not_missing"},
    "image folder": _SPLIT | {"image_size"},
    "IDX folder": {"split_seed"},
    "text": _SPLIT | {"task", "context"},
}
_TABLES = {"text table", "JSON Lines", "workbook", "Parquet", "Stata"}
_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    ".dta": "Stata",
}
_OTHER_SUFFIXES = {".zip", ".json", ".npy", ".pkl", ".pt", ".h5"}


def paths(settings: OwnData) -> list[Path]:
    """The data and, if there is one, its test file."""
    return [Path(path).expanduser() for path in (settings.path, settings.test) if path]


def files_in(path: Path) -> list[Path]:
    """A file alone, or a folder's files in the order of their paths."""
    return sorted(map(Path, visible_files(path))) if path.is_dir() else [path]


def require_few_bytes(count: int, text: OwnData) -> None:
    if count > (most := min(MAX_BYTES_TO_MODEL, MAX_WINDOWS * text.context)):
        remedy = ", or a longer `context`" if most < MAX_BYTES_TO_MODEL else ""
        raise InputError(
            f"dataset.path: {text.path} has more than {most:,} bytes, which is the limit for a "
            f"language model. Use a part of it{remedy}."
        )


def _require_only_text(settings: OwnData) -> None:
    own, *tested = (path.resolve() for path in paths(settings))
    for key, path in zip(("path", "test"), (own, *tested), strict=False):
        if RESULTS.resolve().is_relative_to(path):
            raise InputError(
                f"dataset.{key}: {path} holds the results too, which would be read as text. Move "
                "the texts into a folder of their own."
            )
    if any(path.is_relative_to(own) or own.is_relative_to(path) for path in tested):
        raise InputError(
            f"dataset.test: {settings.test} and {settings.path} share files. Move them apart."
        )


def checked_format(settings: OwnData) -> Format:
    for key, path in zip(("path", "test"), paths(settings), strict=False):
        if not (path.is_file() or path.is_dir()):
            raise InputError(
                f"dataset.{key}: there is no file or folder {path.absolute()}. "
                "A relative path starts at the working directory."
            )
    if settings.is_text:
        _require_only_text(settings)
        files = (file for path in paths(settings) for file in files_in(path))
        require_few_bytes(sum(file.stat().st_size for file in files), settings)
    elif "context" in settings.changed():
        raise InputError("dataset.context applies to a text only. Add `task: language_model`.")
    kinds: list[Format] = ["text"] if settings.is_text else list(map(format_of, paths(settings)))
    kind, *others = kinds
    if (
        kind == "text table"
        and not settings.target
        and {".txt", ".md"} & {*Path(settings.path).suffixes}
    ):
        raise InputError(
            f"dataset.target is missing for {settings.path}. Name the column to predict or, to "
            "predict its next byte, add `task: language_model`."
        )
    allowed = {"path"}.union(*(_SETTINGS[each] for each in (kind, *others)))
    if settings.task == "classification":
        allowed.add("task")
    if settings.scaling == "standard":  # Images are always standardised.
        allowed.add("scaling")
    if useless := [key for key in settings.changed() if key not in allowed]:
        raise InputError(
            f"dataset.{useless[0]} does not apply to {settings.path} ({kind}). Remove it."
        )
    if kind in _TABLES and settings.axes and not settings.shape:
        raise InputError(f"dataset.axes needs `shape` for the table {settings.path}. Add that.")
    if others and others != [kind] and not {kind, *others} <= _TABLES:
        raise InputError(
            f"dataset.test: {settings.test} ({others[0]}) does not go with {settings.path} "
            f"({kind}). Save both in one format."
        )
    return kind


def format_of(path: Path) -> Format:
    """Tell a file's or folder's format by its content or, failing that, by its name."""
    if path.is_dir():
        if any(idx.locate(path, name) for name in idx.FILES):
            return "IDX folder"
        parts = chain(path.glob("*.parquet"), path.glob("*=*/**/*.parquet"))
        return "Parquet" if any(parts) else "image folder"
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"PAR1":
        return "Parquet"
    if path.suffix.lower() in _BY_SUFFIX:
        return _BY_SUFFIX[path.suffix.lower()]
    if path.suffix.lower() in _OTHER_SUFFIXES:
        raise InputError(f"{path} is in no format that is read. Save it as CSV, Parquet or NPZ.")
    if start.startswith(b"PK\x03") or path.suffix.lower() == ".npz":
        return "NPZ"
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise InputError(
            f"{path} has {path.stat().st_size:,} bytes, and the limit for text is "
            f"{MAX_TEXT_BYTES:,}. Save it as Parquet or NPZ."
        )
    return "JSON Lines" if path.suffix.lower() in (".jsonl", ".ndjson") else "text table"
