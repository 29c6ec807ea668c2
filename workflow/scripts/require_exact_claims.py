import sys
from pathlib import Path

from parambudget.claims.claim import require_no_failed_claim
from parambudget.system.errors import as_job

with as_job():
    require_no_failed_claim(Path(sys.argv[1]))
