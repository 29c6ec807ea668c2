"""Tables on disk: the columns that name a row's dataset and condition, and text that stays text."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parambudget.study.conditions import Condition
from parambudget.system.errors import InputError
from parambudget.system.files import atomic_file

# Named, or pandas would read an architecture called 007 as a number.
_TEXT_COLUMNS = (
    "dataset",
    "architecture",
    "a",
    "b",
    "widths",
    "family",
    "options",
    "settings",
    "run",
    "note",
    "model",
    "settled_by",
    "test",
    "about",
    "text",
    "sample",
    # In the add-ons' tables, which `load` opens without knowing the add-ons.
    "module",
    "other_verdict",
    "other_reading",
    "three_seed_studies",
)
_COUNTS_WITH_GAPS = (
    "best_epoch",
    "epochs_to_90",
    "steps",
    "steps_to_threshold",
    "reached_threshold",
    "seeds_needed",
    "splits_needed",
    "beats_trivial",
    "budget",
    "off_budget",
    "rounds",
    "non_embedding",
    "tokens",
    # In the add-ons' tables.
    "relu_units",
    "dead_units",
    "initial_regions",
    "initial_pieces",
)
# A spreadsheet runs a cell that starts so as a formula, unless an apostrophe comes first.
_FORMULA = r"('*\s*[=+\-@])"
GUARD = f"^'(?={_FORMULA})"
_NEEDS_QUOTES = re.compile(r'[,"\n\r]')
_ROWS_AT_ONCE = 20_000


def write_table(table: pd.DataFrame, path: Path) -> None:
    with atomic_file(path) as file:
        file.write(csv_header(table))
        file.writelines(csv_rows(table))


def csv_header(table: pd.DataFrame) -> bytes:
    return f"{','.join(map(_quoted, table.columns))}\n".encode()


def csv_rows(table: pd.DataFrame) -> Iterator[bytes]:
    """Blocks of lines as `to_csv` writes them, which takes several times as long."""
    texts = {name for name in table.columns if _is_text(table[name])}
    for start in range(0, len(table), _ROWS_AT_ONCE):
        block = table.iloc[start : start + _ROWS_AT_ONCE]
        columns = [_cells(column, name in texts) for name, column in block.items()]
        yield ("\n".join(map(",".join, zip(*columns, strict=True))) + "\n").encode()


def _cells(column: "pd.Series[Any]", is_text: bool) -> list[str]:
    """Spell each distinct value once, since a long table repeats most of them."""
    if column.dtype in (np.float32, np.float64):
        numbers = column.to_numpy()
        # By their bits, which tell 0.0 from -0.0.
        codes, bits = pd.factorize(numbers.view(f"i{numbers.itemsize}"))
        codes[np.isnan(numbers)] = -1
        distinct = bits.view(numbers.dtype)
        # Python spells its own floats quicker, but would give a float32 too many digits.
        spelled = list(map(str, distinct.tolist() if column.dtype == np.float64 else distinct))
    else:
        # Objects are spelled first, since 1, 1.0 and True count as equal.
        codes, values = (column.astype("str") if column.dtype == object else column).factorize()
        spelled = values.astype("str").tolist()
        if is_text:
            spelled = [re.sub(f"^{_FORMULA}", r"'\1", text) for text in spelled]
        spelled = list(map(_quoted, spelled))
    cells: list[str] = np.array([*spelled, ""], object)[codes].tolist()  # -1 is a missing value.
    return cells


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def read_table(path: Path) -> pd.DataFrame:
    types = dict.fromkeys(_TEXT_COLUMNS, "str") | dict.fromkeys(_COUNTS_WITH_GAPS, "Int64")
    types |= dict.fromkeys(("may_be_best", "may_be_best_depth"), "boolean")
    try:
        table = pd.read_csv(path, dtype=types, keep_default_na=False, na_values=[""])
    except ValueError as error:
        raise InputError(f"{path} is damaged. Delete it and run the study again.") from error
    return table.assign(**{n: _unguarded(table[n]) for n in table.columns if _is_text(table[n])})


def _unguarded(column: "pd.Series[str]") -> "pd.Series[str]":
    # Once for each text, which a long table repeats many times.
    texts = {text: re.sub(GUARD, "", text) for text in column.dropna().unique()}
    return column.map(texts).astype("str")


def _is_text(column: "pd.Series[str]") -> bool:
    if str(column.name).startswith("arguments."):  # of a user's model, which may be words
        return bool(pd.to_numeric(column.dropna(), errors="coerce").isna().any())
    return column.name in _TEXT_COLUMNS


def joined(tables: Iterable[tuple[Condition, pd.DataFrame]]) -> pd.DataFrame:
    return pd.concat([_labelled(table, c) for c, table in tables], ignore_index=True)


def over_datasets(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Join the tables of datasets under their names. A study without `datasets` has no name."""
    if "" in tables:
        return tables[""]
    named = (table.assign(dataset=name)[["dataset", *table]] for name, table in tables.items())
    return pd.concat(named, ignore_index=True)


def rows_under(condition: Condition, table: pd.DataFrame) -> pd.DataFrame:
    return table[table["condition"] == condition.name] if condition.name else table


def _labelled(table: pd.DataFrame, condition: Condition) -> pd.DataFrame:
    if not condition.name:
        return table
    labels = {"condition": condition.name} | condition.settings
    # As objects, so that whole numbers stay whole beside the rows of no condition.
    front = pd.DataFrame(labels, index=table.index, dtype=object)
    # A varied `epochs` takes the place of the count of finished epochs.
    return front.join(table.drop(columns=list(labels), errors="ignore"))
