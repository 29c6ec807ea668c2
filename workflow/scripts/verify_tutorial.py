import sys
from pathlib import Path

from parambudget.claims.tutorial.verify import verify_tutorial
from parambudget.console import plain_errors
from parambudget.study.model import Tutorial

with plain_errors():
    verify_tutorial(Tutorial.model_validate_json(sys.argv[1])).write(Path(sys.argv[2]))
