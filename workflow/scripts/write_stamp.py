import sys
from pathlib import Path

from parambudget.console import plain_errors
from parambudget.planning.stamps import write_stamp

with plain_errors():
    stamp, *files = map(Path, sys.argv[1:])
    write_stamp(stamp, files)
