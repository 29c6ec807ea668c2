import sys
from pathlib import Path

from parambudget.claims.table import write_claims
from parambudget.planning.plan import StudyPlan
from parambudget.system.errors import as_job

with as_job():
    write_claims(StudyPlan.read(Path(sys.argv[1])))
