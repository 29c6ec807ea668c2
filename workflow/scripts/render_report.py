import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.planning.plan import Plan
from parambudget.report.render import render_report

with as_job():
    render_report(Plan.read(Path(sys.argv[1])), Path(sys.argv[2]))
