import sys
from pathlib import Path

from parambudget.planning.plan import Plan
from parambudget.report.cautions import write_cautions
from parambudget.report.inputs import ReportInputs
from parambudget.system.errors import as_job

with as_job():
    write_cautions(ReportInputs.read(Plan.read(Path(sys.argv[1])).folder))
