"""Starting and stopping a real SLURM of one node."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from string import Template

from tests.workflow.cluster import wait_until

_HERE = Path(__file__).parent


def why_not_here():
    if b"confined" not in Path("/proc/1/cmdline").read_bytes().split(b"\0"):
        return "SLURM is started only inside its namespaces. Run `make test-slurm`."
    if not all(map(shutil.which, ("munged", "slurmctld", "slurmd", "sbatch"))):
        return "SLURM or MUNGE is not installed. See docs/development.md."
    return None


class Daemons:
    """Their settings, key, state and logs lie in `home`. They take two ports, from `port` on."""

    def __init__(self, home, port):
        self.home, self.conf, self.running = home, home / "slurm.conf", {}
        self.env = {"SLURM_CONF": str(self.conf)}
        for folder in ("state", "spool"):
            (home / folder).mkdir()
        (home / "munge.key").touch(0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        settings = Template((_HERE / "slurm.conf").read_text())
        self.conf.write_text(
            settings.substitute(home=home, controller_port=port, node_port=port + 1)
        )
        (home / "gres.conf").write_text("Name=gpu Type=a100 File=/dev/null\n")
        # slurmd 22.05 needs such a back end to start. No plugin uses it, and it sees no cgroup.
        (home / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        shutil.copy(_HERE / "prolog", home)

    def start_all(self):
        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        munge = [f"--{option}={self.home}/munge.{suffix}" for option, suffix in files.items()]
        # --force, since others cannot enter a temporary folder.
        self._start("munged", "--foreground", "--force", *munge)
        wait_until((self.home / "munge.socket").exists)
        self._start("slurmctld", "-D")
        self._start("slurmd", "-D")

    def stop_all(self):
        for name in reversed(list(self.running)):
            self._stop(name)

    @contextmanager
    def without_the_controller(self):
        self._stop("slurmctld")
        try:
            yield
        finally:
            self._start("slurmctld", "-D")

    def _start(self, name, *options):
        if reason := why_not_here():
            raise RuntimeError(reason)
        with (self.home / f"{name}.log").open("a") as log:
            self.running[name] = subprocess.Popen(
                [name, *options], env=os.environ | self.env, stdout=log, stderr=log
            )

    def _stop(self, name):
        process = self.running.pop(name)
        process.terminate()
        process.wait(timeout=60)
