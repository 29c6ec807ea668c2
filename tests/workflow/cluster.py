"""A project on a cluster whose SLURM is slurm_stand_in.py."""

import json
import os
import shlex
import sys
from pathlib import Path

from tests.workflow.project import Outcome

_COMMANDS = ("sbatch", "srun", "squeue", "sacct", "sacctmgr", "sshare", "sinfo", "scontrol")
_SITE = {"accounting": False, "forgetful": False, "answer_within": 45, "fates": [], "kill_at": ""}


class Cluster:
    def __init__(self, project, home, **site):
        self.project, self.home = project, home
        home.mkdir()
        (home / "site.json").write_text(json.dumps(_SITE | site))
        stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("slurm_stand_in.py"))])
        # scancel does nothing, but is there so that no real one can be reached.
        scripts = {name: f'exec {stand_in} {name} "$@"' for name in _COMMANDS} | {"scancel": ""}
        for name, script in scripts.items():
            (home / name).write_text(f"#!/bin/sh\n{script}\n")
            (home / name).chmod(0o755)
        self.options = {
            "cores": None,
            "env": {
                "PATH": f"{home}{os.pathsep}{os.environ['PATH']}",
                "STAND_IN_SLURM": str(home),
                "SLURM_CONF": str(home / "site.json"),
            },
        }

    def edit_profile(self, old, new):
        self.project.edit("config/slurm/config.yaml", old, new)

    def start(self, *arguments, **options):
        return self.project.start(*self._with_profile(arguments), **self.options | options)

    def attempt(self, *arguments, **options):
        return self.project.attempt(*self._with_profile(arguments), **self.options | options)

    def run(self, *arguments, **options):
        return self.project.run(*self._with_profile(arguments), **self.options | options)

    @property
    def requests(self):
        paths = sorted(self.home.glob("job*/request.json"))
        return [json.loads(path.read_text()) for path in paths]

    def step(self, number):
        return json.loads((self.home / f"job{number}/step.json").read_text())

    def job(self, number):
        """Its state in place of an exit status."""
        state, output = (self.home / f"job{number}" / name for name in ("state", "output"))
        return Outcome(state.read_text(), output.read_text() if output.exists() else "")

    def _with_profile(self, arguments):
        quick = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
        return [*arguments, "--profile", "config/slurm", *quick]
