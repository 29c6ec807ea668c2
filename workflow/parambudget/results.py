"""A finished study, as `parambudget.load` returns it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from parambudget.analysis.csv_files import read_table
from parambudget.networks.families import network_with
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError
from parambudget.system.layout import STORE_NAME, StudyFolder

if TYPE_CHECKING:
    from torch import nn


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


def open_results(folder: Path) -> Results:
    folder = folder.expanduser().resolve()
    runs = StudyFolder(folder).table("runs")
    if not runs.is_file():
        raise InputError(
            f"{runs} is missing. Name the folder of a study that has run, such as results/paper."
        )
    paths = sorted(runs.parent.glob("[!.]*.csv"))
    return Results(folder, {path.stem: read_table(path) for path in paths})
