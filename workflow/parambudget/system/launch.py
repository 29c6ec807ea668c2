"""The entry point of every job and child process.

    python -m parambudget.system.launch [STAMP FILE…] -- SCRIPT_OR_MODULE [ARGUMENT…] [--ahead …]

It runs the script or module. If that succeeds, it writes a checksum of the files to the stamp,
which replaces the other stamps in its folder. If the stamp matches already, it does nothing.

After `--ahead` come the same words for the next stage. This process does that stage too, since it
has the libraries loaded, and the stage's own job then finds its stamp. A failure there is ignored.
"""

import atexit
import gc
import runpy
import sys
from contextlib import suppress
from pathlib import Path

from parambudget.system.errors import plain_errors
from parambudget.system.fingerprints import stamp_matches, write_stamp

AHEAD = "--ahead"

# New objects between two searches for garbage. At Python's 700, those searches take a quarter of
# the time of importing the libraries, and of planning or aggregating many runs.
_ALLOCATIONS = 200_000


def collect_garbage_rarely() -> None:
    gc.set_threshold(_ALLOCATIONS)
    atexit.register(gc.freeze)


def _run(words: list[str]) -> None:
    end = words.index("--")
    stamping, sys.argv = list(map(Path, words[:end])), words[end + 1 :]
    if stamping and stamp_matches(stamping[0], stamping[1:]):
        print("An earlier job has done this already")
        return
    if sys.argv[0].endswith(".py"):
        runpy.run_path(sys.argv[0], run_name="__main__")
    else:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    if stamping:
        with plain_errors():
            for earlier in stamping[0].parent.glob("*"):
                earlier.unlink()
            write_stamp(stamping[0], stamping[1:])


if __name__ == "__main__":
    collect_garbage_rarely()
    given = sys.argv[1:]
    if AHEAD in given:
        _run(given[: given.index(AHEAD)])
        with suppress(Exception, SystemExit):  # The stage's own job tries again, and reports it.
            _run(given[given.index(AHEAD) + 1 :])
    else:
        _run(given)
