"""A text file's records, whatever its encoding, its delimiter and the line of its header."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, pairwise, takewhile
from pathlib import Path

from bs4 import UnicodeDammit

from parambudget.data.account import some
from parambudget.data.idx import decompressed
from parambudget.data.own.cells import MISSING
from parambudget.data.own.sheet import tidy
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

Record = tuple[int, list[str]]  # with the line on which it starts

_ENCODINGS = ["utf-8", "cp1252"]  # in this order, unless a byte-order mark names another
_LONGEST_CELL = 10_000_000

# In the order that settles a tie: a comma also stands in numbers and in text.
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_SAMPLED_RECORDS = 200
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_UNIT = re.compile(r"(1/|[^-+<>≤≥~\d]).*")
_MOST_UNIT_LINES = 2
_BEFORE_A_COMMA, _AFTER_A_COMMA = re.compile(r"\W{0,3}[\d. ]*\d"), re.compile(r"\d+ ?\D{0,3}")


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
        text = cls(path, content, codecs.lookup(encoding or "utf-8").name)
        if "\0" in text.start():
            raise InputError(
                f"{path} is not text. Save it as CSV, Parquet or NPZ, or set `encoding` under "
                "`dataset`, such as utf-16-le."
            )
        return text

    def start(self, size: int = 4096) -> str:
        return self.content[:size].decode(self.encoding, errors="ignore")

    def lines(self) -> Iterator[str]:
        try:
            for line in io.TextIOWrapper(io.BytesIO(self.content), self.encoding, newline=""):
                yield line.removeprefix("\ufeff")  # files that were joined have one at each seam
        except UnicodeError as error:
            raise InputError(
                f"{self.path} is not {self.encoding} text. Save it as UTF-8, or set `encoding` "
                "under `dataset`."
            ) from error


def records(file: TextFile, delimiter: str) -> Iterator[Record]:
    """Split a file into records, and skip the empty ones."""
    csv.field_size_limit(_LONGEST_CELL)
    lines = file.lines()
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
            f"{file.path}, line {start}: a quotation mark is not closed, or text follows it. Put "
            "the whole cell in quotes, and double each quotation mark inside it."
        ) from error


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: list[str]  # empty where a column has none
    header: Record | None
    first_line: int  # of the data
    doubt: str = ""  # why the names may stand above the wrong columns
    unit_lines: tuple[int, ...] = ()  # that describe the columns, under the header


def find_dialect(file: TextFile, settings: OwnData, known: Sequence[str] = ()) -> Dialect:
    """Find the delimiter and the header. For a test file, `known` has the training file's names."""
    path, delimiter = file.path, settings.delimiter or _find_delimiter(file)
    below = (record for record in records(file, delimiter) if record[0] >= (settings.header or 0))
    sample = list(islice(below, _SAMPLED_RECORDS))
    width = _usual_width(sample)[0]
    if width < 2 - bool(known) or len(sample) < 2:
        raise InputError(
            f"{path} has fewer than two rows or columns. Check the file, and the settings "
            "`delimiter` and `header` under `dataset`."
        )
    # A title may be padded with delimiters, but it fills few cells.
    fills = sorted(map(_filled, sample))
    least = max(2, fills[len(fills) // 2] // 2 + 1)
    first = next((r for r in sample if len(r[1]) >= width - 1 and _filled(r) >= least), sample[0])
    header = sample[0] if settings.header else _find_header(path, sample, first, settings, known)
    if header is None:
        return Dialect(delimiter, [""] * width, None, first[0])
    names = [header[1][0].removeprefix("# "), *header[1][1:]]  # as numpy.savetxt writes it
    rows = [record for record in sample if record[0] > header[0]]
    if rows and all(len(cells) == len(names) + 1 for _, cells in rows) and _has_row_names(rows):
        doubt = _doubt_about_row_names(file, delimiter, rows)
        return Dialect(delimiter, ["", *names], header, header[0] + 1, doubt)
    described = takewhile(lambda row: _describes(row, rows[_MOST_UNIT_LINES:]), rows)
    unit_lines = tuple(line for line, _ in islice(described, _MOST_UNIT_LINES))
    return Dialect(delimiter, names, header, header[0] + 1, unit_lines=unit_lines)


def _describes(row: Record, below: Sequence[Record]) -> bool:
    """Whether a row has units such as cm above numbers, and no value that its columns have."""
    has_a_unit = False
    for position, cell in enumerate(map(str.strip, row[1])):
        column = [own[position].strip() for _, own in below if len(own) == len(row[1])]
        if cell.lower() in MISSING:
            continue
        if cell in column or (_NUMBER.fullmatch(cell) and cell != "1"):
            return False
        values = [each for each in column if each.lower() not in MISSING]
        is_numeric = len(values) > 2 and all(map(_NUMBER.fullmatch, values))
        has_a_unit |= is_numeric and bool(_UNIT.fullmatch(cell))
    return has_a_unit and _filled(row) > 1


def _find_delimiter(file: TextFile) -> str:
    def rows_alike(delimiter: str) -> float:
        sample: list[Record] = []
        with suppress(InputError):
            sample.extend(islice(records(file, delimiter), _SAMPLED_RECORDS))
        width, count = _usual_width(sample)
        return 0 if width < 2 else 0.5 if delimiter == " " else count

    return max(DELIMITERS, key=rows_alike)


def _usual_width(sample: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells, and its frequency. Later records win a tie, not titles."""
    return (
        Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0] if sample else (0, 0)
    )


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record[1])


def _has_row_names(rows: Sequence[Record]) -> bool:
    """Whether the first cells name the rows, as R writes them without a name in the header."""
    return len({cells[0] for _, cells in rows}) == len(rows) and any(c[-1] for _, c in rows)


def _doubt_about_row_names(file: TextFile, delimiter: str, rows: Sequence[Record]) -> str:
    """Why the extra cell of each row may be something else than its name. R quotes row names."""
    line, cells = rows[0]
    raw = next(islice(file.lines(), line - 1, None))
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    splits = [
        position
        for position, (left, right) in enumerate(pairwise(columns))
        if all(map(_BEFORE_A_COMMA.fullmatch, left)) and all(map(_AFTER_A_COMMA.fullmatch, right))
    ]
    has_decimals = any(re.match(r"0\d", cell) for n in splits for cell in columns[n + 1])
    if raw.startswith('"') and (delimiter != "," or (cells[0].isdigit() and not has_decimals)):
        return ""
    if delimiter == "," and splits:
        return (
            f"If “{','.join(cells[splits[-1] : splits[-1] + 2])}” on line {line} is one number "
            "with a comma, the columns stand under the wrong names. Then save the file with "
            "semicolons between its cells, or with quotes around its numbers."
        )
    if all(map(_NUMBER.fullmatch, columns[0])) and not _count_up(columns[0]):
        return (
            f"But they look like data (“{cells[0]}” on line {line}). If the header lacks another "
            "name, the columns stand under the wrong ones; then add it."
        )
    if delimiter == "," and 0 < raw.count(", ") < len(cells) - 1:
        return (
            f"But line {line} has a comma before a space. If that is inside a text, the columns "
            "stand under the wrong names; then put quotes around such texts."
        )
    return ""


def _count_up(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))


def _find_header(
    path: Path, sample: Sequence[Record], first: Record, settings: OwnData, known: Sequence[str]
) -> Record | None:
    if settings.header == 0:
        return None
    target, cells = tidy(settings.target or ""), list(map(tidy, first[1]))
    if _NUMBER.fullmatch(target):
        # Such a name may stand in any row of data. pandas numbers columns from 0.
        if list(filter(None, cells)) == list(map(str, range(_filled(first)))):
            return first
    elif target:
        naming = (r for r in sample if target.casefold() in (_name(c).casefold() for c in r[1]))
        if (header := max(naming, key=_filled, default=None)) and _filled(header) > 1:
            return header
        if re.fullmatch(r"column_\d+", target):
            return None
    if 2 * len({*cells} & {*known}) > len(cells):
        return first  # of a test file without the target
    if not (target or any(map(_NUMBER.fullmatch, cells))):
        return first
    problem = f"has no column `{target}`" if target else "needs a column to predict"
    if any(map(_NUMBER.fullmatch, cells)):
        raise InputError(
            f"dataset.target: {path} {problem}, and line {first[0]} looks like data, not a header. "
            f"Without a header, write a `target` from column_1 to column_{len(cells)}. "
            "Otherwise set `header` to its line."
        )
    nearest = get_close_matches(target, cells, n=1)
    raise InputError(
        f"dataset.target: {path} {problem}. Line {first[0]} names {some(nearest or cells)}. "
        "Set `target` to a column's name or, if the file has no header, to column_1 or the like."
    )


def _name(cell: str) -> str:
    return tidy(cell.removeprefix("# "))
