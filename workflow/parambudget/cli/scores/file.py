"""A file of scores: which of its rows are results, and what its columns stand for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from parambudget.analysis.csv_files import GUARD
from parambudget.cli.scores.metric_names import words_of
from parambudget.cli.scores.names import is_named_like, is_summary
from parambudget.data.account import Account, quoted, with_noun
from parambudget.data.own.cells import Numbers
from parambudget.data.own.features import labels_of
from parambudget.data.own.formats import format_of
from parambudget.data.own.sheet import Sheet, rows_left_out
from parambudget.data.own.table import SourceTable
from parambudget.data.own.tabular import read_sheet
from parambudget.study.own_data import OwnData
from parambudget.system.errors import InputError

# Columns of the runs, named so that no metric's own column can take their place.
SCORE, METRIC, ROW = "(score)", "(metric)", "(row)"

# Columns of a study's own runs.csv, which tell what runs share their streams.
OF_A_STUDY = ("family", "widths", "options", "run", "status")
_TEST_PARTS = ("test", "testing", "holdout")
_OTHER_PARTS = ("val", "valid", "validation", "dev", "eval")
_PARTS = {*_TEST_PARTS, *_OTHER_PARTS, "train", "training"}
# The spread after a paper's score, as in 0.81 ± 0.004 or 0.81 (0.004), and marks of the best one.
_SPREAD = r"(\d[%*}$]*)\s*(?:(?:±|\+/?-|\$?\\pm).*|\([-±\d.,%\s]+\)\W*)$"
_MARKS = r"\\(?:textbf|mathbf|underline)|[*{}†‡$•◦∘●○]"


@dataclass(frozen=True)
class Request:
    path: Path
    metrics: tuple[str, ...]  # each dataset takes the first that it has values of
    columns: dict[str, str | None]  # the column for each role, or None to look for it
    test_share: float | None = None
    higher_is_better: bool | None = None
    shared: bool = False  # whether each pair is compared on what both have


class ScoreFile:
    def __init__(self, request: Request) -> None:
        self.request, self.path = request, request.path
        if not self.path.is_file():
            raise InputError(f"there is no file {self.path.absolute()}. Name a table of scores.")
        if format_of(self.path) == "NPZ":
            raise InputError(f"{self.path} is no table. Save the scores as CSV.")
        settings = OwnData(path=str(self.path))
        self._sheet = sheet = read_sheet(self.path, settings)
        self.table = SourceTable([sheet], settings, Account())
        self._bare = SourceTable([_without_spreads(sheet)], settings, Account())
        self.names, self.readings, self.left_out = sheet.names, [*sheet.actions], [*sheet.left_out]
        self.labels = cache(self._labels)
        self.is_from_a_study = {*OF_A_STUDY} <= {*self.names}
        self.is_from_scikit_learn = False
        self.are_summaries = np.zeros(len(sheet.places), bool)
        self.part_column = next(filter(self._holds_parts, self.names), None)
        self.given = {
            role: name
            for role, wanted in request.columns.items()
            if wanted and (name := self.table.find(wanted, role)) != self.part_column
        }

    def _labels(self, name: str) -> "pd.Series[str]":
        labels = pd.Series(labels_of(self.table.column(name))).astype(str)
        return labels.str.replace(re.compile(GUARD), "", regex=True)

    def scores(self, name: str) -> Numbers:
        column = self._bare.column(name)
        column = replace(column, missing=column.missing | self.are_summaries)
        if self.request.shared and column.is_text.any():  # words such as “timeout”
            has_no_digit = ~pd.Series(column.texts()).str.contains(r"\d").to_numpy(bool)
            column = replace(column, missing=column.missing | has_no_digit)
        if column.is_text.any():
            raise InputError(
                f"{self._bare.cell(column, int(column.is_text.argmax()))} is no number. Mend it "
                "or, if it marks a failed run, pass --shared to leave such runs out."
            )
        if np.isinf(column.numbers).any():
            row = int(np.isinf(column.numbers).argmax())
            raise InputError(f"{self._bare.cell(column, row)} is no score. Mend or empty it.")
        return self._bare.numbers(column, "")

    def holds_scores(self, name: str) -> bool:
        """Whether a column has numbers, and otherwise only a few words, such as “timeout”."""
        column = self._bare.column(name)
        count = np.isfinite(column.numbers).sum()
        words = {*column.texts()[column.is_text]} if column.is_text.any() else set()
        return bool(count and len(words) <= max(2, count - 1))

    def leave_out_summaries(self, name: str) -> None:
        labels = self.labels(name)
        found = list(filter(is_summary, labels.unique()))
        self.are_summaries |= (rows := labels.isin(found).to_numpy())
        places, why = self._sheet.places[rows].tolist(), f"summaries ({quoted(found)})"
        self.left_out += rows_left_out(self.path, self._sheet.unit, places, why)

    def has_spreads(self, name: str) -> bool:
        return bool(self.labels(name).str.extract(_SPREAD)[0].count())

    def column_for(self, role: str) -> str | None:
        """Find the column for a role such as `seed`.

        It is the one that a flag names, or that has the role's name, or else the only one with a
        usual name for that role.
        """
        if role in self.given:
            return self.given[role]
        taken = {*self.given.values(), self.part_column}
        fitting = [n for n in self.names if n not in taken and is_named_like(role, n)]
        if exact := [name for name in fitting if name.casefold() == role]:
            return exact[0]
        # Columns that divide the rows alike are one, and of `task` and `task_id` the first counts.
        fitting.sort(key=lambda name: words_of(name)[-1] == "id", reverse=True)
        ways = {pd.factorize(self.labels(name))[0].tobytes(): name for name in fitting}
        varied = [name for name in ways.values() if self.labels(name).nunique() > 1]
        if len(varied) > 1 and role in self.request.columns:
            raise InputError(
                f"{self.path}: each of {quoted(sorted(varied))} may name the {role}. Choose one "
                f"with --{role}."
            )
        if varied:
            return varied[0]
        return fitting[0] if fitting and role == "metric" else None

    def _holds_parts(self, name: str) -> bool:
        """Whether a column holds only words such as train and test."""
        cells = self._sheet.cells(self.names.index(name))
        if pa.types.is_nested(cells.type) or str(cells[0]).strip().lower() not in _PARTS:
            return False
        return {*self.labels(name).str.lower()} <= _PARTS

    def held_out(self, runs: pd.DataFrame) -> pd.DataFrame:
        """Of rows for the training, validation and test part, keep those of the test."""
        if not self.part_column:
            return runs
        parts = self.labels(self.part_column).str.lower().to_numpy()[runs[ROW]]
        if not (usable := [part for part in (*_TEST_PARTS, *_OTHER_PARTS) if part in parts]):
            raise InputError(f"{self.path}: `{self.part_column}` has no test rows. Add them.")
        self.readings.append(
            f"`{self.part_column}` names parts of the data, not splits, so only the rows of "
            f"“{usable[0]}” count."
        )
        return runs[pd.Series(parts == usable[0], runs.index)]

    def places(self, rows: Iterable[int], most: int) -> str:
        places = self._sheet.places[sorted(set(rows))].tolist()
        return with_noun(self._sheet.unit, places, most)


def _without_spreads(sheet: Sheet) -> Sheet:
    def cells(position: int) -> pa.ChunkedArray:
        own = sheet.cells(position)
        if not (pa.types.is_dictionary(own.type) or "string" in str(own.type)):
            return own
        bare = pc.replace_substring_regex(own.cast(pa.string()), _SPREAD, r"\1")
        return pc.replace_substring_regex(bare, _MARKS, "").dictionary_encode()

    return replace(sheet, cells=cache(cells))
