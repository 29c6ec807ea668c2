# What a command does before its first job, above all on a cluster.

import os

from parambudget.system.files import hold_lock

# Read now: inside a batch job, the plugin removes all of SLURM's variables before `onstart`.
SLURM_CONF = os.getenv("SLURM_CONF", "")


def lock_the_study():
    if not hold_lock(FOLDER.lock):
        raise InputError(
            f"another command is running the study {STUDY.name!r} in this folder. "
            "Wait for it, or stop it."
        )


def require_what_submitting_needs():
    require_cluster_profile()
    if shlex.quote(sys.executable) != sys.executable:
        raise InputError(
            f"Snakemake cannot start {sys.executable} on a cluster. Install it under a path "
            "without spaces, accents or quotes."
        )
    if any("'" in setting for setting in workflow.config_settings.config_args or ()):
        raise InputError(
            "--config: Snakemake cannot pass a ' on to a cluster job. "
            "Put that setting into the study file."
        )


def call_slurm_through_the_adapter():
    write_atomically(FOLDER.submitted_jobs, "")
    os.environ.update(
        PATH=os.pathsep.join([str(WORKFLOW / "slurm"), *os.get_exec_path()]),
        PARAMBUDGET_SUBMITTED=str(FOLDER.submitted_jobs.absolute()),
        PARAMBUDGET_SLURM_CONF=SLURM_CONF,
    )
    if SLURM_CONF:
        os.environ.update(SLURM_CONF=SLURM_CONF)


def get_ready():
    with plain_errors():
        lock_the_study()
        if workflow.non_local_exec:
            require_what_submitting_needs()
            call_slurm_through_the_adapter()
