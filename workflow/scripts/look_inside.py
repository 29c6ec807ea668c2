import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.inside.tables import look_inside
from parambudget.layout import STORE
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore

with as_job():
    look_inside(Plan.read(Path(sys.argv[1])), RunStore(STORE))
