import sys
from pathlib import Path

from parambudget.claims.tutorial.verify import verify_tutorial
from parambudget.console import as_job
from parambudget.study.model import Tutorial

with as_job():
    verify_tutorial(Tutorial.model_validate_json(sys.argv[1])).write(Path(sys.argv[2]))
