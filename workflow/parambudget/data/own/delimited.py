"""CSV, TSV and the like, as columns of text.

The `csv` module splits the rows, since pandas and PyArrow do not tell the line of each.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from parambudget.data.own.cells import CODED_TEXT, readings
from parambudget.data.own.header import DELIMITERS, TableStart, find_start
from parambudget.data.own.sheet import Sheet, TableError, distinct_names, rows_left_out
from parambudget.data.own.text_file import Record, TextFile
from parambudget.data.source import require_within_limits
from parambudget.data.splitting import Mask
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_CELLS_AT_ONCE = 2_000_000
_REMARK = "a remark, or one cell alone"


def read_delimited(
    file: TextFile, settings: OwnData, training_names: Sequence[str] = (), unit: str = "line"
) -> Sheet:
    """Read a text table. `unit` is what messages call its rows."""
    path, start = file.path, find_start(file, settings, training_names)
    width = len(start.names)
    skipped: dict[str, list[int]] = defaultdict(list)  # the lines, under the reason
    empty: list[int] = []
    stands_alone: list[bool] = []

    def rows() -> Iterator[Record]:
        for line, cells in _data_rows(file, start, skipped, empty):
            stands_alone.append(width > 2 and _stands_alone(cells))
            yield line, cells

    lines, columns = as_columns(rows(), width, path)
    if any(stands_alone):
        remarks = _remarks(columns[0], np.array(stands_alone))
        skipped[_REMARK] = sorted(skipped[_REMARK] + lines[remarks].tolist())
        lines, columns = lines[~remarks], [column.filter(~remarks) for column in columns]
    if not len(lines):
        raise InputError(f"{path} has no rows below its header. Check the file.")
    names = distinct_names(start.names)
    separator = DELIMITERS.get(start.delimiter, repr(start.delimiter))
    header = f"its header on line {start.header[0]}" if start.header else "no header"
    has_an_index = start.header and not start.names[0].strip()
    return Sheet(
        path,
        f"{file.encoding} text, separated by {separator}, with {header}",
        names,
        columns.__getitem__,
        lines,
        unit=unit,
        indexes=frozenset(names[:1] if has_an_index else []),
        usual_decimal=None if start.delimiter == ";" else ".",
        left_out=[s for why, own in skipped.items() for s in rows_left_out(path, unit, own, why)],
        other_places=sorted(
            n for n in chain(empty, *skipped.values()) if n >= start.first_data_line
        ),
    )


def as_columns(
    rows: Iterator[Record], width: int, path: Path
) -> tuple[NDArray[np.int64], list[pa.ChunkedArray]]:
    """Turn rows of text into their line numbers and their columns, a part at a time."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    lines: list[int] = []
    while part := list(islice(rows, 1 + _CELLS_AT_ONCE // width)):
        lines += (line for line, _ in part)
        require_within_limits(path, len(lines) * width)
        flat = pa.array([cells for _, cells in part], pa.list_(pa.string())).values
        for position, column in enumerate(chunks):
            column.append(flat.take(np.arange(position, len(flat), width)).dictionary_encode())
    return np.array(lines), [pa.chunked_array(column, CODED_TEXT) for column in chunks]


def _data_rows(
    file: TextFile, start: TableStart, skipped: dict[str, list[int]], empty: list[int]
) -> Iterator[Record]:
    """Yield each row of data with a cell for each column, and note the other rows' lines."""
    width = len(start.names)
    last_named = max((n for n, name in enumerate(start.names, 1) if name.strip()), default=width)
    for line, cells in file.records(start.delimiter, keep_empty=True):
        if not any(map(str.strip, cells)):
            if len(cells) > 1:  # A blank line is no row.
                empty.append(line)
        elif line < start.first_data_line:
            if (line, cells) != start.header:
                skipped["above the table"].append(line)
        elif line in start.unit_lines:
            skipped["units or descriptions under the header"].append(line)
        elif start.header and cells == start.header[1]:
            skipped["the header again"].append(line)
        elif len(cells) == width:
            yield line, cells
        elif cells[0].startswith("#") or _stands_alone(cells):
            skipped[_REMARK].append(line)
        elif len(cells) >= last_named and not any(map(str.strip, cells[width:])):
            yield line, (cells + [""] * width)[:width]  # It differs only in empty cells at its end.
        else:
            raise TableError(
                f"{file.path}, line {line}: it has {len(cells):,} cells, and the table has "
                f"{width:,} columns. Mend the line: a cell that holds {start.delimiter!r} needs "
                "quotes.",
                "If the table was misread, set `delimiter` or `header` under `dataset`.",
            )


def _stands_alone(cells: list[str]) -> bool:
    return not any(map(str.strip, islice(cells, 1, None)))


def _remarks(first_cells: pa.ChunkedArray, alone: Mask) -> Mask:
    """Which of the rows that fill only their first cell are remarks.

    The others hold a number or a value of the first column, and are data with missing values.
    """
    texts = pc.utf8_trim_whitespace(first_cells.cast(pa.string()).combine_chunks())
    is_value = np.array(pc.is_in(texts, texts.filter(~alone)), bool)
    is_number = np.isfinite([*readings(texts).values()]).any(axis=0)
    return np.asarray(alone & ~is_value & ~is_number)
