import sys
from pathlib import Path

from parambudget.console import plain_errors
from parambudget.data.prepared import prepare
from parambudget.planning.plan import Plan

with plain_errors():
    plan = Plan.read(Path(sys.argv[1]))
    prepare(plan.data, plan.prepared_data)
