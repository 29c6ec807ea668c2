"""CSV, TSV and the like, as columns of text."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from parambudget.data.own.cells import readings
from parambudget.data.own.sheet import Sheet, distinct_names, rows_left_out
from parambudget.data.own.text_file import (
    DELIMITERS,
    Dialect,
    Record,
    TextFile,
    find_dialect,
    records,
)
from parambudget.data.source import require_within_limits
from parambudget.data.splitting import Mask
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_CELLS_AT_ONCE = 2_000_000
_REMARK = "a remark, or one cell alone"


def read_delimited(
    file: TextFile, settings: OwnData, known: Sequence[str] = (), unit: str = "line"
) -> Sheet:
    """Read a text table. For a test file, `known` has the names of the training file's columns."""
    path, dialect = file.path, find_dialect(file, settings, known)
    if dialect.doubt and "column_1" not in settings.ignore:
        raise InputError(
            f"{path}: each row has one cell more than the header, as if it began with its name. "
            f"{dialect.doubt} If they are row names, list column_1 under `dataset.ignore`."
        )
    width, skipped, alone = len(dialect.names), defaultdict[str, list[int]](list), list[bool]()

    def rows() -> Iterator[Record]:
        for line, cells in _rows(records(file, dialect.delimiter), dialect, path, skipped):
            alone.append(width > 2 and _stands_alone(cells))
            yield line, cells

    places, chunks = as_columns(rows(), width, path)
    if any(alone):
        remarks = _remarks(pa.chunked_array(chunks[0]), np.array(alone))
        skipped[_REMARK] = sorted([*skipped[_REMARK], *compress(places, remarks)])
        places = list(compress(places, ~remarks))
        chunks = [pa.chunked_array(own).filter(~remarks).chunks for own in chunks]
    if not places:
        raise InputError(f"{path} has no rows below its header. Check the file.")
    names = distinct_names(dialect.names)
    separator = DELIMITERS.get(dialect.delimiter, repr(dialect.delimiter))
    header = f"its header on line {dialect.header[0]}" if dialect.header else "no header"
    return Sheet(
        path,
        f"{file.encoding} text, separated by {separator}, with {header}",
        names,
        lambda position: pa.chunked_array(chunks[position]),
        np.array(places),
        unit=unit,
        indexes=frozenset(names[:1] if dialect.header and not dialect.names[0].strip() else []),
        usual_decimal=None if dialect.delimiter == ";" else ".",
        left_out=[s for why, own in skipped.items() for s in rows_left_out(path, unit, own, why)],
    )


def as_columns(
    rows: Iterator[Record], width: int, path: Path
) -> tuple[list[int], list[list[pa.Array]]]:
    """Turn rows of text into their lines, and the chunks of each column."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    places: list[int] = []
    while part := list(islice(rows, 1 + _CELLS_AT_ONCE // width)):
        places += (line for line, _ in part)
        require_within_limits(path, len(places) * width)
        flat = pa.array([cells for _, cells in part], pa.list_(pa.string())).values
        for position, own in enumerate(chunks):
            own.append(flat.take(np.arange(position, len(flat), width)).dictionary_encode())
    return places, chunks


def _rows(
    found: Iterator[Record], dialect: Dialect, path: Path, skipped: dict[str, list[int]]
) -> Iterator[Record]:
    width = len(dialect.names)
    named = max((n for n, name in enumerate(dialect.names, 1) if name.strip()), default=width)
    for line, cells in found:
        if line < dialect.first_line:
            if (line, cells) != dialect.header:
                skipped["above the table"].append(line)
        elif line in dialect.unit_lines:
            skipped["units or descriptions under the header"].append(line)
        elif dialect.header and cells == dialect.header[1]:
            skipped["the header again"].append(line)
        elif len(cells) != width and (cells[0].startswith("#") or _stands_alone(cells)):
            skipped[_REMARK].append(line)
        elif len(cells) == width:
            yield line, cells
        elif len(cells) >= named and not any(map(str.strip, cells[width:])):
            yield line, (cells + [""] * width)[:width]
        else:
            raise InputError(
                f"{path}, line {line}: it has {len(cells):,} cells, and the table has {width:,} "
                f"columns. Mend the line: a cell that holds {dialect.delimiter!r} needs quotes. "
                "If the table was misread, set `delimiter` or `header` under `dataset`."
            )


def _stands_alone(cells: list[str]) -> bool:
    return not any(map(str.strip, islice(cells, 1, None)))


def _remarks(first_cells: pa.ChunkedArray, alone: Mask) -> Mask:
    """A cell alone is a row with missing values if it is a number, or a value of its column."""
    texts = pc.utf8_trim_whitespace(first_cells.cast(pa.string()).combine_chunks())
    is_value = np.array(pc.is_in(texts, texts.filter(~alone)), bool)
    is_number = np.isfinite([*readings(texts).values()]).any(axis=0)
    return np.asarray(alone & ~is_value & ~is_number)
