import sys
from pathlib import Path

from parambudget.data.profile import profile_of_all
from parambudget.planning.plan import Plan
from parambudget.system.errors import as_job

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    profile_of_all(plan.data_by_name, plan.study.weighs_classes).write(plan.folder.data)
    print(f"Wrote {plan.folder.data}")
