import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.data.prepared import map_prepared
from parambudget.layout import STORE
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore
from parambudget.training.job import train_into_store

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    run = plan.runs_by_id[sys.argv[2]]
    train_into_store(run.spec, map_prepared(plan.prepared_data), RunStore(STORE), run.label)
