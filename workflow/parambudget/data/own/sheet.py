"""A file's table before its cells are interpreted, and the readers of Parquet and JSON Lines."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from parambudget.data.account import with_noun
from parambudget.data.source import require_within_limits
from parambudget.system.errors import InputError

Kind = Literal["numeric", "categorical"]

# Marks that show nothing: a soft hyphen, zero-width spaces, and those of the direction of writing.
INVISIBLE_MARKS = "[\u00ad\u061c\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]"
# A joiner is part of the spelling in some scripts, but never beside a Latin letter or at an end.
_INVISIBLE = re.compile(
    f"{INVISIBLE_MARKS}|(?<![^\0-\x7f])[\u200c\u200d]|[\u200c\u200d](?![^\0-\x7f])"
)


class TableError(InputError):
    """A fault in a table, with the parts of its message that name a study's keys kept apart.

    `parambudget compare` reads tables too, and has no such keys.
    """

    def __init__(self, problem: str, remedy: str = "", key: str = "") -> None:
        message = f"{problem} {remedy}" if remedy else problem
        super().__init__(f"dataset.{key}: {message}" if key else message)
        self.problem, self.remedy, self.key = problem, remedy, key


@dataclass(frozen=True)
class Sheet:
    path: Path
    form: str  # the file's format, in words
    names: list[str]
    cells: Callable[[int], pa.ChunkedArray]  # gives the column at a position
    places: NDArray[np.int64]  # each row's number, as the user counts them
    unit: str = "row"  # or "line": what the places count
    indexes: frozenset[str] = frozenset()  # the columns that are known to be a saved index
    usual_decimal: str | None = "."  # what 1.234 is read with, unless the file shows otherwise
    left_out: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    declared: Mapping[str, Kind] = field(default_factory=dict)  # the types that the file states
    # The places below the header that hold no data, but that a data frame would count as rows.
    other_places: Sequence[int] = ()


def rows_left_out(path: Path, unit: str, places: Sequence[int], why: str) -> list[str]:
    """A sentence that names these rows, or none if there are no rows."""
    if not places:
        return []
    rows = "1 row" if len(places) == 1 else f"{len(places):,} rows"
    return [f"{rows} of {path.name} ({with_noun(unit, places)}): {why}."]


def tidy(text: str) -> str:
    """Spell alike what looks alike: no invisible marks, single spaces, and composed accents."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def distinct_names(names: Iterable[str]) -> list[str]:
    """Name unnamed columns by their position, and number the repeats of a name."""
    seen: Counter[str] = Counter()
    result = []
    for position, given in enumerate(names, start=1):
        name = tidy(given) or f"column_{position}"
        seen[name] += 1
        result.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return result


def read_parquet(path: Path) -> Sheet:
    from pyarrow import dataset  # late, since it takes half a second

    partitioning = "hive" if path.is_dir() else None
    with _named_if_damaged(path):
        stored = dataset.dataset(path, format="parquet", partitioning=partitioning)
        rows, names = stored.count_rows(), stored.schema.names
    require_within_limits(path, rows * len(names))
    with _named_if_damaged(path):
        table = stored.to_table()
    return typed_sheet(path, "Parquet", table)


def read_json_lines(path: Path) -> Sheet:
    """A nested object gives a column for each of its keys, such as `config.seed`."""
    from pyarrow import json

    with _named_if_damaged(path, "JSON Lines"):
        table = json.read_json(path)
    while any(pa.types.is_struct(each.type) for each in table.schema):
        table = table.flatten()
    require_within_limits(path, table.num_rows * table.num_columns)
    return typed_sheet(path, "JSON Lines", table)


def typed_sheet(path: Path, form: str, table: pa.Table) -> Sheet:
    """The sheet of a file whose columns have types."""
    if not table.num_rows:
        raise InputError(f"{path} has no rows. Check the file.")
    names, notes = distinct_names(table.schema.names), table.schema.pandas_metadata or {}
    # Categories that are numbers come back from Parquet as plain numbers, with just this note.
    noted = [c["field_name"] for c in notes.get("columns", []) if c["pandas_type"] == "categorical"]
    return Sheet(
        path,
        form,
        names,
        table.column,
        np.arange(1, table.num_rows + 1),
        indexes=frozenset(name for name in notes.get("index_columns", []) if isinstance(name, str)),
        declared={
            name: "categorical"
            for name, own in zip(names, table.schema, strict=True)
            if pa.types.is_dictionary(own.type) or own.name in noted
        },
    )


@contextmanager
def _named_if_damaged(path: Path, form: str = "Parquet") -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{path} cannot be read as {form} ({cause}). Save it again.") from error
