"""The adapter alone, before commands that answer as SLURM 22.05 did in `make test-slurm`."""

import os
import subprocess

import pytest

from parambudget.system.slurm import explain_refusal
from tests.samples import CHECKOUT
from tests.workflow.project import write_commands

ADAPTER = CHECKOUT / "workflow/slurm"


@pytest.fixture
def call(tmp_path):
    """With jobs 7 and 8 submitted. Each keyword is the script of one of SLURM's commands."""
    (tmp_path / "submitted").write_text("7\n8\n")

    def call(name, *arguments, **scripts):
        write_commands(tmp_path, {"sleep": ""} | scripts)
        env = {
            "PATH": os.pathsep.join(map(str, (ADAPTER, tmp_path, os.environ["PATH"]))),
            "PARAMBUDGET_NOTES": str(tmp_path),
            "PARAMBUDGET_PID": str(os.getpid()),
            "SQUEUE_USERS": "somebody",
            "SINFO_PARTITION": "other",
        }
        return subprocess.run(
            [ADAPTER / name, *arguments],
            env=env,
            input="script",
            capture_output=True,
            text=True,
            check=True,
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


POLICY = (
    "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy "
    "(job submit limit, user's size and/or time limits)"
)


def refusing(times, reason):
    """An sbatch that refuses so many times, and then prints its script as the job's number."""
    return (
        f'echo >> "$PARAMBUDGET_NOTES/attempts"; [ $(wc -l < "$PARAMBUDGET_NOTES/attempts") -gt '
        f'{times} ] && exec cat; echo "sbatch: error: {reason}" >&2; exit 1'
    )


@pytest.mark.parametrize(
    ("reason", "queue"),
    [
        ("QOSMaxSubmitJobPerUserLimit", "echo 7"),
        ("AssocGrpSubmitJobsLimit", ""),
        ("Batch job submission failed: Resource temporarily unavailable", ""),
        ("Batch job submission failed: Unable to contact slurm controller (connect failure)", ""),
    ],
)
def test_a_full_queue_or_a_silent_controller_is_waited_for(call, tmp_path, reason, queue):
    answer = call("sbatch", "/dev/stdin", sbatch=refusing(5, reason), squeue=queue)
    assert (answer.stdout, answer.stderr) == ("script\n", "")
    assert not (tmp_path / "waiting").exists()


@pytest.mark.parametrize(
    ("reason", "attempts"), [("Invalid partition name specified", 1), ("AssocMaxSubmitJobLimit", 2)]
)
def test_a_refusal_that_cannot_change_is_passed_on(call, tmp_path, reason, attempts):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        call("sbatch", sbatch=refusing(5, reason), squeue="")
    assert refusal.value.stderr == f"sbatch: error: {reason}\n"
    assert len((tmp_path / "attempts").read_text()) == attempts


@pytest.mark.parametrize("command", ["sinfo", "sshare"])
def test_the_plugins_questions_wait_for_a_silent_controller_too(call, tmp_path, command):
    call(command, **{command: refusing(2, "Unable to contact slurm controller")})
    assert len((tmp_path / "attempts").read_text()) == 3


def test_a_job_that_is_taken_while_the_command_stops_is_cancelled(call):
    with pytest.raises(subprocess.CalledProcessError) as refusal:
        call("sbatch", sbatch='touch "$PARAMBUDGET_NOTES/stopped"; echo 9', scancel='echo "$@" >&2')
    assert refusal.value.stderr == "9\nThe command has stopped.\n"


@pytest.mark.parametrize(
    ("reason", "key"),
    [
        ("sbatch: error: invalid partition specified: big-memory", "`slurm_partition` under `def"),
        ("Invalid account or account/partition combination specified", "`slurm_account`"),
        (f"sbatch: error: AssocMaxSubmitJobLimit\n{POLICY}", "`slurm_account`"),
        (f"sbatch: error: QOSMaxWallDurationPerJobLimit\n{POLICY}", "`runtime`"),
        (f"sbatch: error: QOSMinGRES\n{POLICY}", "`gres`"),
        ("Invalid qos specification", "`qos`"),
        ("Memory specification can not be satisfied", "`mem_mb`"),
    ],
)
def test_a_refusal_names_its_key(reason, key):
    logged = f"SLURM sbatch failed. The error message was '{reason}'.\n    sbatch call: sbatch -p a"
    assert key in explain_refusal(logged, "train")
    assert explain_refusal("SLURM-job '7' failed, SLURM status is: 'TIMEOUT'.", "train") is None
