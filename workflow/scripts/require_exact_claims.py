import sys
from pathlib import Path

from parambudget.claims.gate import require_no_failed_claim
from parambudget.console import as_job

with as_job():
    require_no_failed_claim(Path(sys.argv[1]))
