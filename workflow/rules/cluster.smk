# What the submitting command does before its first job.

import os

from parambudget.errors import InputError
from parambudget.locks import hold_lock


def prepare_for_submitting():
    if RUNS_IN_FLIGHT is None:
        raise InputError(
            "jobs for a cluster are shaped by the resource `cluster_runs`, and `--resources` "
            "replaces the profile's. Add `cluster_runs=2000` to it."
        )
    if shlex.quote(sys.executable) != sys.executable:
        raise InputError(
            f"Snakemake cannot start {sys.executable} on a cluster. Install it under a path "
            "without spaces, accents or quotes."
        )
    if not hold_lock(FOLDER.lock):
        raise InputError(
            f"another command is running the study {STUDY.name!r} in this folder. "
            "Wait for it, or stop it."
        )
    # The plugin then asks for the jobs' states through workflow/slurm/squeue and sacct.
    os.environ.update(PATH=os.pathsep.join([str(WORKFLOW / "slurm"), *os.get_exec_path()]))


onstart:
    if workflow.non_local_exec:
        with plain_errors():
            prepare_for_submitting()
