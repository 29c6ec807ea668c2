"""Giving runs of formats before 5 their outputs, from their stored weights. Nothing is trained."""

from collections.abc import Iterable
from functools import lru_cache

from parambudget.data.account import LoadedData
from parambudget.data.prepared import data_for
from parambudget.data.reading import read_or_fetch
from parambudget.learners.families import family_of
from parambudget.planning.plan import StudyPlan
from parambudget.records.datasets import Dataset, HeldOut
from parambudget.records.histories import State
from parambudget.records.specs import PlannedRun
from parambudget.store.outputs import add_outputs
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.training.devices import Cpu


def add_missing_outputs(plan: StudyPlan, runs: Iterable[PlannedRun], store: RunStore) -> None:
    runs = list(runs)
    if not runs:
        return
    print(f"Giving outputs to runs of an earlier release from their weights: {len(runs):,}")
    origins = {source.origin: source for source in plan.to_prepare().values()}

    @lru_cache(maxsize=1)
    def loaded(origin: str) -> LoadedData:
        return read_or_fetch(origins[origin], plan.study.data_sources)

    @lru_cache(maxsize=1)
    def tested_on(identity: str) -> Dataset:
        source = plan.data_by_identity[identity]
        data = data_for(source, loaded(source.origin))
        return Dataset(data.description, data.test, data.test)  # an engine readies every part

    device = Cpu()
    for run in runs:
        data, state = tested_on(run.spec.data), State(read_weights(store, run.id), {})
        with family_of(run.spec).running(run.spec):
            (outputs,) = device.engine([run.spec], [state], [data]).outputs("test")
        add_outputs(store, run.id, HeldOut.of(data.test, outputs))
