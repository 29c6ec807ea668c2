import sys
from pathlib import Path

from parambudget.claims.tutorial.verify import verify_tutorial
from parambudget.study.model import Tutorial
from parambudget.system.errors import as_job

with as_job():
    verify_tutorial(Tutorial.model_validate_json(sys.argv[1])).write(Path(sys.argv[2]))
