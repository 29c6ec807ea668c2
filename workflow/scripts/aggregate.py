import sys
from pathlib import Path

from parambudget.analysis.aggregate import aggregate
from parambudget.planning.describing import publish_profiles
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    publish_profiles(plan)
    aggregate(plan, RunStore(STORE))
