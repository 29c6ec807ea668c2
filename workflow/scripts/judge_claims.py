import sys
from pathlib import Path

from parambudget.claims.table import write_claims
from parambudget.console import plain_errors
from parambudget.planning.plan import Plan

with plain_errors():
    write_claims(Plan.read(Path(sys.argv[1])))
