"""A scratch project, driven through the real Snakemake."""

import io
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import pytest
import yaml

import parambudget
from parambudget.cli import main
from parambudget.study.reading import read_study
from tests.in_process import do_jobs, without_child_processes
from tests.samples import CHECKOUT, write_mnist_part

HUNG_SECONDS = 240
STARTUP = str(Path(__file__).with_name("startup"))

STUDY = {
    "name": "trial",
    "dataset": {"path": "my data"},
    "architectures": {"wide": [16], "deep": [12, 12]},
    "seeds": 2,
    "training": {"epochs": 3, "learning_rate": 0.001},
    "analysis": {"primary": ["test_accuracy", "test_rmse"]},
}
ALL_RUNS = {("wide", 0), ("wide", 1), ("deep", 0), ("deep", 1)}
ONE_RUN = {"architectures": {"wide": [16]}, "seeds": 1}
# Slow enough that a signal arrives long before the last epoch.
LONG = ONE_RUN | {"training": {"epochs": 12, "batch_size": 1, "learning_rate": 0.001}}


@dataclass
class Outcome:
    status: int
    output: str

    @property
    def jobs(self):
        """The rules that Snakemake planned, with their numbers of jobs."""
        table = re.search(r"^Job stats:\n.*\n-.*\n((?:\w+ +\d+\n)+)", self.output, re.M)
        rows = map(str.split, table[1].splitlines() if table else [])
        return {rule: int(n) for rule, n in rows if rule not in ("all", "tables", "total")}

    @property
    def runs(self):
        """The number of runs in the training jobs that Snakemake named."""
        labels = re.findall(r"Job \d+: Training (.+) on \S+$", self.output, re.M)
        counts = (re.search(r"^([\d,]+) runs of|([\d,]+) seeds$", label) for label in labels)
        return sum(int((n[1] or n[2]).replace(",", "")) if n else 1 for n in counts)

    @property
    def epochs(self):
        """The epochs that were really trained, for each architecture and seed that trains alone."""
        trained = {}
        for name, seed, epoch in re.findall(r"^(.+), seed (\d+): epoch (\d+)/", self.output, re.M):
            trained.setdefault((name, int(seed)), []).append(int(epoch))
        return trained

    @property
    def trained(self):
        return set(self.epochs)


def assert_close_to(project, finished):
    ours = project.table("runs").set_index("run")["test_loss"]
    expected = finished.table("runs").set_index("run")["test_loss"]
    assert ours[expected.index].tolist() == pytest.approx(expected.tolist(), rel=0.01)


def write_commands(folder, scripts):
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)


def outcome_of(process):
    try:
        output = process.communicate(timeout=HUNG_SECONDS)[0]
    except subprocess.TimeoutExpired:
        os.killpg(process.pid, signal.SIGKILL)
        output = process.communicate()[0] + "\nIt hung, and was killed."
    return Outcome(process.returncode, output)


def _arguments(arguments, study, cores):
    options = {"--cores": cores, "--configfile": study}
    return [*map(str, arguments), *(f"{word}" for o, v in options.items() if v for word in (o, v))]


def _environment(changes):
    path = os.pathsep.join(filter(None, [STARTUP, os.getenv("PYTHONPATH")]))
    return os.environ | {"CUDA_VISIBLE_DEVICES": "", "PYTHONPATH": path} | (changes or {})


@dataclass
class Project:
    root: Path

    @classmethod
    def create(cls, root, shared_code=None):
        """With `shared_code`, it runs the workflow of that checkout until its own is edited."""
        project = cls(root)
        if shared_code:
            shutil.copytree(shared_code / "config", root / "config")
            (root / "Snakefile").symlink_to(shared_code / "Snakefile")
        else:
            project.check_out()
        # Megabytes, since Snakemake treats small files more kindly than real ones.
        write_mnist_part(root / "my data", 3000, 500)
        project.write_study()
        return project

    @property
    def code(self):
        """The checkout whose workflow it runs."""
        return (self.root / "Snakefile").resolve().parent

    def check_out(self, copy=shutil.copy2):
        """Get a workflow of its own. With the files' times, their compiled code stays valid."""
        for folder in ("workflow", "profiles", "envs"):
            shutil.copytree(
                CHECKOUT / folder,
                self.root / folder,
                ignore=shutil.ignore_patterns("*.tmp.*", "*.pyc.*"),  # being written just now
                copy_function=copy,
            )
        if not (self.root / "config").exists():
            shutil.copytree(CHECKOUT / "config", self.root / "config")
        (self.root / "resources").symlink_to(CHECKOUT / "resources")
        (self.root / "Snakefile").unlink(missing_ok=True)
        shutil.copy(CHECKOUT / "Snakefile", self.root)
        # A checkpoint and a line for each epoch. The script is no training code, so ids stay.
        every_epoch = "    opened.seconds_between_checkpoints = 0\n    if is_replay:"
        self.edit("workflow/scripts/train.py", "    if is_replay:", every_epoch)
        self.edit("workflow/rules/common.smk", '">> {log:q}"', '""')  # those lines are shown

    def write_study(self, **changes):
        training = STUDY["training"] | changes.pop("training", {})
        study = STUDY | changes | {"training": training}
        (self.root / "study.yaml").write_text(yaml.safe_dump(study, sort_keys=False))

    def edit(self, path, old, new):
        if path.startswith("workflow/") and not (self.root / "workflow").exists():
            self.check_out()
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def install_gpus(self, count, broken=()):
        """Stand-ins. No edited file is training code, so the runs keep their ids."""
        self.check_out()
        shutil.copy(CHECKOUT / "tests/stand_in_gpu.py", self.root / "workflow")
        answers = ["CUDA error" if number in broken else None for number in range(count)]
        self.edit("workflow/parambudget/planning/gpus.py", "= _count_gpus()", f"= {count}")
        self.edit("workflow/parambudget/planning/gpus.py", "seconds([])", "1e99")
        self.edit("workflow/parambudget/planning/gpus.py", "= _ask_torch(count)", f"= {answers}")
        stand_in = (
            "if device != 'cpu': (gpu := __import__('stand_in_gpu').stand_in_gpu()).__enter__()"
        )
        self.edit(
            "workflow/scripts/train.py", "    opened, work =", f"    {stand_in}\n    opened, work ="
        )

    def start(self, *arguments, study="study.yaml", cores=2, python=None, env=None, **options):
        """With `ours=True`, the command is `parambudget run`."""
        command, env = ["snakemake"], _environment(env)
        ours, is_shared = options.pop("ours", False), (self.root / "Snakefile").is_symlink()
        if ours:
            env.pop("PYTHONUNBUFFERED", None)  # a user's pipe must get each line at once too
            command = ["parambudget.cli", "run"]
        if ours or is_shared:
            command.append(f"--snakefile={self.code}/Snakefile")
            env["PYTHONPATH"] = os.pathsep.join([str(self.code / "workflow"), env["PYTHONPATH"]])
        return subprocess.Popen(
            [python or sys.executable, "-m", *command, *_arguments(arguments, study, cores)],
            cwd=self.root,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
            **options,
        )

    def attempt(self, *arguments, **options):
        with self.start(*arguments, **options) as process:
            return outcome_of(process)

    def jobs_due(self, *arguments):
        foretold = self.attempt(*arguments, "--dry-run")
        assert foretold.status == 0, foretold.output
        return foretold.jobs

    def run_in_process(self, device=None):
        """Do the jobs up to the tables in this process."""
        with chdir(self.root), redirect_stdout(io.StringIO()) as output:
            do_jobs(read_study([Path("study.yaml")], {}), device=device)
        return Outcome(0, output.getvalue())

    def run_as_foretold(self, *arguments, **options):
        """Must also do just the jobs that a dry run named."""
        foretold = self.attempt(*arguments, "--dry-run", **options)
        assert foretold.status == 0, foretold.output
        outcome = self.run(*arguments, **options)
        assert outcome.jobs == foretold.jobs
        return outcome

    def run(self, *arguments, **options):
        """Must succeed."""
        outcome = self.attempt(*arguments, **options)
        assert outcome.status == 0, outcome.output
        if "train_on_gpu" not in outcome.jobs:
            assert outcome.runs >= len(outcome.trained), outcome.output
        return outcome

    def command(self, *arguments):
        """One of parambudget's commands, in this process."""
        with (
            chdir(self.root),
            without_child_processes(),
            patch("signal.signal"),
            redirect_stdout(io.StringIO()) as output,
        ):
            try:
                main(arguments)
            except SystemExit as error:
                return Outcome(1, f"{output.getvalue()}{error}")
        return Outcome(0, output.getvalue())

    @property
    def folder(self):
        return self.root / "results/trial"

    def table(self, name, study="trial"):
        return parambudget.load(self.root / "results" / study).tables[name]

    def figures(self, study="trial"):
        """Every table, without its times."""
        tables = parambudget.load(self.root / "results" / study).tables
        return {
            name: table.filter(regex="^(?!.*seconds|finished_at)").to_csv()
            for name, table in tables.items()
        }

    def stored(self):
        """The ids of the finished runs and trials, without the baselines, which have no epochs."""
        store = self.root / "results/runs"
        runs = {path.parent.name for path in store.glob("*/run.json")}
        trials = {path.stem for path in store.glob("*.npz")}
        return {run for run in runs | trials if not run.endswith("-e0")}

    def delete_runs(self):
        for run in self.stored():
            shutil.rmtree(self.root / "results/runs" / run)

    def run_folder(self, row):
        return self.root / "results/runs" / self.table("runs")["run"][row]
