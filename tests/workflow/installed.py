"""parambudget in a new environment, which borrows every other library from this one."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import venv
from dataclasses import dataclass
from pathlib import Path

from tests.samples import CHECKOUT
from tests.workflow.project import HUNG_SECONDS, STARTUP, Outcome, write_commands

_NOT_SOURCES = shutil.ignore_patterns(".*", "results", "tests", "__pycache__")
OFFLINE = ("--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir")


def commit_sources(folder):
    """The checkout as it is now, as a repository of its own. Gives its commit."""
    shutil.copytree(CHECKOUT, folder, ignore=_NOT_SOURCES)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    git += ["-c", "commit.gpgsign=false", "-C", folder]
    for step in (["init"], ["add", "."], ["commit", "--message", "sources"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()


@dataclass
class Installed:
    environment: Path

    @classmethod
    def create(cls, environment, source):
        venv.create(environment, symlinks=True)
        (packages,) = environment.glob("lib/python*/site-packages")
        # Python does not read the .pth files there, so the checkout stays out of reach.
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        python = environment / "bin/python"
        install = [python, "-m", "pip", "install", *OFFLINE, "--ignore-installed", source]
        subprocess.run(install, check=True, cwd=environment, env=_without_python_path())
        snakemake = f'exec {shlex.quote(str(python))} -m snakemake "$@"'
        write_commands(environment / "bin", {"snakemake": snakemake})
        return cls(environment)

    def files(self):
        (package,) = self.environment.glob("lib/python*/site-packages/parambudget")
        return {path.relative_to(package) for path in package.rglob("*")}

    def attempt(self, commands, folder):
        own = {
            "PATH": os.pathsep.join([str(self.environment / "bin"), os.defpath]),
            "PYTHONPATH": STARTUP,
            "CUDA_VISIBLE_DEVICES": "",
        }
        done = subprocess.run(
            ["bash", "-euc", commands],
            cwd=folder,
            env=os.environ | own,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=HUNG_SECONDS,
        )
        return Outcome(done.returncode, done.stdout)

    def run(self, commands, folder):
        outcome = self.attempt(commands, folder)
        assert outcome.status == 0, outcome.output
        return outcome


def build_wheel(sources, folder):
    build = [sys.executable, "-m", "pip", "wheel", *OFFLINE, "--wheel-dir", folder, sources]
    subprocess.run(build, check=True)
    return next(folder.glob("parambudget-*.whl"))


def _without_python_path():
    return {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
