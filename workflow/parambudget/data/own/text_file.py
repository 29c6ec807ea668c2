"""A text file's records, whatever its encoding."""

import codecs
import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parambudget.data.idx import decompressed
from parambudget.system.errors import InputError

Record = tuple[int, list[str]]  # with the line on which it starts

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LONGEST_CELL = 10_000_000


def find_encoding(path: Path) -> str:
    """Find the encoding: that of a byte-order mark, else UTF-8, else Windows' Western one."""
    with decompressed(path) as file:
        start = file.read(4096)
        if marked := [name for mark, name in _MARKS.items() if start.startswith(mark)]:
            return marked[0]
        if b"\0" in start:
            raise InputError(
                f"{path} is not text. Save it as CSV, Parquet or NPZ, or set `encoding` under "
                "`dataset`, such as utf-16-le."
            )
        file.seek(0)
        try:
            for _ in codecs.iterdecode(iter(lambda: file.read(1 << 20), b""), "utf-8"):
                pass
        except UnicodeDecodeError:
            return "cp1252"
    return "utf-8"


@contextmanager
def lines_of(path: Path, encoding: str) -> Iterator[Iterator[str]]:
    try:
        with decompressed(path) as file:
            text = io.TextIOWrapper(file, encoding, newline="")  # type: ignore[type-var]
            # Files that were joined have a mark at each seam.
            yield (line.removeprefix("\ufeff") for line in text)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Save it as UTF-8, or set `encoding` under `dataset`."
        ) from error


def records(lines: Iterator[str], delimiter: str, path: Path) -> Iterator[Record]:
    """Split lines into records, and skip the empty ones."""
    csv.field_size_limit(_LONGEST_CELL)
    if delimiter == " ":
        lines = (" ".join(line.split()) for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: a quotation mark is not closed, or text follows it. Put the "
            "whole cell in quotes, and double each quotation mark inside it."
        ) from error
