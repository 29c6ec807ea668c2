"""Cautions on a table that was read rightly, but will probably mislead."""

import re
from collections.abc import Callable

import numpy as np

from parambudget.data.account import Account, quoted, some
from parambudget.data.own.cells import Column, Numbers
from parambudget.data.own.features import labels_of
from parambudget.data.own.leaks import (
    Sampled,
    formula_for,
    names_subjects,
    subject_column,
    tells_the_class,
)
from parambudget.data.own.outliers import deciding_row, missing_codes, wild_rows
from parambudget.data.own.target import Target
from parambudget.data.splitting import Mask
from parambudget.records.streams import shuffled
from parambudget.study.own_data import OwnData

# In which leaks are looked for.
_MOST_ROWS = 10_000
_MOST_COLUMNS = 2000
_PIXEL_NAME = re.compile(r"(?i)(pixel|px)[\W_]?\d+(_\d+)?|\d+x\d+")
_FEWEST_PIXELS = 16
_MANY_SHARED = 0.05  # of the test rows


class Screening:
    """Takes in the columns one by one, as they are read, and then writes the cautions."""

    def __init__(
        self,
        target: Target,
        test: Mask,
        settings: OwnData,
        account: Account,
        place: Callable[[int], str],
        is_table: bool = True,
    ) -> None:
        """`place` tells where a row stands. An array is no table, and lacks a table's settings."""
        self._target, self._test, self._settings, self._account = target, test, settings, account
        self._place, self._is_table = place, is_table
        # No split has a negative seed. By its own stream, the sample would hold just its test rows.
        self._rows = np.sort(shuffled(np.array(-1), np.arange(1, len(test) + 1))[:_MOST_ROWS])
        self._sampled: dict[str, Sampled] = {}
        self._codes: dict[float, dict[str, int]] = {}  # the columns with each, and their counts
        self._wild: list[tuple[float, int, str, float]] = []  # distance, row, column and value
        if not target.classes:
            self._look_for_outliers(account.target, target.values)
        elif not isinstance(target.classes[0], str):
            self._take_codes(account.target, np.array(target.classes, float)[target.values])

    def add(self, column: Column, read_as: str) -> None:
        """`read_as` is the kind in the column's account."""
        if read_as == "number" and self._settings.scaling == "quantile":  # no rank is wild
            self._take_codes(column.name, column.numbers)
        elif read_as == "number":
            self._look_for_outliers(column.name, column.numbers)
        rows = self._rows
        known = ~column.missing[rows]
        if column.unreadable or not known.any() or len(self._sampled) == _MOST_COLUMNS:
            return
        has_text = read_as == "categories" or column.is_text[rows].any()
        cells = labels_of(column)[rows] if has_text else column.numbers[rows]
        codes = np.full(len(rows), -1)
        codes[known] = np.unique(cells[known], return_inverse=True)[1]
        self._sampled[column.name] = Sampled(
            codes, None if has_text else column.numbers[rows], is_input=read_as != "left out"
        )

    def finish(self) -> None:
        if sum(map(bool, map(_PIXEL_NAME.fullmatch, self._sampled))) >= _FEWEST_PIXELS:
            self._account.caution(
                "pixel_columns",
                self._settings.path,
                f"The columns of {self._settings.path} look like pixels, and each is scaled by "
                "itself, which blows up those that are nearly always blank. Set `shape` under "
                "`dataset`, such as `[28, 28]`.",
            )
            return
        self._caution_on_codes()
        self._caution_on_wild_values()
        self._caution_on_leaks()
        if self._is_table and not self._settings.time:
            self._caution_on_subjects()

    def _take_codes(self, name: str, numbers: Numbers) -> list[float]:
        found = missing_codes(numbers)
        for value, count in found.items():
            self._codes.setdefault(value, {})[name] = count
        return list(found)

    def _look_for_outliers(self, name: str, numbers: Numbers) -> None:
        numbers = np.where(np.isin(numbers, self._take_codes(name, numbers)), np.nan, numbers)
        deciding = {} if self._target.classes else deciding_row(numbers, self._test)
        for row, distance in (deciding | wild_rows(numbers)).items():
            self._wild.append((distance, row, name, numbers[row]))

    def _caution_on_codes(self) -> None:
        for value, counts in self._codes.items():
            where = some([f"{count:,} in “{name}”" for name, count in counts.items()])
            remedy = f"add `missing: [{value:.15g}]` under `dataset`"
            others = (c.numbers for name, c in self._sampled.items() if name not in counts)
            is_label = self._account.target not in counts and value in self._target.classes
            if is_label or any(value in numbers for numbers in others if numbers is not None):
                remedy = "empty those cells; the key `missing` would hit it in other columns too"
            self._account.caution(
                "coded_missing",
                ", ".join(counts),
                f"The value {value:.15g} stands apart from all others ({where}), and is used as a "
                "measurement. If it means that a value is missing, "
                f"{remedy if self._is_table else 'save NaN in its place'}.",
            )

    def _caution_on_wild_values(self) -> None:
        if not (wild := sorted(self._wild, reverse=True)):
            return
        cells = [
            f"{value:,.15g} in “{name}” at {self._place(row)} ({distance:,.0f} SDs, in the "
            f"{'test' if self._test[row] else 'training'} part)"
            for distance, row, name, value in wild
        ]
        are_inputs = any(name != self._account.target for _, _, name, _ in wild)
        self._account.caution(
            "wild_values",
            ", ".join(dict.fromkeys(name for _, _, name, _ in wild)),
            f"{'Some values lie' if len(cells) > 1 else 'A value lies'} far from the others: "
            f"{some(cells, 3)}. One such value can make most of the test error, or squeeze its "
            "column's scale in training. Check it, and mend or "
            f"remove it{', or list it under `missing`' * self._is_table}."
            f"{' If it is right, `scaling: quantile` tames an input.' * are_inputs}",
        )

    def _caution_on_leaks(self) -> None:
        inputs = {name: column for name, column in self._sampled.items() if column.is_input}
        values, target = self._target.values[self._rows], self._account.target
        names, classes = list[str](), self._target.classes
        if classes:
            shares = {n: share for n, c in inputs.items() if (share := tells_the_class(values, c))}
            names, least = list(shares), np.floor(1000 * min(shares.values(), default=0)) / 1000
            each = "each give" if len(names) > 1 else "alone gives"
            evidence = f"{quoted(names)} {each} the target “{target}” in {least:.1%} of the rows."
        # A count of few values is taken for classes, but may be a sum all the same.
        if not names and (not classes or (len(classes) > 2 and not isinstance(classes[0], str))):
            numbers = np.array(classes, float)[values] if classes else values
            kind, names = formula_for(numbers, inputs) or ("", [])
            evidence = f"The target “{target}” is {kind} of {quoted(names)}, almost exactly."
        if names:
            remedy = "list it under `ignore`" if self._is_table else "take it out of the array"
            self._account.caution(
                "leaking_columns",
                ", ".join(names),
                f"{evidence} The networks need learn nothing else. If such a column is not known "
                f"before the target is, {remedy}.",
            )

    def _caution_on_subjects(self) -> None:
        test = self._test[self._rows]
        # The share of the test rows whose value also stands in the training part.
        shared = {
            name: (np.isin(c.codes[test], c.codes[~test]) & (c.codes[test] >= 0)).sum()
            / max(1, test.sum())
            for name, c in self._sampled.items()
        }
        # Beside a `group`, only a column that is named like subjects may have been the better one.
        candidates = (
            name
            for name, share in shared.items()
            if share >= _MANY_SHARED and (not self._settings.group or names_subjects(name))
        )
        if not (
            found := subject_column(self._target.values[self._rows], self._sampled, candidates)
        ):
            return
        name, alike, likeness = found
        sample = f"In a sample of {_MOST_ROWS:,} rows, " if len(self._test) > _MOST_ROWS else ""
        remedy = "join the files, leave `test` out, and " if self._settings.test else ""
        self._account.caution(
            "repeated_subjects",
            name,
            f"{sample}{shared[name]:.0%} of the test rows share their “{name}” with training rows, "
            f"and such rows have similar {alike} (an intraclass correlation of {likeness:.2f}). A "
            "network can score by recognising them, which can reverse a verdict. To test on new "
            f"ones, {remedy}set `group: {name}` under `dataset`.",
        )
