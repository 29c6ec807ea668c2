"""A finished study, as `parambudget.load` returns it."""

from __future__ import annotations

from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parambudget.analysis.csv_files import read_table
from parambudget.analysis.predictions import predictions_table
from parambudget.data.prepared import data_for, map_prepared, validation_rows
from parambudget.data.reading import read_or_fetch
from parambudget.learners.families import network_with
from parambudget.planning.plan import StudyPlan
from parambudget.records.datasets import Scaling
from parambudget.store.answers import Answer
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.study.conditions import conditions
from parambudget.system.errors import InputError
from parambudget.system.layout import STORE_NAME, StudyFolder

if TYPE_CHECKING:
    from torch import nn

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Data:
    """A `y` holds positions in `classes`, or a regression's (value − target.mean) / target.sd.

    For a text, a row is a window. `x` holds such positions too, and `y` has −100 past the end.
    """

    x_train: NDArray[Any] = field(repr=False)
    y_train: NDArray[Any] = field(repr=False)
    x_test: NDArray[Any] = field(repr=False)
    y_test: NDArray[Any] = field(repr=False)
    is_validation: NDArray[np.bool_] | None = field(repr=False)  # for each training example
    classes: tuple[int | float | str, ...]
    target: Scaling | None


@dataclass(frozen=True, eq=False)
class Results:
    """`tables` maps the name of each file in tables/, such as "runs", to a data frame.

    Printed, or as the last line of a notebook's cell, it shows the study's answer and Table 1.
    """

    _folder: Path
    tables: dict[str, pd.DataFrame]
    _answer: Answer | None
    _plan: (
        StudyPlan | InputError
    )  # read with the tables, since the study may be run again meanwhile

    def __repr__(self) -> str:
        if self._answer:
            return self._answer.text
        return f"The tables of {self._folder}. To see its answer here, run the study again."

    def _repr_html_(self) -> str | None:
        return self._answer.html if self._answer else None

    def model(self, run: str) -> nn.Module:
        """The trained network of a value of `tables["runs"]["run"]`: on the CPU, in eval mode."""
        if not isinstance(run, str) or run not in set(self.tables["runs"]["run"]):
            raise InputError(
                f'{self._folder} has no run {run!r}. Take one from tables["runs"]["run"].'
            )
        store = RunStore(self._folder.parent / STORE_NAME)
        if not store.has(run):
            raise InputError(
                f"{store.folder(run)} is missing. Copy it there, or run the study again."
            )
        record, working_directory = store.record(run), self._folder.parents[1]
        if record.spec.is_estimator:
            raise InputError(
                f"the run {run} is that of an estimator, which is never stored. Its outputs are in "
                "`predictions()`, and its settings in the column `options`."
            )
        weights = read_weights(store, run)
        return network_with(weights, record.spec, record.data, working_directory).eval()

    def data(
        self, dataset: str | None = None, split: int = 0, *, condition: str | None = None
    ) -> Data:
        """The training and test part, encoded and scaled as the networks got them.

        A study of several datasets needs the name of one. If conditions differ in their data, name
        one as the tables' column `condition` does.
        """
        if isinstance(self._plan, InputError):
            raise self._plan
        parts = {each.name: each for each in self._plan.datasets}
        plan = self._chosen("dataset", dataset, parts, len(parts) > 1)
        named = {each.name: each for each in conditions(plan.study)}
        under = self._chosen("condition", condition, named, len(plan.data_by_name) > 1)
        if split not in range(splits := plan.study.splits):
            raise InputError(
                f"`split` is {split!r}. For {self._folder}, give one from 0 to {splits - 1}."
            )
        cell = plan.cell(under, int(split))
        source = cell.data
        with chdir(self._folder.parents[1]):  # where the study's paths start
            try:
                loaded = read_or_fetch(source, plan.study.data_sources)
            except InputError:  # its file has changed, or an earlier release read it otherwise
                if not self._plan.prepared(source).is_dir():
                    raise
                loaded = map_prepared(self._plan.prepared(source), source)
        data, held = data_for(source, loaded), None
        if any(plan.study.values("patience")) or (plan.sweeps and not source.alteration):
            held = validation_rows(cell.validated(), loaded)
        train, test = data.train.all_examples(), data.test.all_examples()
        return Data(*train, *test, held, data.description.classes, data.description.target)

    def predictions(self, dataset: str | None = None) -> pd.DataFrame:
        """Every run's prediction for each of its test rows, by default on all datasets.

        `row` counts the rows below the header of your file from 0, as pandas does. So
        `predictions.join(pd.read_csv(file), on="row", rsuffix="_file")` adds your columns.
        """
        if isinstance(self._plan, InputError):
            raise self._plan
        parts = {each.name: each for each in self._plan.datasets}
        chosen = (
            [*parts.values()]
            if dataset is None
            else [self._chosen("dataset", dataset, parts, True)]
        )
        store = RunStore(self._folder.parent / STORE_NAME)
        with chdir(self._folder.parents[1]):  # where the study's paths start
            return predictions_table(chosen, self.tables["runs"], store)

    def _chosen(self, what: str, name: str | None, named: dict[str, T], matters: bool) -> T:
        if name is None and not matters:
            return next(iter(named.values()))
        if name not in named:
            choice = "none" if "" in named else f"one of {', '.join(map(repr, named))}"
            raise InputError(f"`{what}` is {name!r}. For {self._folder}, name {choice}.")
        return named[name]


def open_results(folder: Path) -> Results:
    folder = folder.expanduser().resolve()
    runs = StudyFolder(folder).table("runs")
    if not runs.is_file():
        raise InputError(
            f"{runs} is missing. Name the folder of a study that has run, such as results/paper."
        )
    paths = sorted(runs.parent.glob("[!.]*.csv"))
    tables = {path.stem: read_table(path) for path in paths}
    try:
        plan: StudyPlan | InputError = StudyPlan.of_the_tables(StudyFolder(folder))
    except InputError as error:  # only `data` needs it
        plan = error
    return Results(folder, tables, Answer.of(StudyFolder(folder)), plan)
