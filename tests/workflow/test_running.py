"""`parambudget run`, and the same from Python, in a folder that has nothing but the data."""

import os
import pty
import re
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import psutil
import pytest
import yaml

import parambudget
from parambudget.cli import main
from parambudget.system.processes import LAUNCHER
from tests.samples import CHECKOUT, UNTUNED_ONCE
from tests.workflow.fork_server import UNFORKED
from tests.workflow.project import STARTUP

STUDY = {
    "name": "lines",
    "dataset": {"path": "line.csv", "target": "y"},
    "architectures": {"wide": {"depth": 1, "budget": 200}, "deep": {"depth": 3, "budget": 200}},
    "seeds": 2,
    "training": {"epochs": 3},
    "device": "cpu",
} | UNTUNED_ONCE
RECORDS = "results/runs/*-e30/run.json"  # of the runs with 30 epochs, and so of no baseline


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (folder := tmp_path / "my study").mkdir()
    x = np.random.default_rng(0).normal(size=(300, 3))
    pd.DataFrame({"u": x[:, 0], "v": x[:, 1], "y": x @ [1, 2, 0.2]}).to_csv(
        folder / "line.csv", index=False
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", STARTUP)
    return folder


@pytest.fixture
def command(folder, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return lambda *arguments: main(arguments)


def in_a_terminal(folder, *arguments):
    """The command's exit status, and each state of each line of the screen."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "parambudget.cli", *arguments]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(CHECKOUT / "workflow"), STARTUP])}
    with subprocess.Popen(command, cwd=folder, env=env, stdout=terminal, stderr=terminal) as child:
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # which is how a terminal ends
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    return child.returncode, [line.split("\r") for line in shown.decode().split("\r\n")]


def test_an_interrupted_call_ends_its_jobs_and_the_next_carries_on(folder, capsys):
    study = STUDY | {"seeds": 12, "training": {"epochs": 30, "batch_size": 1}}
    jobs = []

    def interrupt_only_this_process():
        while not jobs and not has_ended.wait(0.02):
            if any(folder.glob(RECORDS)):
                with suppress(psutil.Error):  # one of them has just ended
                    children = psutil.Process().children(recursive=True)
                    alive = (each for each in children if each.status() != psutil.STATUS_ZOMBIE)
                    jobs.extend([each for each in alive if LAUNCHER in each.cmdline()])
        if not has_ended.is_set():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    has_ended, earlier = threading.Event(), signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_only_this_process).start()
    try:
        with patch.dict(os.environ, UNFORKED), pytest.raises(KeyboardInterrupt):
            parambudget.run(study, folder, cores=1)
    finally:
        has_ended.set()
        signal.signal(signal.SIGINT, earlier)
    assert jobs
    assert all(job.status() == psutil.STATUS_ZOMBIE for job in psutil.wait_procs(jobs, 5)[1])

    stored = {path: path.read_bytes() for path in folder.glob(RECORDS)}
    assert 0 < len(stored) < 24
    arms = parambudget.plan(study, folder)
    assert arms[["architecture", "runs", "trials"]].to_numpy().tolist() == [
        ["wide", 12, 0],
        ["deep", 12, 0],
    ]
    assert (arms["parameters"][0], arms["to_train"].sum()) == (3 * 50 + 51, 24 - len(stored))

    capsys.readouterr()
    results = parambudget.run(study, folder)
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith(f"Training {24 - len(stored)} run")
    assert lines[-1].endswith("runs trained (100%)")
    assert len(lines) <= 6
    assert len(results.tables["runs"]) == 24
    assert {path: path.read_bytes() for path in stored} == stored
    assert "does the architecture matter for test RMSE on line.csv?" in results._repr_html_()

    status, again = in_a_terminal(folder, "run", "results/lines/config.yaml")
    report = f"Report: {folder / 'results/lines/report.html'}"
    assert (status, "\n".join(line[-1] for line in again).strip()) == (0, f"{results}\n\n{report}")


def test_a_terminal_gets_one_bar_and_a_failure_its_cause_and_log(folder):
    (folder / "mine.py").write_text(
        "from torch import nn\n"
        "class Net(nn.Sequential):\n"
        "    def forward(self, x):\n"
        "        assert len(x) != 64, 'no batch of 64'\n"
        "        return super().forward(x)\n"
        "def build(width):\n"
        "    return Net(nn.Linear(2, width), nn.Linear(width, 1))\n"
    )
    mine = {"mine": {"family": "mine:build", "budget": 200}}
    study = STUDY | {"architectures": STUDY["architectures"] | mine}
    (folder / "my.yaml").write_text(yaml.safe_dump(study, sort_keys=False))
    status, (notice, bar, *rest) = in_a_terminal(folder, "run", "my.yaml", "--config", "seeds=1")
    assert notice[-1].startswith("This design can give no verdict")
    message = "\n".join(line[-1] for line in rest)
    assert status == 1
    assert re.match(r" +0%\|.+\| 0/3 runs", bar[1])
    assert re.match(r" 67%\|.+\| 2/3 runs", bar[-1])
    assert message.startswith("Error: a job of the rule train failed:\nmine, seed 0")
    assert "no batch of 64" in message
    assert len(rest) < 20
    assert "no batch of 64" in Path(re.search("Its log: (.+)", message)[1]).read_text()


@pytest.mark.parametrize(
    ("study", "options", "message"),
    [
        (STUDY | {"sedes": 2}, {}, "the dictionary: sedes: unknown key"),
        (
            STUDY | {"dataset": pd.DataFrame({"y": [1]})},
            {},
            "dataset is a DataFrame. A study names",
        ),
        (STUDY, {"cores": 0}, "`cores` is 0"),
        ("missing.yaml", {}, "No such file or directory: '.*missing.yaml'"),
        ([STUDY], {}, "the study is a list"),
    ],
)
def test_bad_input_is_one_exception_and_starts_nothing(folder, study, options, message):
    with pytest.raises(parambudget.InputError, match=message) as refusal:
        parambudget.run(study, folder, **options)
    assert refusal.value._render_traceback_() == [f"InputError: {refusal.value}"]
    assert [path.name for path in folder.iterdir()] == ["line.csv"]


def test_what_only_the_workflow_can_refuse_is_the_same_exception(folder):
    study = STUDY | {"dataset": {"path": "gone.csv"}, "seeds": np.arange(2)}
    messages = []
    for call in (parambudget.plan, parambudget.run):
        with pytest.raises(parambudget.InputError, match=r"gone\.csv") as refusal:
            call(study, folder)
        messages.append(str(refusal.value))
    assert messages[0] == messages[1]


def test_a_study_after_snakemakes_flags_is_not_taken_for_a_target(command):
    with pytest.raises(SystemExit, match=r"parambudget run my\.yaml"):
        command("run", "--dry-run", "my.yaml")


def test_windows_gets_one_message():
    script = "import sys; sys.platform = 'win32'; sys.modules['fcntl'] = None; import parambudget"
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=CHECKOUT / "workflow", capture_output=True, text=True
    )
    assert (done.returncode, len(done.stderr.splitlines()), "WSL" in done.stderr) == (1, 1, True)


def test_a_file_that_is_no_yaml_gets_our_message_and_not_snakemakes(command):
    Path("my.yaml").write_text("name: a\n\tseeds: 2\n")
    with pytest.raises(SystemExit, match=r"my\.yaml, line 2: .* Mend the YAML there"):
        command("run", "my.yaml")


@pytest.mark.parametrize("naming", [[], ["--configfile"], ["-n", "--configfiles"]])
def test_so_does_an_alias_that_holds_itself_however_the_file_is_named(command, naming):
    Path("my.yaml").write_text("name: a\narchitectures: &all {a: *all}\n")
    with pytest.raises(SystemExit, match=r"my\.yaml, line 2: .* an alias of a value that holds it"):
        command("run", *naming, "my.yaml")


def test_a_flag_that_snakemake_lacks_is_named(command):
    with pytest.raises(SystemExit, match=r"unrecognized arguments: --seeds.* `--config seeds=5`"):
        command("run", "--seeds", "5")
