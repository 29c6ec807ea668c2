"""ARFF, the format of Weka, OpenML and KEEL, as the columns of text that its CSV would give.

SciPy's reader takes neither string attributes, sparse rows nor all of KEEL's headers.
"""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from parambudget.data.own.delimited import as_columns
from parambudget.data.own.sheet import Sheet, distinct_names
from parambudget.data.own.text_file import Record, TextFile
from parambudget.system.errors import InputError

_MOST_STRAY_LINES = 10  # above @relation, such as a remark that lost its %
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.*)", re.IGNORECASE)
_CELL = re.compile(rf"(?:^|[,\t])\s*((?:\d+ +)?(?:{_QUOTED})|[^,\t]*)")
_WORD = re.compile(rf"{_QUOTED}|[^,\s]+")
_UP_TO_A_REMARK = re.compile(rf"(?:{_QUOTED}|(?<!\s)%|[^%])*")


def is_arff(file: TextFile) -> bool:
    start = islice(_statements(file), _MOST_STRAY_LINES)
    return any(text.lower().startswith("@relation") for _, text in start)


def read_arff(file: TextFile) -> Sheet:
    path, statements = file.path, _statements(file)
    declared: list[tuple[str, str]] = []
    for line, text in statements:
        if text.lower().startswith("@data"):
            break
        if found := _ATTRIBUTE.fullmatch(text):
            declared.append((_unquoted(found[1]), found[2]))
            if found[2].lower().startswith("relational"):
                raise InputError(f"{path}, line {line}: it nests a table. Save a flat one as CSV.")
    if not declared:
        raise InputError(f"{path} has no @attribute. Check the file.")
    defaults = [_sparse_default(kind) for _, kind in declared]
    rows = (_row(line, text, defaults, path) for line, text in statements)
    lines, columns = as_columns(rows, len(declared), path)
    if not len(lines):
        raise InputError(f"{path} has no row below @data. Check the file.")
    names = distinct_names(name for name, _ in declared)
    return Sheet(
        path,
        f"ARFF, as {file.encoding} text",
        names,
        columns.__getitem__,
        lines,
        unit="line",
        declared={
            name: "categorical" if kind.startswith("{") else "numeric"
            for name, (_, kind) in zip(names, declared, strict=True)
            if kind.lower().startswith(("{", "numeric", "real", "integer"))
        },
    )


def _sparse_default(kind: str) -> str:
    """The value that a sparse row leaves out: the first of the categories, or else zero."""
    if not kind.startswith("{"):
        return "0"
    return _unquoted(_CELL.findall(kind[1:].rpartition("}")[0])[0])


def _statements(file: TextFile) -> Iterator[tuple[int, str]]:
    """The lines without their remarks, which begin with %, each with its number."""
    for line, text in enumerate(map(str.strip, file.lines()), start=1):
        if text and not text.startswith("%"):
            found = _UP_TO_A_REMARK.match(text) if "%" in text else None
            yield line, found[0].rstrip() if found else text


def _row(line: int, text: str, defaults: list[str], path: Path) -> Record:
    if not text.startswith("{"):
        cells = list(map(_unquoted, _CELL.findall(text)))
        if len(cells) != len(defaults):  # spaces may separate values too
            cells = list(map(_unquoted, _WORD.findall(text)))
        if len(cells) != len(defaults):
            raise InputError(
                f"{path}, line {line}: it has {len(cells):,} values, and the header declares "
                f"{len(defaults):,} attributes. Mend the line."
            )
        return line, cells
    cells = defaults.copy()
    for entry in filter(str.strip, _CELL.findall(text[1:].removesuffix("}"))):
        position, _, value = entry.strip().partition(" ")
        if not position.isdecimal() or int(position) >= len(cells):
            raise InputError(f"{path}, line {line}: “{entry:.60}” names no attribute. Mend it.")
        cells[int(position)] = _unquoted(value)
    return line, cells


def _unquoted(cell: str) -> str:
    cell = cell.strip()
    if not (cell.startswith(("'", '"')) and re.fullmatch(_QUOTED, cell)):
        return cell
    return re.sub(r"\\(.)", lambda escape: " " if escape[1] in "nrt" else escape[1], cell[1:-1])
