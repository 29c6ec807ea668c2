"""A text file's records, whatever its encoding, its delimiter and the line of its header."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice
from pathlib import Path

from parambudget.data.account import some
from parambudget.data.idx import decompressed
from parambudget.data.own.sheet import tidy
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

Record = tuple[int, list[str]]  # with the line on which it starts

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_LONGEST_CELL = 10_000_000

# In the order that settles a tie: a comma also stands in numbers and in text.
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_SAMPLED_RECORDS = 200
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)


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


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    names: list[str]  # empty where a column has none
    header: Record | None
    first_line: int  # of the data


def find_dialect(path: Path, encoding: str, settings: OwnData) -> Dialect:
    delimiter = settings.delimiter or _find_delimiter(path, encoding)
    with lines_of(path, encoding) as lines:
        below = (r for r in records(lines, delimiter, path) if r[0] >= (settings.header or 0))
        sample = list(islice(below, _SAMPLED_RECORDS))
    width = _usual_width(sample)[0]
    if width < 2 or len(sample) < 2:
        raise InputError(
            f"{path} has fewer than two rows or columns. Check the file, and the settings "
            "`delimiter` and `header` under `dataset`."
        )
    # A title may be padded with delimiters, but it fills few cells.
    fills = sorted(map(_filled, sample))
    least = max(2, fills[len(fills) // 2] // 2 + 1)
    first = next((r for r in sample if len(r[1]) >= width - 1 and _filled(r) >= least), sample[0])
    header = sample[0] if settings.header else _find_header(path, sample, first, settings)
    if header is None:
        return Dialect(delimiter, [""] * width, None, first[0])
    names = [header[1][0].removeprefix("# "), *header[1][1:]]  # as numpy.savetxt writes it
    rows = [record for record in sample if record[0] > header[0]]
    if rows and all(len(cells) == len(names) + 1 for _, cells in rows) and _has_row_names(rows):
        names.insert(0, "")
    return Dialect(delimiter, names, header, header[0] + 1)


def _find_delimiter(path: Path, encoding: str) -> str:
    def rows_alike(delimiter: str) -> float:
        sample: list[Record] = []
        with lines_of(path, encoding) as lines, suppress(InputError):
            sample.extend(islice(records(lines, delimiter, path), _SAMPLED_RECORDS))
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


def _find_header(
    path: Path, sample: Sequence[Record], first: Record, settings: OwnData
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
