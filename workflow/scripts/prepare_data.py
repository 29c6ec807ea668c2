import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.data.prepared import prepare
from parambudget.planning.plan import Plan

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    data = plan.trial_data if sys.argv[2] == "tuning" else plan.data
    prepare(data, plan.prepared(data))
