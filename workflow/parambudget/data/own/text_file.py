"""A text file's lines, and its rows of cells, each with the number of its line."""

import codecs
import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bs4 import UnicodeDammit

from parambudget.data.idx import decompressed
from parambudget.data.own.sheet import TableError
from parambudget.system.errors import InputError

_ENCODINGS = ["utf-8", "cp1252"]  # in this order, unless a byte-order mark names another
_LONGEST_CELL = 10_000_000

Record = tuple[int, list[str]]  # the line on which a row starts, and its cells


@dataclass(frozen=True)
class TextFile:
    path: Path
    content: bytes
    encoding: str

    @classmethod
    def read(cls, path: Path, encoding: str | None) -> "TextFile":
        with decompressed(path) as file:
            content = file.read()
        encoding = encoding or UnicodeDammit(content, user_encodings=_ENCODINGS).original_encoding
        encoding = codecs.lookup(encoding or "utf-8").name
        if "\0" in content[:4096].decode(encoding, errors="ignore"):
            raise TableError(
                f"{path} is not text.",
                "Save it as CSV, Parquet or NPZ, or set `encoding` under `dataset`, such as "
                "utf-16-le.",
            )
        return cls(path, content, encoding)

    def lines(self) -> Iterator[str]:
        try:
            for line in io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline=""):
                yield line.removeprefix("\ufeff")  # Joined files have a byte-order mark each.
        except UnicodeError as error:
            raise TableError(
                f"{self.path} is not {self.encoding} text.",
                "Save it as UTF-8, or set `encoding` under `dataset`.",
            ) from error

    def records(self, delimiter: str, keep_empty: bool = False) -> Iterator[Record]:
        """Split the file into rows of cells. An empty row has only delimiters, or is blank."""
        csv.field_size_limit(_LONGEST_CELL)
        lines = self.lines()
        if delimiter == " ":
            lines = (" ".join(line.split()) for line in lines)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        start = 1
        try:
            for cells in reader:
                if keep_empty or any(map(str.strip, cells)):
                    yield start, cells
                start = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {start}: a quotation mark is not closed, or text follows it. "
                "Put the whole cell in quotes, and double each quotation mark inside it."
            ) from error
