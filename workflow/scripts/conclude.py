import sys
from pathlib import Path

from parambudget.planning.plan import StudyPlan
from parambudget.report.cautions import write_cautions
from parambudget.report.closing import write_answer
from parambudget.report.inputs import ReportInputs
from parambudget.system.errors import as_job

with as_job():
    inputs = ReportInputs.read(StudyPlan.read(Path(sys.argv[1])).folder, with_curves=False)
    write_cautions(inputs)
    write_answer(inputs)
