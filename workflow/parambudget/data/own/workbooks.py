"""Excel's and LibreOffice's workbooks, and Stata's files. pandas reads both."""

import struct
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from parambudget.data.account import quoted
from parambudget.data.own.delimited import read_delimited
from parambudget.data.own.sheet import Sheet, TableError, tidy, typed_sheet
from parambudget.data.own.text_file import TextFile
from parambudget.data.source import MAX_WORKBOOK_BYTES, require_within_limits
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

_FEWEST_ROWS = 3  # of two cells or more, in a sheet that holds a table


def read_workbook(path: Path, settings: OwnData, training_names: Sequence[str] = ()) -> Sheet:
    """Read a sheet as the CSV that it would be saved as, so that the same rules find its table."""
    if (size := path.stat().st_size) > MAX_WORKBOOK_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes, and the limit for a workbook is {MAX_WORKBOOK_BYTES:,}. "
            "Save the table as CSV or Parquet."
        )
    try:
        sheets = pd.read_excel(
            path, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except (CalamineError, ValueError) as error:
        raise InputError(
            f"{path} cannot be read as a workbook ({error}). Save it again without a password or, "
            "if it is text, end its name in .csv."
        ) from error
    name = _chosen_sheet(sheets, path, settings.sheet, is_test=bool(training_names))
    cells = sheets[name].loc[:, (sheets[name] != "").any()]
    # With no line break inside a cell, a line of the text is a row of the sheet.
    cells = cells.map(lambda cell: tidy(cell) if isinstance(cell, str) else cell)
    text = TextFile(path, cells.to_csv(header=False, index=False).encode(), "utf-8")
    as_csv = settings.model_copy(update={"delimiter": ","})
    sheet = read_delimited(text, as_csv, training_names, unit="row")
    return replace(sheet, form=f"a workbook, sheet “{name}”")


def _chosen_sheet(
    sheets: dict[str, pd.DataFrame], path: Path, wanted: str | None, is_test: bool
) -> str:
    tables = [
        name
        for name, cells in sheets.items()
        if ((cells != "").sum(axis=1) > 1).sum() >= _FEWEST_ROWS
    ]
    if named := [name for name in sheets if tidy(name).casefold() == tidy(wanted or "").casefold()]:
        return named[0]
    if wanted and not (is_test and len(tables) == 1):
        raise InputError(
            f"dataset.sheet: {path} has no sheet `{wanted}`. It has {quoted(sheets)}; name one."
        )
    if len(tables) > 1:
        raise TableError(
            f"{path} has a table on each of the sheets {quoted(tables)}.",
            "Name one with `sheet` under `dataset`.",
        )
    if not tables:
        raise InputError(f"{path} has no sheet with a table. Check the file.")
    return tables[0]


def read_stata(path: Path, settings: OwnData) -> Sheet:
    """A column whose values all have labels holds categories, unless the study says otherwise."""
    require_within_limits(path, path.stat().st_size // 8)  # a value takes at most 8 bytes
    table, actions = _stata_table(path, with_labels=False), []
    try:
        labelled = _stata_table(path, with_labels=True).select_dtypes("category")
    except InputError:  # The numbers were readable, so the labels are at fault.
        labelled = pd.DataFrame()
        actions.append(
            f"Some value labels of {path.name} stand for several numbers, so all columns are read "
            "as their numbers (`categorical` names those that are categories)."
        )
    for name in labelled:
        labels = [each for each in labelled[name].cat.categories if isinstance(each, str)]
        if str(name).casefold() in map(str.casefold, settings.numeric):
            continue
        if len(labels) == len(labelled[name].cat.categories):
            table[name] = labelled[name]
        elif labels:
            actions.append(
                f"In “{name}”, only some values have labels ({quoted(labels)}), so all are read as "
                "numbers (`missing` names any that are none)."
            )
    sheet = typed_sheet(path, "Stata", pa.Table.from_pandas(table, preserve_index=False))
    return replace(sheet, actions=actions)


def _stata_table(path: Path, with_labels: bool) -> pd.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):
            return pd.read_stata(path, convert_categoricals=with_labels)
    except (ValueError, KeyError, EOFError, struct.error) as error:
        raise InputError(
            f"{path} cannot be read as a Stata file. Save it again, or as CSV."
        ) from error
