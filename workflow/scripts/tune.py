import sys
from pathlib import Path

from parambudget.planning.earlier_runs import add_missing_outputs
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import unmeasured_trials
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    plan, store = StudyPlan.read(Path(sys.argv[1])), RunStore(STORE)
    for dataset in plan.datasets:
        for sweep in dataset.sweeps:
            add_missing_outputs(plan, unmeasured_trials(sweep, store), store)
