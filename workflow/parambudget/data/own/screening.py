"""Checks that stop a study whose result would mislead: leaks, wild targets and made-up rows."""

import json
from collections.abc import Callable, Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from parambudget.data.account import Account, quoted, some
from parambudget.data.own.cells import Column, Numbers, has_fractions, listed_numbers
from parambudget.data.own.features import Feature, labels_of, without_codes
from parambudget.data.own.leaks import (
    Sampled,
    formula_for,
    other_indicators,
    parts_of,
    tells_the_class,
)
from parambudget.data.own.outliers import deciding_row, missing_codes, outweighing_rows, wild_rows
from parambudget.data.own.oversampling import made_up_class
from parambudget.data.own.subjects import are_numbered, has_stems, stems_of
from parambudget.data.own.target import Target
from parambudget.data.splitting import Mask
from parambudget.records.streams import shuffled
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

# Leaks and subjects are looked for in a sample of this size.
_MOST_ROWS = 10_000
_MOST_COLUMNS = 2000
_MOST_MEASUREMENTS = 12  # Made-up rows are looked for in this many columns, in all rows.


class Screening:
    """Takes in the columns one by one, as they are read, and then judges them together."""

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
        # No split has the seed -1. With a split's seed, the sample would be just its test rows.
        self.rows = np.sort(shuffled(np.array(-1), np.arange(1, len(test) + 1))[:_MOST_ROWS])
        self.sampled: dict[str, Sampled] = {}
        self._measurements: list[Numbers] = []
        self._wild: list[tuple[float, str]] = []  # how far a value lies, and where it stands

    def add(self, column: Column, feature: Feature) -> None:
        read_as, rows = feature.account.kind, self.rows
        numbers = without_codes(feature.codes, column.numbers)
        if read_as == "number":
            self._add_numbers(column.name, numbers)
        known = ~(column.missing[rows] | np.isin(column.numbers[rows], feature.codes))
        if column.unreadable or not known.any() or len(self.sampled) == _MOST_COLUMNS:
            return
        cells: NDArray[Any] = numbers[rows]
        is_input, has_words, is_by_stem = read_as != "left out", False, False
        if has_text := read_as == "categories" or column.is_text[rows].any():
            cells = labels_of(column)[rows]
            has_words = not are_numbered(cells[known])
            if is_by_stem := not is_input and has_stems(cells[known]):
                cells = stems_of(cells)
        codes = np.full(len(rows), -1)
        codes[known] = np.unique(cells[known], return_inverse=True)[1]
        self.sampled[column.name] = Sampled(
            codes, None if has_text else cells, is_input, has_words, is_by_stem
        )

    def _add_numbers(self, name: str, numbers: Numbers) -> None:
        has_room = self._target.classes and len(self._measurements) < _MOST_MEASUREMENTS
        if has_room and has_fractions(numbers):
            self._measurements.append(numbers)
        if self._settings.scaling == "standard":  # the others bound an input
            deciding = {} if self._target.classes else deciding_row(numbers, self._test)
            for row, distance in (deciding | wild_rows(numbers)).items():
                self._wild.append((distance, self._cell(name, numbers, row)))

    def _cell(self, name: str, numbers: Numbers, row: int) -> str:
        return f"{numbers[row]:,.15g} in “{name}” at {self._place(row)}"

    def finish(self, meant: Collection[str], is_test_given: bool) -> None:
        """Run the checks. The columns in `meant` have a stated type, and so are not doubted."""
        if not (self._target.classes and self._account.target in meant):
            self._check_target()
        self._refuse_leaks(meant)
        if self._measurements and not self._settings.independent_rows:
            self._refuse_made_up_rows(self._test if is_test_given else np.ones_like(self._test))
        if wild := [cell for _, cell in sorted(self._wild, reverse=True)]:
            self._account.caution(
                "wild_values",
                self._settings.path,
                f"`scaling: standard` does not bound values that lie far out: {some(wild, 3)}. One "
                "of them can make most of the test error, or squeeze its column's scale.",
            )

    def _target_numbers(self) -> NDArray[Any]:
        """The target's numbers as the file has them, even if they are taken for classes."""
        values, classes = self._target.values, self._target.classes
        return np.array(classes, float)[values] if classes else values

    def _check_target(self) -> None:
        name, classes = self._account.target, self._target.classes
        if classes and isinstance(classes[0], str):
            return
        numbers = self._target_numbers()
        real = listed_numbers(self._settings.not_missing, self._settings)
        heavy = [] if classes else outweighing_rows(numbers)
        far_out = wild_rows(numbers) if heavy else {}
        wild = [numbers[row] for row in heavy if row in far_out]
        # A zero, however far from the rest, is more often a result than a code.
        if doubted := [v for v in (*missing_codes(numbers), *wild) if v and v not in real]:
            rows = np.flatnonzero(np.isin(numbers, doubted))
            spelled = list(dict.fromkeys(f"{value:.15g}" for value in doubted))
            listing, drop = f"[{', '.join(spelled)}]", "save NaN in its place"
            if self._is_table:
                drop = f"empty those cells, or set `missing: {listing}` for all columns"
            raise InputError(
                f"{self._place(int(rows[0]))}: the target “{name}” is {' or '.join(spelled)} in "
                f"{len(rows):,} of the rows, far from all its other values. If that is a mistake "
                f"or means “no value”, {drop}. If it is real, set `not_missing: {listing}` under "
                "`dataset`."
            )
        if heavy:
            cells = some([self._cell(name, numbers, row) for row in heavy])
            self._account.caution(
                "heavy_target",
                name,
                f"Over half of the target's variance comes from {cells}. Squared errors and the "
                "default margin speak mostly of that. `primary: test_mae` under `analysis` does so "
                "less, as does the logarithm of the target.",
            )

    def _refuse_leaks(self, meant: Collection[str]) -> None:
        names, evidence = self._leak()
        if not (inputs := [name for name in names if self.sampled[name].is_input]):
            return
        if not (doubted := [name for name in inputs if name not in meant]):
            self._account.actions.append(f"{evidence} The study names that as meant.")
            return
        keys = ("categorical" if self.sampled[n].numbers is None else "numeric" for n in doubted)
        listing = json.dumps(doubted, ensure_ascii=False)
        drop = f"set `ignore: {listing}` under `dataset`" if self._is_table else "remove it"
        raise InputError(
            f"{self._settings.path}: {evidence[0].lower()}{evidence[1:]} A network would need to "
            f"learn nothing else. If that is not known before the target is, {drop}. If it is "
            f"meant, list it under `dataset.{'` or `'.join(dict.fromkeys(keys))}`."
        )

    def _leak(self) -> tuple[list[str], str]:
        """The columns that give the target away, ignored ones too, and a sentence that says how."""
        inputs = {name: column for name, column in self.sampled.items() if column.is_input}
        values, classes = self._target.values[self.rows], self._target.classes
        target = f"target “{self._account.target}”"
        if len(classes) == 2 and (names := other_indicators(values, self.sampled)):
            found = f"The {target} is one of several indicator columns, beside {quoted(names)}."
            if inputs.keys() & names:
                return names, found
        shares = {n: tells_the_class(values, c) for n, c in inputs.items()} if classes else {}
        if names := [name for name, share in shares.items() if share]:
            least = np.floor(1000 * min(filter(None, shares.values()))) / 1000
            which = quoted(names) if len(names) == 1 else f"each of {quoted(names)}"
            return names, f"In {least:.1%} of the rows, {which} alone gives the {target}."
        # A count of few values is taken for classes, but may be a sum all the same.
        if classes and (len(classes) == 2 or isinstance(classes[0], str)):
            return [], ""
        numbers = self._target_numbers()[self.rows]
        kind, names = formula_for(numbers, inputs) or ("the sum", [])
        if not names and self._settings.ignore:
            names = parts_of(numbers, self.sampled)
        return names, f"The {target} is {kind} of {quoted(names)}, almost exactly."

    def _refuse_made_up_rows(self, tested: Mask) -> None:
        measurements = np.column_stack(self._measurements)
        if found := made_up_class(self._target.values, measurements, tested):
            raise InputError(
                f"{self._settings.test or self._settings.path}: about {found[1]:.0%} of the rows "
                f"of the class “{self._target.classes[found[0]]}” seem to be made up between "
                "two others, as SMOTE makes them, so the test would hold mixtures of training "
                "rows. Use the original file, with `class_weights: balanced` under `training`. If "
                "the rows are real, set `independent_rows: true` under `dataset`."
            )
