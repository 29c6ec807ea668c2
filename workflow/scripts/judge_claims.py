import sys
from pathlib import Path

from parambudget.analysis.aggregate import write_baselines
from parambudget.claims.table import write_claims
from parambudget.planning.plan import Plan
from parambudget.report.cautions import write_cautions
from parambudget.report.closing import write_answer
from parambudget.report.inputs import ReportInputs
from parambudget.system.errors import as_job

with as_job():
    plan = Plan.read(Path(sys.argv[1]))
    write_claims(plan)
    write_baselines(plan)
    inputs = ReportInputs.read(plan.folder, with_curves=False)
    write_cautions(inputs)
    write_answer(inputs)
