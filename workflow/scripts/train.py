import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.data.prepared import map_prepared
from parambudget.devices.device import open_device
from parambudget.layout import STORE
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore
from parambudget.training.job import train_into_store

with as_job():
    plan, (first, last, device) = Plan.read(Path(sys.argv[1])), sys.argv[2:]
    runs, data = plan.runs_between(first, last), map_prepared(plan.prepared_data)
    train_into_store(runs, data, RunStore(STORE), open_device(device))
