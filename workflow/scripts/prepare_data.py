import sys
from pathlib import Path

from parambudget.data.prepared import prepare
from parambudget.planning.plan import Plan
from parambudget.system.errors import as_job

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    for folder, source in plan.to_prepare(for_trials=sys.argv[2] == "tuning").items():
        prepare(source, folder)
