import sys
from itertools import groupby
from pathlib import Path

from parambudget.data.prepared import map_altered
from parambudget.planning.plan import Plan
from parambudget.planning.tuning import with_chosen_rates
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.fingerprints import recall_syntax
from parambudget.system.layout import REPLAY_RECEIPTS, STORE
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store

with as_job():
    recall_syntax()
    plan, (place, first, last, device, receipt) = Plan.read(Path(sys.argv[1])), sys.argv[2:]
    store, work = RunStore(STORE), train_into_store
    if place == REPLAY_RECEIPTS.name:
        from parambudget.inside.gradients import replay  # late, since it imports torch

        work = replay
    pack = with_chosen_rates(plan.runs_between(first, last), store)
    for source, runs in groupby(pack, plan.data_of):
        work(list(runs), map_altered(plan.prepared(source), source), store, open_device(device))
    # Here, and not in the rule, since a user's model can end this process with any status.
    Path(receipt).touch()
