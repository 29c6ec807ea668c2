"""The launcher's stamps, and a stage that is done ahead of its own job."""

import subprocess
import sys
from pathlib import Path

import pytest

from parambudget.system import launch

SCRIPT = """
import sys
with open(sys.argv[1], "a") as file:
    file.write("x")
exec(sys.argv[2])
"""


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("append.py").write_text(SCRIPT)


def stage(name, key="key", then="pass"):
    """It adds a letter to the file of its name each time that it runs."""
    return [f"stamps/{name}/{key}", name, "--", "append.py", name, then]


def status(*words):
    return subprocess.run([sys.executable, "-m", launch.__name__, *words]).returncode


def test_a_stage_that_was_done_ahead_runs_again_only_for_other_files_or_another_key():
    assert status(*stage("a"), launch.AHEAD, *stage("b")) == status(*stage("b")) == 0
    assert (Path("a").read_text(), Path("b").read_text()) == ("x", "x")
    Path("b").write_text("-")
    assert status(*stage("b")) == status(*stage("b", key="other")) == 0
    assert Path("b").read_text() == "-xx"
    assert [stamp.name for stamp in Path("stamps/b").iterdir()] == ["other"]


@pytest.mark.parametrize("failure", ["1 / 0", "sys.exit('Error')"])
def test_a_failure_ahead_is_left_to_the_stages_own_job(failure):
    assert status(*stage("a"), launch.AHEAD, *stage("b", then=failure)) == 0
    assert [folder.name for folder in Path("stamps").iterdir()] == ["a"]
    assert status(*stage("b", then=failure)) == 1


def test_nothing_is_done_ahead_after_a_failure():
    assert status(*stage("a", then="1 / 0"), launch.AHEAD, *stage("b")) == 1
    assert not Path("b").exists()
