import sys
from pathlib import Path

from parambudget.planning.plan import StudyPlan
from parambudget.report.render import render_report
from parambudget.system.errors import as_job

with as_job():
    render_report(StudyPlan.read(Path(sys.argv[1])))
