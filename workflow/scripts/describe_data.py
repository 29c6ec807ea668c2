import sys
from pathlib import Path

from parambudget.planning.describing import write_profiles
from parambudget.planning.plan import Plan
from parambudget.system.errors import as_job

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    write_profiles(plan)
    print(f"Wrote {plan.folder.planned_data}")
