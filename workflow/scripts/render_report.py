import sys
from pathlib import Path

from parambudget.console import plain_errors
from parambudget.planning.plan import Plan
from parambudget.report.render import render_report

with plain_errors():
    render_report(Plan.read(Path(sys.argv[1])), Path(sys.argv[2]))
