import sys
from pathlib import Path

from parambudget.claims.table import write_claims
from parambudget.console import as_job
from parambudget.planning.plan import Plan

with as_job():
    write_claims(Plan.read(Path(sys.argv[1])))
