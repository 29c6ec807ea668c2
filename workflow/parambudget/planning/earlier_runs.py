"""Giving runs of formats before 4 the measures that they lack, from their stored weights."""

from collections.abc import Iterable
from functools import cache

from parambudget.data.prepared import data_for
from parambudget.data.reading import read_or_fetch
from parambudget.networks.families import family_of
from parambudget.planning.plan import Plan
from parambudget.records.datasets import Dataset
from parambudget.records.histories import State
from parambudget.records.measures import further_measures
from parambudget.records.specs import PlannedRun
from parambudget.store.runs import MEASURES, RunStore
from parambudget.store.tensors import read_weights
from parambudget.training.devices import Cpu


def measure_earlier_runs(plan: Plan, runs: Iterable[PlannedRun], store: RunStore) -> None:
    """Score these runs once more, and keep the result beside each. Nothing is trained."""
    runs = list(runs)
    if not runs:
        return
    print(f"Measuring {len(runs):,} runs of an earlier release from their weights")

    @cache
    def tested_on(identity: str) -> Dataset:
        source = plan.data_by_identity[identity]
        data = data_for(source, read_or_fetch(source, plan.study.data_sources))
        return Dataset(data.description, data.test, data.test)  # an engine readies every part

    device = Cpu()
    for run in runs:
        data, state = tested_on(run.spec.data), State(read_weights(store, run.id), {})
        with family_of(run.spec).running(run.spec):
            (outputs,) = device.engine([run.spec], [state], [data]).outputs("test")
        measures = further_measures(outputs, data.test.labels, data.description)
        store.attach(run.id, MEASURES, {"measures": measures})
