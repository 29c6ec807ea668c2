"""The entry point of every job and child process.

    python -m parambudget.system.launch [STAMP FILE…] -- SCRIPT_OR_MODULE [ARGUMENT…]

It runs the script or module. If that succeeds, it writes a checksum of the files to the stamp.
"""

import atexit
import gc
import runpy
import sys
from pathlib import Path

from parambudget.system.errors import plain_errors
from parambudget.system.fingerprints import write_stamp

# New objects between two searches for garbage. At Python's 700, those searches take a quarter of
# the time of importing the libraries, and of planning or aggregating many runs.
_ALLOCATIONS = 200_000


def collect_garbage_rarely() -> None:
    gc.set_threshold(_ALLOCATIONS)
    atexit.register(gc.freeze)


if __name__ == "__main__":
    collect_garbage_rarely()
    end = sys.argv.index("--")
    stamping, sys.argv = sys.argv[1:end], sys.argv[end + 1 :]
    if sys.argv[0].endswith(".py"):
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    if stamping:
        with plain_errors():
            write_stamp(Path(stamping[0]), list(map(Path, stamping[1:])))
