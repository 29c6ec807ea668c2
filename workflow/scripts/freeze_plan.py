import sys

from parambudget.planning.plan import StudyPlan
from parambudget.system.errors import as_job

with as_job():
    plan = StudyPlan.model_validate_json(sys.stdin.buffer.read())
    plan.write(plan.folder.plan)
    print(f"Runs in the study: {len(plan.runs_by_id):,}")
