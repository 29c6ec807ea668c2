import json
import sys
from pathlib import Path

from parambudget.system.errors import as_job
from parambudget.system.files import write_json

with as_job():
    write_json(Path(sys.argv[1]), json.load(sys.stdin.buffer))
    print(f"Wrote {sys.argv[1]}")
