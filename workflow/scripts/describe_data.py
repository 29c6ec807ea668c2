import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.data.profiling import profile_of
from parambudget.data.reading import read_planned
from parambudget.planning.plan import Plan

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    profile_of(read_planned(plan.data)).write(plan.folder.data)
    print(f"Wrote {plan.folder.data}")
