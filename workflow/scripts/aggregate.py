import sys
from pathlib import Path

from parambudget.analysis.aggregate import aggregate
from parambudget.planning.baselines import fit_baselines
from parambudget.planning.plan import StudyPlan
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    plan = StudyPlan.read(Path(sys.argv[1]))
    fit_baselines(plan, RunStore(STORE))  # If they are quick, they have had no job.
    aggregate(plan, RunStore(STORE), later_tables=sys.argv[2:])
