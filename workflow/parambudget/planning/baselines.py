"""Fitting the baselines that the store lacks."""

from parambudget.data.prepared import data_of_runs
from parambudget.planning.plan import StudyPlan
from parambudget.store.runs import RunStore
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store


def fit_baselines(plan: StudyPlan, store: RunStore) -> None:
    if missing := [run for run in plan.baselines.values() if not store.has(run.id)]:
        train_into_store(missing, data_of_runs(plan.data_by_identity, plan.prepared), store, Cpu())
