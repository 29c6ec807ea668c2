import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.data.catalog import CATALOG
from parambudget.data.fetch import fetch
from parambudget.layout import DATA
from parambudget.planning.plan import Plan

with as_job():
    plan, name = Plan.read(Path(sys.argv[1])), sys.argv[2]
    fetch(CATALOG[name], plan.study.data_sources, DATA / name)
