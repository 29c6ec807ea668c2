"""Finding where a text table begins: its delimiter, its header and its first row of data."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, pairwise, takewhile
from pathlib import Path

from parambudget.data.account import some
from parambudget.data.own.cells import MISSING
from parambudget.data.own.sheet import TableError, tidy
from parambudget.data.own.text_file import Record, TextFile
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

# In the order that settles a tie: a comma also stands in numbers and in text.
DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}

_SAMPLED_RECORDS = 200
_NUMBER = re.compile(r"[-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?", re.IGNORECASE)
_UNIT = re.compile(r"(1/|[^-+<>≤≥~\d]).*")
_MOST_UNIT_LINES = 2
# The two cells that a number such as $1.234,50 falls into if its comma is taken for a delimiter.
_BEFORE_A_COMMA = re.compile(r"\W{0,3}[\d. ]*\d")
_AFTER_A_COMMA = re.compile(r"\d+ ?\D{0,3}")


@dataclass(frozen=True)
class TableStart:
    delimiter: str
    names: list[str]  # A column without a name has an empty one.
    header: Record | None
    first_data_line: int
    unit_lines: tuple[int, ...] = ()


def find_start(file: TextFile, settings: OwnData, training_names: Sequence[str]) -> TableStart:
    """Only a test file has `training_names`, which help to find a header without the target."""
    delimiter = settings.delimiter or _find_delimiter(file)
    below = (record for record in file.records(delimiter) if record[0] >= (settings.header or 0))
    sample = list(islice(below, _SAMPLED_RECORDS))
    width, _ = _usual_width(sample)
    fewest_columns = 1 if training_names else 2
    if width < fewest_columns or len(sample) < 2:
        raise TableError(
            f"{file.path} has fewer than two rows or columns.",
            "Check the file, and the settings `delimiter` and `header` under `dataset`.",
        )
    first = _first_below_the_title(sample, width)
    if settings.header is None:
        header = _find_header(file.path, sample, first, settings.target, training_names)
    else:
        header = sample[0] if settings.header else None
    if header is None:
        return TableStart(delimiter, [""] * width, None, first[0])

    line, names = header
    names = [names[0].removeprefix("# "), *names[1:]]  # as numpy.savetxt writes it
    rows = [record for record in sample if record[0] > line]
    if not _has_row_names(rows, len(names)):
        return TableStart(delimiter, names, header, line + 1, _unit_lines(rows))
    if "column_1" not in settings.ignore and (doubt := _doubt_row_names(file, delimiter, rows)):
        raise TableError(
            f"{file.path}: each row has one cell more than the header, as if it began with its "
            f"name. {doubt}",
            "If they are row names, list column_1 under `dataset.ignore`.",
        )
    return TableStart(delimiter, ["", *names], header, line + 1)


def _find_delimiter(file: TextFile) -> str:
    """The delimiter that gives the most rows of one width.

    `csv.Sniffer` finds none in some tables that are separated by spaces.
    """

    def rows_alike(delimiter: str) -> float:
        sample: list[Record] = []
        with suppress(InputError):
            sample.extend(islice(file.records(delimiter), _SAMPLED_RECORDS))
        width, count = _usual_width(sample)
        if width < 2:
            return 0
        return 0.5 if delimiter == " " else count  # Any text has spaces, so they come last.

    return max(DELIMITERS, key=rows_alike)


def _usual_width(sample: Sequence[Record]) -> tuple[int, int]:
    """The commonest number of cells, and its frequency. Later rows win a tie, not titles."""
    widths = Counter(len(cells) for _, cells in reversed(sample))
    return widths.most_common(1)[0] if widths else (0, 0)


def _filled(record: Record) -> int:
    return sum(bool(cell.strip()) for cell in record[1])


def _first_below_the_title(sample: Sequence[Record], width: int) -> Record:
    """A title may be padded with delimiters, but it fills at most half as many cells as a row."""
    usual = sorted(map(_filled, sample))[len(sample) // 2]
    least = max(2, usual // 2 + 1)
    full = (record for record in sample if len(record[1]) >= width - 1 and _filled(record) >= least)
    return next(full, sample[0])


def _find_header(
    path: Path,
    sample: Sequence[Record],
    first: Record,
    target: str | None,
    training_names: Sequence[str],
) -> Record | None:
    """The row that names the target, or else the `first` if it looks like a header."""
    target, cells = tidy(target or ""), list(map(tidy, first[1]))
    if _NUMBER.fullmatch(target):
        # Such a name may stand in any row of data. pandas numbers columns from 0.
        if list(filter(None, cells)) == list(map(str, range(_filled(first)))):
            return first
    elif target:
        header = max((row for row in sample if _names(row, target)), key=_filled, default=None)
        if header and _filled(header) > 1:
            return header
        if re.fullmatch(r"column_\d+", target):
            return None
    if len(set(cells) & set(training_names)) > len(cells) / 2:
        return first
    if any(map(_NUMBER.fullmatch, cells)):
        problem = f"has no column `{target}`" if target else "needs a column to predict"
        raise TableError(
            f"{path} {problem}, and line {first[0]} looks like data, not a header.",
            f"Without a header, write a `target` from column_1 to column_{len(cells)}. "
            "Otherwise set `header` to its line.",
            key="target",
        )
    if not target:
        return first
    nearest = get_close_matches(target, cells, n=1)
    raise TableError(
        f"{path} has no column `{target}`. Line {first[0]} names {some(nearest or cells)}.",
        "Set `target` to a column's name or, if the file has no header, to column_1 or the like.",
        key="target",
    )


def _names(row: Record, target: str) -> bool:
    return any(tidy(cell.removeprefix("# ")).casefold() == target.casefold() for cell in row[1])


def _unit_lines(rows: Sequence[Record]) -> tuple[int, ...]:
    """The lines under the header that describe the columns, and hold no data."""
    first, below = rows[:_MOST_UNIT_LINES], rows[_MOST_UNIT_LINES:]
    return tuple(line for line, _ in takewhile(lambda row: _holds_units(row, below), first))


def _holds_units(row: Record, below: Sequence[Record]) -> bool:
    """Whether a row has units such as cm above numbers, and no value that its columns have."""
    has_a_unit = False
    for position, cell in enumerate(map(str.strip, row[1])):
        if cell.lower() in MISSING:
            continue
        column = [cells[position].strip() for _, cells in below if len(cells) == len(row[1])]
        if cell in column or (_NUMBER.fullmatch(cell) and cell != "1"):  # 1 is a ratio's unit.
            return False
        values = [each for each in column if each.lower() not in MISSING]
        if len(values) > 2 and all(map(_NUMBER.fullmatch, values)) and _UNIT.fullmatch(cell):
            has_a_unit = True
    return has_a_unit and _filled(row) > 1


def _has_row_names(rows: Sequence[Record], named_columns: int) -> bool:
    """Whether each row begins with its own name, for which R writes no cell in the header."""
    return (
        all(len(cells) == named_columns + 1 for _, cells in rows)
        and len({cells[0] for _, cells in rows}) == len(rows)
        and any(cells[-1] for _, cells in rows)  # Otherwise, each line just ends in a delimiter.
    )


def _doubt_row_names(file: TextFile, delimiter: str, rows: Sequence[Record]) -> str:
    """Why the extra cell of each row may be something other than its name. Empty if it is not."""
    line, cells = rows[0]
    text = next(islice(file.lines(), line - 1, None))
    columns = list(zip(*(cells for _, cells in rows), strict=True))
    split_numbers = [
        position
        for position, (left, right) in enumerate(pairwise(columns))
        if all(map(_BEFORE_A_COMMA.fullmatch, left)) and all(map(_AFTER_A_COMMA.fullmatch, right))
    ]
    has_decimals = any(re.match(r"0\d", cell) for n in split_numbers for cell in columns[n + 1])
    if text.startswith('"') and (delimiter != "," or (cells[0].isdigit() and not has_decimals)):
        return ""  # R quotes row names.
    if delimiter == "," and split_numbers:
        last = split_numbers[-1]
        return (
            f"If “{cells[last]},{cells[last + 1]}” on line {line} is one number with a comma, the "
            "columns stand under the wrong names. Then save the file with semicolons between its "
            "cells, or with quotes around its numbers."
        )
    if all(map(_NUMBER.fullmatch, columns[0])) and not _count_up(columns[0]):
        return (
            f"But they look like data (“{cells[0]}” on line {line}). If the header lacks another "
            "name, the columns stand under the wrong ones; then add it."
        )
    if delimiter == "," and 0 < text.count(", ") < len(cells) - 1:
        return (
            f"But line {line} has a comma before a space. If that is inside a text, the columns "
            "stand under the wrong names; then put quotes around such texts."
        )
    return ""


def _count_up(cells: Sequence[str]) -> bool:
    return all(map(str.isdecimal, cells)) and all(int(a) < int(b) for a, b in pairwise(cells))
