import sys
from pathlib import Path

from parambudget.console import as_job
from parambudget.planning.stamps import write_stamp

with as_job():
    stamp, *files = map(Path, sys.argv[1:])
    write_stamp(stamp, files)
