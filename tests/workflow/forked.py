"""Snakemake's command line in a new process that has imported it already, which saves seconds.

Nothing of parambudget is imported beforehand, so each project runs its own copy.
"""

import gc
import multiprocessing
import os
import signal
import sys
import tempfile
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(["snakemake.cli", "pandas", "pydantic.main", "psutil"])


def run_snakemake(arguments, cwd, env, timeout):
    """Its exit status, and what it printed."""
    with tempfile.NamedTemporaryFile() as output:
        process = _CONTEXT.Process(target=_main, args=(arguments, cwd, env, output.name))
        process.start()
        process.join(timeout)
        if hung := process.is_alive():
            os.killpg(process.pid, signal.SIGKILL)
            process.join()
        return process.exitcode, Path(output.name).read_text() + "\nIt hung, and was killed." * hung


def _main(arguments, cwd, env, output):
    from snakemake.cli import main

    gc.disable()
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    log = os.open(output, os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    sys.argv = ["snakemake", *arguments]
    main(arguments)
