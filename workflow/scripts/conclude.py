import sys
from pathlib import Path

from parambudget.composition import read_inputs, write_add_on_verdicts
from parambudget.planning.plan import StudyPlan
from parambudget.report.cautions import write_cautions
from parambudget.report.closing import write_answer
from parambudget.system.errors import as_job

with as_job():
    plan = StudyPlan.read(Path(sys.argv[1]))
    write_add_on_verdicts(plan)
    inputs = read_inputs(plan.folder)
    write_cautions(inputs)
    write_answer(inputs)
