"""A project on a cluster."""

import json
import os
import shlex
import sys
import time
from pathlib import Path

from tests.workflow.project import Outcome, write_commands

SMOKE = "config/studies/smoke.yaml"
ON_THE_CPU = ("--config", "device=cpu")

_COMMANDS = ("sbatch", "srun", "squeue", "sacct", "sacctmgr", "sshare", "sinfo", "scontrol")
_SITE = {"accounting": False, "forgetful": False, "answer_within": 45, "fates": [], "kill_at": ""}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


class LoginNode:
    """Where the project is run with its SLURM profile."""

    def __init__(self, project, env):
        self.project, self.options = project, {"cores": None, "env": env}

    def edit_profile(self, old, new):
        self.project.edit("config/slurm/config.yaml", old, new)

    def start(self, *arguments, **options):
        return self.project.start(*self._with_profile(arguments), **self.options | options)

    def attempt(self, *arguments, **options):
        return self.project.attempt(*self._with_profile(arguments), **self.options | options)

    def run(self, *arguments, **options):
        return self.project.run(*self._with_profile(arguments), **self.options | options)

    def _with_profile(self, arguments):
        quick = ["--slurm-init-seconds-before-status-checks=1", "--seconds-between-status-checks=1"]
        return [*arguments, "--profile", "config/slurm", *quick]


class Cluster(LoginNode):
    """One whose SLURM is slurm_stand_in.py."""

    def __init__(self, project, home, **site):
        self.home = home
        home.mkdir()
        (home / "site.json").write_text(json.dumps(_SITE | site))
        stand_in = shlex.join([sys.executable, str(Path(__file__).with_name("slurm_stand_in.py"))])
        scripts = {name: f'exec {stand_in} {name} "$@"' for name in _COMMANDS}
        scripts["scancel"] = 'echo "$@" >> "$STAND_IN_SLURM/cancelled"'
        write_commands(home, scripts)
        env = {
            "PATH": f"{home}{os.pathsep}{os.environ['PATH']}",
            "STAND_IN_SLURM": str(home),
            "SLURM_CONF": str(home / "site.json"),
        }
        super().__init__(project, env)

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
