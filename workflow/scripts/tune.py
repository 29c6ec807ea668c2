import sys
from pathlib import Path

from parambudget.planning.plan import Plan
from parambudget.planning.tuning import with_chosen_rates
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    for run in with_chosen_rates(plan.runs[:: len(plan.study.seeds)], RunStore(STORE)):
        print(f"{run.group}: learning rate {run.spec.learning_rate}")
