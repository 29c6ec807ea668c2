"""Starting and stopping a real SLURM of one node."""

import os
import shutil
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template

from tests.workflow.cluster import wait_until
from tests.workflow.real_slurm.slurm import Slurm

# Numbered so that a job is not shown a real card, should the machine have one.
_GPUS = {"62": "/dev/null", "63": "/dev/zero"}
_NOTE_THE_GPUS = '#!/bin/sh\necho "$CUDA_VISIBLE_DEVICES" > "${0%/*}/shown.$SLURM_JOB_ID.$SLURM_STEP_ID"\n'


def why_not_here():
    if b"confined" not in Path("/proc/1/cmdline").read_bytes().split(b"\0"):
        return "SLURM is started only inside its namespaces. Run `make test-slurm`."
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        return "SLURM or MUNGE is not installed. See docs/development.md."
    return None


@contextmanager
def running_slurm(home, remembered_seconds=3600):
    assert not why_not_here(), why_not_here()
    _configure(home, remembered_seconds)
    slurm = Slurm(home / "slurm.conf")
    files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
    munge = [f"--{option}={home}/munge.{suffix}" for option, suffix in files.items()]
    with ExitStack() as stack:
        # --force, since others cannot enter a temporary folder.
        stack.enter_context(_daemon(slurm, "munged", "--foreground", "--force", *munge))
        wait_until((home / "munge.socket").exists)
        stack.enter_context(_daemon(slurm, "slurmctld", "-D"))
        stack.enter_context(_daemon(slurm, "slurmd", "-D"))
        wait_until(slurm.is_idle)
        stack.callback(slurm.cancel_all)
        yield slurm


def _configure(home, remembered_seconds):
    for folder in ("state", "spool"):
        (home / folder).mkdir(parents=True)
    (home / "munge.key").touch(0o600)
    (home / "munge.key").write_bytes(os.urandom(128))
    settings = Template(Path(__file__).with_name("slurm.conf").read_text())
    (home / "slurm.conf").write_text(
        settings.substitute(home=home, remembered_seconds=remembered_seconds)
    )
    # slurmd 22.05 does not start without such a back end. No plugin uses it, and it sees no cgroup.
    (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    for number, device in _GPUS.items():
        (home / f"gpu{number}").symlink_to(device)
    (home / "gres.conf").write_text(f"Name=gpu Type=a100 File={home}/gpu[{','.join(_GPUS)}]\n")
    (home / "prolog").write_text(_NOTE_THE_GPUS)
    (home / "prolog").chmod(0o755)


@contextmanager
def _daemon(slurm, name, *options):
    with slurm.conf.with_name(f"{name}.log").open("w") as log:
        process = subprocess.Popen(
            [name, *options], env=os.environ | slurm.env, stdout=log, stderr=log
        )
    try:
        yield
    finally:
        process.terminate()
        process.wait(timeout=60)
