"""Asking a real SLURM what it was asked for, and what it did."""

import os
import re
import subprocess

from tests.workflow.cluster import wait_until


class Slurm:
    def __init__(self, conf):
        self.conf, self.env = conf, {"SLURM_CONF": str(conf)}

    def call(self, *command, check=True):
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def is_idle(self):
        return self.call("sinfo", "--noheader", "--format=%T", check=False).strip() == "idle"

    def cancel_all(self):
        self.call("scancel", "--user=nobody")
        wait_until(lambda: not self.call("squeue", "--noheader"))

    @property
    def jobs(self):
        """The controller's own records, oldest first."""
        lines = self.call("scontrol", "--oneliner", "--details", "show", "jobs").splitlines()
        records = (dict(re.findall(r"(\S+?)=(\S*)", line)) for line in lines)
        return sorted(filter(None, records), key=lambda job: int(job["JobId"]))
