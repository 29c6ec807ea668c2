import sys
from pathlib import Path

from parambudget.planning.baselines import fit_baselines
from parambudget.planning.plan import StudyPlan
from parambudget.store.runs import RunStore
from parambudget.system.errors import as_job
from parambudget.system.layout import STORE

with as_job():
    fit_baselines(StudyPlan.read(Path(sys.argv[1])), RunStore(STORE))
