"""A finished study, as `parambudget.load` returns it."""

from __future__ import annotations

from contextlib import chdir
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from parambudget.analysis.csv_files import read_table
from parambudget.data.altering import altered
from parambudget.data.prepared import validation_rows
from parambudget.data.reading import read_or_fetch
from parambudget.networks.families import network_with
from parambudget.planning.plan import Plan
from parambudget.records.datasets import Scaling
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.study.conditions import conditions
from parambudget.system.errors import InputError
from parambudget.system.layout import STORE_NAME, StudyFolder

if TYPE_CHECKING:
    from torch import nn


@dataclass(frozen=True, eq=False)
class Data:
    """A `y` holds positions in `classes`, or a regression's (value − target.mean) / target.sd."""

    x_train: NDArray[np.float32] = field(repr=False)
    y_train: NDArray[Any] = field(repr=False)
    x_test: NDArray[np.float32] = field(repr=False)
    y_test: NDArray[Any] = field(repr=False)
    is_validation: NDArray[np.bool_] | None = field(repr=False)  # for each training example
    classes: tuple[int | float | str, ...]
    target: Scaling | None


@dataclass(frozen=True, eq=False)
class Results:
    """`tables` maps the name of each file in tables/, such as "runs", to a data frame."""

    _folder: Path
    tables: dict[str, pd.DataFrame] = field(repr=False)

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
        weights = read_weights(store, run)
        return network_with(weights, record.spec, record.data, working_directory).eval()

    def data(
        self, dataset: str | None = None, split: int = 0, *, condition: str | None = None
    ) -> Data:
        """The training and test part, encoded and scaled as the networks got them.

        If conditions differ in their data, name one as the tables' column `condition` does.
        """
        if dataset is not None or split != 0:
            raise InputError(
                f"{self._folder} has one dataset and one split. Call `data()` without them."
            )
        if not (path := StudyFolder(self._folder).plan).is_file():
            raise InputError(f"{path} is missing. Copy it there, or run the study again.")
        plan = Plan.read(path)
        named = {each.name: each for each in conditions(plan.study)}
        if condition is None and len(plan.data_by_name) == 1:
            condition = next(iter(named))
        if condition not in named:
            choice = f"one of {', '.join(map(repr, named))}" if "" not in named else "none"
            raise InputError(f"`condition` is {condition!r}. For {self._folder}, name {choice}.")
        source, validated = (
            plan.data_under(named[condition]),
            plan.validated_under(named[condition]),
        )
        with chdir(self._folder.parents[1]):  # where the study's paths start
            loaded = read_or_fetch(source, plan.study)
        data = altered(loaded.data, source.alteration)
        validates = any(arm.trial_data or arm.data.validation for arm in plan.arms)
        held = validation_rows(validated, loaded) if validates and not source.alteration else None
        train, test, sizes = data.train, data.test, data.description
        return Data(
            train.inputs, train.labels, test.inputs, test.labels, held, sizes.classes, sizes.target
        )


def open_results(folder: Path) -> Results:
    folder = folder.expanduser().resolve()
    runs = StudyFolder(folder).table("runs")
    if not runs.is_file():
        raise InputError(
            f"{runs} is missing. Name the folder of a study that has run, such as results/paper."
        )
    paths = sorted(runs.parent.glob("[!.]*.csv"))
    return Results(folder, {path.stem: read_table(path) for path in paths})
