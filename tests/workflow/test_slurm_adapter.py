"""The adapter alone, before commands that answer as SLURM 22.05 did in `make test-slurm`."""

import os
import subprocess

import pytest

from tests.samples import CHECKOUT
from tests.workflow.project import write_commands

ADAPTER = CHECKOUT / "workflow/slurm"


@pytest.fixture
def call(tmp_path):
    """With jobs 7 and 8 submitted. Each keyword is the script of one of SLURM's commands."""
    (tmp_path / "submitted").write_text("7\n8\n")

    def call(name, *arguments, **scripts):
        write_commands(tmp_path, scripts)
        env = {
            "PATH": os.pathsep.join(map(str, (ADAPTER, tmp_path, os.environ["PATH"]))),
            "PARAMBUDGET_SUBMITTED": str(tmp_path / "submitted"),
            "SQUEUE_USERS": "somebody",
            "SINFO_PARTITION": "other",
        }
        return subprocess.run(
            [ADAPTER / name, *arguments], env=env, capture_output=True, text=True, check=True
        )

    return call


def states(answer):
    return dict(line.split("|") for line in answer.stdout.splitlines())


@pytest.mark.parametrize("command", ["squeue", "sacct"])
def test_while_the_controller_is_down_no_job_has_a_state_and_the_query_succeeds(call, command):
    down = "echo 'slurm_load_jobs error: Unable to contact slurm controller' >&2; exit 1"
    assert states(call(command, "--name", "id", squeue=down)) == {}
    assert states(call(command, "--name", "id", squeue="")) == {"7": "UNKNOWN", "8": "UNKNOWN"}


def test_only_a_job_that_is_too_long_gets_its_partitions_limit(call):
    answer = call(
        *("squeue", "--name", "id"),
        squeue="echo '7|PENDING|gpu|Resources'; echo '8|PENDING|brief|PartitionTimeLimit'",
        sinfo='case "$*" in *brief*) echo 2:00;; esac',
        scontrol='echo "$@"',
    )
    assert states(answer) == {"7": "PENDING", "8": "PENDING"}
    assert answer.stderr == "update job=8 TimeLimit=2:00\n"


def test_a_percent_sign_stays_one_in_the_folders_of_the_log(call):
    given = ["--output", "/100%u/a b/%j.log", "-D", "/100%u"]
    answer = call("sbatch", *given, sbatch="printf '%s\\n' \"$@\"")
    assert answer.stdout.splitlines() == ["--output", "/100%%u/a b/%j.log", "-D", "/100%u"]


def test_a_backslash_in_the_folders_of_the_log_is_refused(call):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        call("sbatch", "--output", "/a\\b/%j.log", sbatch="echo 9")
    assert refusal.value.stdout == ""
    assert "/a\\b, which has a backslash. Rename" in refusal.value.stderr


def test_the_plugins_guess_at_an_account_finds_none_without_an_error(call):
    guess = ["-nu", "me", "-o", "Account%256", "|", "tail", "-1"]
    answer = call("sacct", *guess, sacct="echo \"invalid option -- '1'\" >&2; exit 1")
    assert (answer.stdout, answer.stderr) == ("", "")


def test_a_users_own_filters_hide_no_job_and_no_partition(call):
    answer = call(
        *("squeue", "--name", "id"),
        squeue='[ "$SQUEUE_USERS" ] || echo "7|PENDING|brief|PartitionTimeLimit"',
        sinfo='[ "$SINFO_PARTITION" ] || echo 2:00',
        scontrol='echo "$@"',
    )
    assert (states(answer)["7"], answer.stderr) == ("PENDING", "update job=7 TimeLimit=2:00\n")
