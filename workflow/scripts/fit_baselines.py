import sys
from pathlib import Path

from parambudget.data.prepared import data_of_runs
from parambudget.planning.plan import StudyPlan
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store

with as_job():
    plan = StudyPlan.read(Path(sys.argv[1]))
    data_of = data_of_runs(plan.data_by_identity, plan.prepared)
    train_into_store(list(plan.baselines.values()), data_of, RunStore(STORE), Cpu())
