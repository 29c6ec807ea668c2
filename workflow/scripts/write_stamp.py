import sys
from pathlib import Path

from parambudget.system.errors import as_job
from parambudget.system.fingerprints import write_stamp

with as_job():
    stamp, *files = map(Path, sys.argv[1:])
    write_stamp(stamp, files)
