"""A table and its test file joined into one, whose cells can still be traced to their lines."""

from collections.abc import Sequence
from difflib import get_close_matches

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, some
from parambudget.data.own.cells import Cells, Column, Numbers, is_currency
from parambudget.data.own.sheet import Sheet, TableError, rows_left_out, tidy
from parambudget.data.splitting import Mask
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

LARGEST_NUMBER = 1e30  # A sum of such numbers' squares must stay finite.


class SourceTable:
    def __init__(self, sheets: Sequence[Sheet], settings: OwnData, account: Account) -> None:
        self.path, self.names, self.indexes = sheets[0].path, sheets[0].names, sheets[0].indexes
        self.declared = sheets[0].declared
        self._parts, self.account = [Cells(sheet, settings) for sheet in sheets], account
        for sheet in sheets:
            size = f"{len(sheet.places):,} rows and {len(sheet.names):,} columns"
            account.files.append(f"{sheet.path}: {sheet.form}; {size}")
            account.left_out += sheet.left_out
            account.actions += sheet.actions

    @property
    def in_test_file(self) -> Mask | None:
        sizes = [len(part.rows) for part in self._parts]
        return np.repeat([False, True], sizes) if len(sizes) > 1 else None

    @property
    def file_rows(self) -> NDArray[np.intp]:
        """Each row's position among those below the header of its file."""
        return np.concatenate(
            [
                part.rows + np.searchsorted(part.sheet.other_places, part.sheet.places[part.rows])
                for part in self._parts
            ]
        )

    def find(self, wanted: str | None, key: str) -> str:
        """The column that a setting names. Capitals matter only where they tell two apart."""
        wanted = tidy(wanted or "")
        alike = [name for name in self.names if name.casefold() == wanted.casefold()]
        if not (found := [name for name in alike if name == wanted] or alike):
            problem = f"has no column `{wanted}`" if wanted else "needs a column to predict"
            names = get_close_matches(wanted, self.names, n=1) or self.names
            raise TableError(f"{self.path} {problem}. It has {some(names)}; name one.", key=key)
        if len(found) > 1 or f"{found[0]} (2)" in self.names:
            raise TableError(f"{self.path} has two columns `{wanted}`. Rename one.", key=key)
        return found[0]

    def is_in_every_file(self, name: str) -> bool:
        return all(name in part for part in self._parts)

    def column(self, name: str) -> Column:
        if not self.is_in_every_file(name):
            raise InputError(
                f"{self._parts[-1].sheet.path} lacks the column `{name}` of {self.path}. Add it "
                "there, or list it under `dataset.ignore`. If that file has no header and no "
                "labels, leave `test` out."
            )
        first, *others = (part.column(name) for part in self._parts)
        if not others:
            return first
        (second,) = others
        self._require_one_unit(first, second)
        ambiguous = first.ambiguous
        if ambiguous is None and second.ambiguous is not None:
            ambiguous = len(first.numbers) + second.ambiguous
        return Column(
            name,
            np.concatenate([first.numbers, second.numbers]),
            np.concatenate([first.missing, second.missing]),
            lambda: np.concatenate([first.texts(), second.texts()]),
            first.unit,
            ambiguous,
            first.unreadable or second.unreadable,
        )

    def _require_one_unit(self, *columns: Column) -> None:
        units = [column.unit for column in columns if np.nan_to_num(column.numbers).any()]
        if len(set(units)) > 1 and (all(units) or not is_currency("".join(units))):
            first, second = (f"in {unit}" if unit else "without a unit" for unit in units)
            raise InputError(
                f"The column `{columns[0].name}` is {first} in {self.path}, and {second} in "
                f"{self._parts[-1].sheet.path}. Write both alike."
            )

    def numbers(self, column: Column, remedy: str) -> Numbers:
        """A column's numbers, NaN where missing. `remedy` says how to take it as something else."""
        if column.is_text.any():
            raise InputError(
                f"{self.cell(column, int(column.is_text.argmax()))} is no number. Mend it, or list "
                f"it under `dataset.missing`, or {remedy}."
            )
        if column.ambiguous is not None:
            raise TableError(
                f"{self.cell(column, column.ambiguous)} may have decimals or thousands.",
                "Set `decimal: '.'` or `decimal: ','` under `dataset`.",
            )
        if (huge := np.abs(column.numbers) > LARGEST_NUMBER).any():
            raise TableError(
                f"{self.cell(column, int(huge.argmax()))} is beyond ±{LARGEST_NUMBER:g}.",
                "Mend it, or list it under `dataset.missing`.",
            )
        return column.numbers

    def place(self, row: int) -> str:
        first = len(self._parts[0].rows)
        part, own = (self._parts[0], row) if row < first else (self._parts[1], row - first)
        return f"{part.sheet.path}, {part.sheet.unit} {part.sheet.places[part.rows[own]]}"

    def cell(self, column: Column, row: int) -> str:
        """Name a cell's file, line, column and text, to begin a message."""
        return f"{self.place(row)}, column `{column.name}`: “{column.texts()[row]!s:.60}”"

    def leave_out(self, rows: Mask, why: str) -> None:
        for part, own in zip(self._parts, np.split(rows, [len(self._parts[0].rows)]), strict=False):
            sheet = part.sheet
            if own.all():
                raise InputError(f"{sheet.path} has no row to use ({why}). Check the file.")
            places = sheet.places[part.rows[own]].tolist()
            self.account.left_out += rows_left_out(sheet.path, sheet.unit, places, why)
            part.rows = part.rows[~own]
