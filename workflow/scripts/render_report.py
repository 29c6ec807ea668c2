import sys
from pathlib import Path

from parambudget.composition import read_inputs
from parambudget.planning.plan import StudyPlan
from parambudget.report.render import render_report
from parambudget.system.errors import as_job

with as_job():
    render_report(read_inputs(StudyPlan.read(Path(sys.argv[1])).folder))
