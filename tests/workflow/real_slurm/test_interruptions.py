"""Jobs, commands and a controller that stop on the way, on a real SLURM."""

import os
import signal
import time
from contextlib import contextmanager, suppress

import pytest

from tests.workflow.cluster import ON_THE_CPU, LoginNode, wait_until
from tests.workflow.project import LONG, outcome_of

TO_THE_TABLES = ("tables", "--slurm-keep-successful-logs", "--latency-wait=1", *ON_THE_CPU)


@contextmanager
def halfway(slurm, project, **options):
    """The command, whose first job has trained some epochs and is frozen there."""
    project.write_study(**LONG)
    with LoginNode(project, slurm.env).start(*TO_THE_TABLES, **options) as command:
        try:
            wait_until(lambda: slurm.jobs and "epoch 2/" in slurm.job(1).output)
            slurm.call("scancel", "--signal=STOP", "1")
            # Cancelled before this, the job would be listed as STOPPED after its end.
            wait_until(lambda: slurm.job(1).status == "STOPPED")
            yield command
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)


def thaw(slurm):
    slurm.call("scancel", "--signal=CONT", "1")


def finish(command, status=0):
    outcome = outcome_of(command)
    assert outcome.status == status, outcome.output
    return outcome.output


def assert_resumed(slurm):
    before, after = (slurm.job(number).epochs["wide", 0] for number in (1, 2))
    assert before[0] == 1
    # A kill may fall between an epoch's checkpoint and its line.
    assert after[0] - before[-1] in (1, 2)
    assert after == list(range(after[0], 13))


def cancel(slurm):
    slurm.call("scancel", "1")


def run_out_of_time(slurm):
    slurm.call("scontrol", "update", "job=1", "TimeLimit=1")


def preempt(slurm):
    slurm.call("sbatch", "--partition=urgent", "--exclusive", "--output=/dev/null", "--wrap=true")


def lose_the_node(slurm):
    slurm.call("scontrol", "update", "node=localhost", "state=down", "reason=trial")
    wait_until(lambda: slurm.job(1).status == "NODE_FAIL")
    slurm.call("scontrol", "update", "node=localhost", "state=resume")


@pytest.mark.parametrize(
    ("cut_off", "state"),
    [
        (run_out_of_time, "TIMEOUT"),
        (cancel, "CANCELLED"),
        (preempt, "PREEMPTED"),
        (lose_the_node, "NODE_FAIL"),
    ],
)
def test_a_job_that_is_cut_off_is_resubmitted_with_more_and_resumes(
    slurm, fresh, undisturbed, cut_off, state
):
    with halfway(slurm, fresh) as command:
        (asked,) = slurm.jobs
        cut_off(slurm)
        finish(command)

    first, second = slurm.jobs
    assert (first["JobState"], second["JobState"]) == (state, "COMPLETED")
    assert (asked["TimeLimit"], second["TimeLimit"]) == ("00:06:00", "00:12:00")
    assert int(second["Mem"]) == 2 * int(asked["Mem"])
    assert_resumed(slurm)
    assert fresh.figures() == undisturbed.figures()


def test_a_job_that_slurm_has_forgotten_is_resubmitted_if_its_runs_are_missing(
    slurm, fresh, undisturbed
):
    slurm.reconfigure("MinJobAge=3600", "MinJobAge=2")
    with halfway(slurm, fresh) as command:
        command.send_signal(signal.SIGSTOP)
        cancel(slurm)
        wait_until(lambda: not slurm.jobs)
        command.send_signal(signal.SIGCONT)
        output = finish(command)
    assert (output.count("has been submitted"), "'CANCELLED'" in output) == (2, False)
    assert fresh.figures() == undisturbed.figures()


def test_the_command_outlasts_a_controller_that_is_down(slurm, daemons, fresh, undisturbed):
    with halfway(slurm, fresh) as command:
        with daemons.without_the_controller():
            time.sleep(100)  # through the plugin's next check, even with five attempts
        wait_until(slurm.answers)
        thaw(slurm)
        finish(command)
    assert [job["JobState"] for job in slurm.jobs] == ["COMPLETED"]
    assert fresh.figures() == undisturbed.figures()


def test_ctrl_c_cancels_the_job_and_the_same_command_resumes(slurm, fresh, undisturbed):
    with halfway(slurm, fresh) as command:
        os.killpg(command.pid, signal.SIGINT)
        assert "Traceback" not in finish(command, status=1)
    wait_until(lambda: slurm.job(1).status == "CANCELLED")
    LoginNode(fresh, slurm.env).run(*TO_THE_TABLES)
    assert_resumed(slurm)
    assert fresh.figures() == undisturbed.figures()


@pytest.mark.parametrize("ours", [True, False], ids=["parambudget run", "snakemake"])
@pytest.mark.parametrize(
    ("send", "number", "times"),
    [(os.kill, signal.SIGTERM, 1), (os.killpg, signal.SIGTERM, 200), (os.killpg, signal.SIGHUP, 2)],
    ids=["SIGTERM", "repeated SIGTERM", "closed terminal"],
)
def test_other_signals_cancel_the_job_too(slurm, fresh, send, number, times, ours):
    with halfway(slurm, fresh, ours=ours) as command:
        for _ in range(times):
            send(command.pid, number)
            time.sleep(0.005)
        output = outcome_of(command).output
        wait_until(lambda: slurm.job(1).status == "CANCELLED")
    assert command.returncode not in (0, -signal.SIGKILL), output
    assert "Traceback" not in output, output
    (job,) = slurm.jobs
    assert f"SLURM run ID: {job['JobName']}" in output


def test_under_nohup_a_closed_terminal_stops_nothing(slurm, fresh):
    def as_nohup_does():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)

    with halfway(slurm, fresh, ours=True, preexec_fn=as_nohup_does) as command:
        os.killpg(command.pid, signal.SIGHUP)
        thaw(slurm)
        finish(command)
    assert [job["JobState"] for job in slurm.jobs] == ["COMPLETED"]


def test_after_the_shell_dies_a_second_job_waits_for_the_first(slurm, fresh, undisturbed):
    with halfway(slurm, fresh) as command:
        os.killpg(command.pid, signal.SIGKILL)
    with LoginNode(fresh, slurm.env).start(*TO_THE_TABLES) as command:
        wait_until(lambda: len(slurm.jobs) == 2 and "waiting" in slurm.job(2).output.lower())
        thaw(slurm)
        finish(command)
    assert [job["JobState"] for job in slurm.jobs] == ["COMPLETED"] * 2
    assert [slurm.job(n).epochs for n in (1, 2)] == [{("wide", 0): list(range(1, 13))}, {}]
    assert fresh.figures() == undisturbed.figures()
