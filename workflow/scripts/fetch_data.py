import sys
from pathlib import Path

from parambudget.data.catalog import CATALOG
from parambudget.data.fetch import fetch
from parambudget.planning.plan import StudyPlan
from parambudget.system.errors import as_job
from parambudget.system.files import locked
from parambudget.system.layout import DATA

with as_job():
    plan, name = StudyPlan.read(Path(sys.argv[1])), sys.argv[2]
    with locked(DATA / name):
        fetch(CATALOG[name], plan.study.data_sources, DATA / name)
