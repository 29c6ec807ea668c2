import sys
from pathlib import Path

from parambudget.inside.tables import look_inside
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    look_inside(Plan.read(Path(sys.argv[1])), RunStore(STORE))
