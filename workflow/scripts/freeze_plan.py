import sys

from parambudget.console import plain_errors
from parambudget.planning.plan import Plan

with plain_errors():
    plan = Plan.model_validate_json(sys.stdin.buffer.read())
    plan.write(plan.folder.plan)
    print(f"Runs in the study: {len(plan.runs_by_id):,}")
