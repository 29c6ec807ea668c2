import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.data.prepared import map_prepared
from parambudget.devices.device import open_device
from parambudget.layout import REPLAY_RECEIPTS, STORE
from parambudget.planning.plan import Plan
from parambudget.planning.tuning import settled
from parambudget.store.runs import RunStore
from parambudget.training.job import train_into_store

with as_job():
    plan, (place, first, last, device) = Plan.read(Path(sys.argv[1])), sys.argv[2:]
    store = RunStore(STORE)
    runs = settled(plan.runs_between(first, last), store)
    data = map_prepared(plan.prepared(plan.data_of(runs[0])))
    if place == REPLAY_RECEIPTS.name:
        from parambudget.inside.replay import replay  # late, since it imports torch

        replay(runs, data, store, open_device(device))
    else:
        train_into_store(runs, data, store, open_device(device))
