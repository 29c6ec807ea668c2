import sys
from pathlib import Path

from parambudget.inside.tables import look_inside
from parambudget.planning.plan import StudyPlan
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    look_inside(StudyPlan.read(Path(sys.argv[1])), RunStore(STORE))
