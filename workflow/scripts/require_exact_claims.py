import sys
from pathlib import Path

from parambudget.claims.gate import require_no_failed_claim
from parambudget.console import plain_errors

with plain_errors():
    require_no_failed_claim(Path(sys.argv[1]))
