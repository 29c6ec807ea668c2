"""What every measure starts from: the stored runs of one condition, on the first split."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from torch import nn

from parambudget.data.prepared import map_source
from parambudget.data.source import DataSource
from parambudget.inside.measures import is_piecewise_linear
from parambudget.learners.families import family_of, first_state, network_with
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import with_choices
from parambudget.records.datasets import Dataset, Split
from parambudget.records.histories import Arrays
from parambudget.records.specs import PlannedRun
from parambudget.records.streams import shuffled
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.study.conditions import Condition
from parambudget.tasks import Task, task_of

Row = tuple[PlannedRun, Sequence[object]]


@dataclass(frozen=True, eq=False)
class TrainedRuns:
    plan: StudyPlan
    condition: Condition
    store: RunStore
    _datasets: dict[str, Dataset] = field(default_factory=dict)

    @cached_property
    def runs(self) -> list[PlannedRun]:
        own = (
            run
            for run in self.plan.runs
            if run.condition == self.condition.name and not run.spec.split
        )
        return with_choices(own, self.store)

    @cached_property
    def sound_runs(self) -> list[PlannedRun]:
        """The runs that did not diverge."""
        return [run for run in self.runs if self.store.record(run.id).status == "ok"]

    @property
    def piecewise_linear_runs(self) -> list[PlannedRun]:
        return [run for run in self.sound_runs if is_piecewise_linear(run.spec)]

    @property
    def data(self) -> Dataset:
        (dataset,) = self.plan.datasets  # A study with `inside` has just one.
        return self._mapped(dataset.cell(self.condition).data)

    @property
    def task(self) -> Task:
        return task_of(self.data.description)

    def trained_on(self, run: PlannedRun) -> Split:
        """A run's training examples, which lack the validation part if it stopped early."""
        return self._mapped(self.plan.data_of(run)).train

    def _mapped(self, source: DataSource) -> Dataset:
        if source.identity not in self._datasets:
            self._datasets[source.identity] = map_source(self.plan.prepared(source), source)
        return self._datasets[source.identity]

    @property
    def test_order(self) -> NDArray[np.intp]:
        """The order in which measures sample test examples. It is random: a file may be sorted."""
        return shuffled(np.array(0), np.arange(1, len(self.data.test.labels) + 1))

    def weights(self, run: PlannedRun) -> Arrays:
        return read_weights(self.store, run.id)

    def initial_weights(self, run: PlannedRun) -> Arrays | None:
        """Make a run's initial weights again. None if the code that made them is gone."""
        if not self.plan.has_current_code:
            return None
        return first_state(run.spec, self.data.description, self.trained_on(run).inputs).weights

    @contextmanager
    def opened(self, run: PlannedRun, weights: Arrays | None = None) -> Iterator[nn.Module]:
        """A run's network in eval mode, with its stored weights or with those given."""
        with family_of(run.spec).running(run.spec):
            yield network_with(weights or self.weights(run), run.spec, self.data.description).eval()


def table_of(rows: Sequence[Row], columns: Sequence[str]) -> pd.DataFrame:
    """Make a table in which each row has the columns that name its run."""
    named = [(run.architecture, run.spec.seed, *cells, run.id) for run, cells in rows]
    return pd.DataFrame(named, columns=["architecture", "seed", *columns, "run"])
