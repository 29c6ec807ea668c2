"""A Parquet file, or a folder of its parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import dataset

from parambudget.data.own.sheet import Sheet, distinct_names
from parambudget.data.source import require_within_limits
from parambudget.system.errors import InputError


def read_parquet(path: Path) -> Sheet:
    partitioning = "hive" if path.is_dir() else None
    with _damage_named(path):
        stored = dataset.dataset(path, format="parquet", partitioning=partitioning)
        rows, names = stored.count_rows(), stored.schema.names
    require_within_limits(path, rows * len(names))
    with _damage_named(path):
        table = stored.to_table()
    if not rows:
        raise InputError(f"{path} has no rows. Check the file.")
    indexes = (table.schema.pandas_metadata or {}).get("index_columns", [])
    return Sheet(
        path,
        "Parquet",
        distinct_names(names),
        table.column,
        np.arange(1, rows + 1),
        indexes=frozenset(name for name in indexes if isinstance(name, str)),
    )


@contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{path} cannot be read as Parquet ({cause}). Save it again.") from error
