import sys
from pathlib import Path

from parambudget.analysis.aggregate import aggregate
from parambudget.console import as_job
from parambudget.layout import STORE
from parambudget.planning.plan import Plan
from parambudget.store.runs import RunStore

with as_job():
    aggregate(Plan.read(Path(sys.argv[1])), RunStore(STORE))
