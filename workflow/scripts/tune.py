import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.layout import STORE
from parambudget.planning.plan import Plan
from parambudget.planning.tuning import settled
from parambudget.store.runs import RunStore

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    for run in settled(plan.runs[:: len(plan.study.seeds)], RunStore(STORE)):
        print(f"{run.group}: learning rate {run.spec.learning_rate}")
