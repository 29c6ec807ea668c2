"""Asking a real SLURM what it was asked for, and what it did."""

import os
import re
import subprocess
from pathlib import Path

from tests.workflow.cluster import wait_until
from tests.workflow.project import Outcome


class Slurm:
    def __init__(self, daemons):
        self.conf, self.env = daemons.conf, daemons.env

    def call(self, *command, check=True):
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stderr
        return done.stdout

    def is_idle(self):
        return self.call("sinfo", "--noheader", "--format=%T", check=False).strip() == "idle"

    def answers(self):
        return "is UP" in self.call("scontrol", "ping", check=False)

    def reconfigure(self, old, new):
        assert old in self.conf.read_text()
        self.conf.write_text(self.conf.read_text().replace(old, new))
        self.call("scontrol", "reconfigure")

    def cancel_all(self):
        self.call("scancel", "--user=nobody")
        wait_until(lambda: not self.call("squeue", "--noheader"))

    @property
    def jobs(self):
        """The controller's own records, oldest first, without the jobs that preempt."""
        texts = self.call("scontrol", "--details", "show", "jobs").split("\n\n")
        records = (dict(re.findall(r"(\S+?)=(.*?)(?= +\S+=| *$)", t, re.M)) for t in texts)
        ours = (job for job in records if job and job["Partition"] != "urgent")
        return sorted(ours, key=lambda job: int(job["JobId"]))

    def job(self, number):
        """Counted from 1. Its state in place of an exit status."""
        job = self.jobs[number - 1]
        log = Path(job["StdOut"])
        return Outcome(job["JobState"], log.read_text() if log.exists() else "")

    def gpus_shown_to(self, number):
        """CUDA_VISIBLE_DEVICES in the step that trains."""
        return self.conf.with_name(f"shown.{number}.0").read_text().strip()
