"""What a real SLURM makes of the profile's requests."""

import re

import pytest

from tests.workflow.cluster import ON_THE_CPU, SMOKE, LoginNode, wait_until
from tests.workflow.project import ONE_RUN, Project, outcome_of


def held_by(job):
    rule = job["Comment"].removeprefix("rule_").partition("_wildcards")[0]
    return rule, job["JobState"], job["Partition"], job["NumCPUs"], job.get("JOB_GRES")


def test_the_smoke_study_holds_a_gpu_only_to_train_and_gives_a_local_runs_tables(
    slurm, fresh, tmp_path
):
    login = LoginNode(fresh, slurm.env)
    login.edit_profile("  replay_on_gpu:", "  train: *on_a_gpu\n  replay_on_gpu:")
    outcome = login.run(*ON_THE_CPU, study=SMOKE)

    (job,) = slurm.jobs
    assert held_by(job) == ("train", "COMPLETED", "gpu", "1", "gpu:a100:1")
    assert slurm.gpus_shown_to(1) == "0"
    assert not re.search("sbatch failed|invalid option", outcome.output)
    assert f"Report: {fresh.root / 'results/smoke/report.html'}" in outcome.output
    local = Project.create(tmp_path / "local")
    local.run(*ON_THE_CPU, study=SMOKE)
    assert {"runs", "epochs", "summary", "claims"} <= set(fresh.figures("smoke"))
    assert fresh.figures("smoke") == local.figures("smoke")


def test_the_profile_as_shipped_trains_and_replays_on_a_stand_in_gpu(slurm, fresh):
    fresh.install_gpus(1)
    fresh.write_study(**ONE_RUN, inside="gradients")
    assert LoginNode(fresh, slurm.env).attempt("tables").status == 0
    assert list(map(held_by, slurm.jobs)) == [
        (rule, "COMPLETED", "gpu", "1", "gpu:a100:1") for rule in ("train_on_gpu", "replay_on_gpu")
    ]
    assert fresh.table("gradients")["exact_replay"].all()


@pytest.mark.parametrize(
    ("setting", "gpus"),
    [
        ("gres: \"'gpu:1'\"", 1),
        ("gres: \"'gpu:a100:1'\"", 1),
        ("gpu: 1\n    gpu_model: \"'a100'\"", 1),
        ("gpu: 1\n    constraint: \"'a100'\"", 1),
        ("constraint: \"'a100'\"", 0),
    ],
    ids=["gres", "typed gres", "model", "gpu and constraint", "constraint alone"],
)
def test_other_ways_to_ask_for_a_gpu_reach_the_training_step(slurm, project, setting, gpus):
    login = LoginNode(project, slurm.env)
    login.edit_profile("gpu: 1 ", f"{setting} ")
    project.write_study(seeds=3)
    outcome = login.attempt("tables", "--retries=0")

    (job,) = slurm.jobs
    assert job.get("JOB_GRES") == ("gpu:a100:1" if gpus else "(null)")
    assert slurm.gpus_shown_to(1) == ("0" if gpus else "")
    # The GPU is made up, and a job never turns to the CPU.
    assert (outcome.status, job["JobState"], len(project.stored())) == (1, "FAILED", 4)
    assert "Error: torch cannot use cuda:0" in outcome.output
    assert "Traceback" not in outcome.output


def test_several_jobs_on_cpus_hold_no_gpu_whatever_the_folder_and_study_are_called(
    slurm, project, tmp_path
):
    project = Project(project.root.rename(tmp_path / "100%u, 50%"))
    login = LoginNode(project, slurm.env)
    login.edit_profile("cluster_runs: 2000", "cluster_runs: 3")
    project.write_study(name="étude 1.0", seeds=4)
    login.run("tables", *ON_THE_CPU)
    assert list(map(held_by, slurm.jobs)) == [("train", "COMPLETED", "cpu", "1", "(null)")] * 2
    assert project.table("summary", "étude 1.0")["seeds"].tolist() == [4, 4]


@pytest.mark.parametrize("ours", [True, False], ids=["parambudget run", "snakemake"])
@pytest.mark.parametrize(
    ("old", "new", "reason", "key"),
    [
        ("\"'gpu'\"", "\"'nowhere'\"", "Invalid partition name", "`slurm_partition`"),
        (
            "gpu: 1 ",
            "gpu: 1\n    gpu_model: \"'h100'\" ",
            "Requested node configuration is not",
            "`gpu_model`",
        ),
        ("gpu: 1 ", "constraint: \"'h100'\" ", "Invalid feature", "`constraint`"),
    ],
    ids=["unknown partition", "unknown card", "unknown feature"],
)
def test_a_request_that_cannot_be_met_ends_the_command_once_with_the_reason_and_the_key(
    slurm, project, old, new, reason, key, ours
):
    login = LoginNode(project, slurm.env)
    login.edit_profile(old, new)
    project.write_study(seeds=3)
    outcome = login.attempt("tables", ours=ours)
    assert (outcome.status, slurm.call("squeue", "--noheader")) == (1, ""), outcome.output
    _, message = outcome.output.split("Error: SLURM refused a job of the rule train_on_gpu: ")
    assert reason in message
    assert key in message
    assert "Traceback" not in outcome.output
    assert outcome.output.count("sbatch failed") <= 1


def test_a_refused_retry_does_not_hide_why_the_job_had_failed(slurm, project):
    login = LoginNode(project, slurm.env)
    slurm.reconfigure("PartitionName=gpu", "EnforcePartLimits=ALL\nPartitionName=gpu MaxTime=8")
    project.write_study(seeds=3)
    outcome = login.attempt("tables", ours=True)
    failure, refusal = outcome.output.split("After that, SLURM refused")
    assert ("torch cannot use cuda:0" in failure, "`runtime`" in refusal) == (True, True)


def test_a_full_queue_is_waited_for(slurm, daemons, project):
    slurm.conf.write_text(slurm.conf.read_text().replace("MinJobAge=3600", "MinJobAge=2"))
    slurm.conf.write_text(f"{slurm.conf.read_text()}MaxJobCount=2\n")
    with daemons.without_the_controller():
        pass  # it reads that limit only when it starts
    wait_until(slurm.answers)
    slurm.call("sbatch", "--hold", "--output=/dev/null", "--wrap=true")
    project.write_study(seeds=3)
    login = LoginNode(project, slurm.env)
    with login.start("tables", "--retries=0", *ON_THE_CPU, ours=True) as command:
        # sbatch itself tries for two minutes.
        assert any("Waiting, since SLURM takes no more jobs" in line for line in command.stdout)
        slurm.call("scancel", "1")
        outcome = outcome_of(command)
    assert (outcome.status, len(project.stored())) == (0, 6), outcome.output


def test_a_job_that_is_too_long_for_its_partition_is_shortened(slurm, project):
    login = LoginNode(project, slurm.env)
    login.edit_profile("# slurm_partition: \"'cpu", "slurm_partition: \"'brief")
    project.write_study(seeds=3)
    login.run("tables", *ON_THE_CPU)
    (job,) = slurm.jobs
    assert (job["JobState"], job["TimeLimit"]) == ("COMPLETED", "00:02:00")


def test_a_job_that_outgrows_its_memory_is_ended_and_the_estimate_is_enough(slurm, project):
    login = LoginNode(project, slurm.env)
    # Dropout needs torch, the largest library.
    project.write_study(seeds=3, training={"dropout": 0.1})
    starved = login.attempt("tables", "--retries=0", "--set-resources=train:mem_mb=50", *ON_THE_CPU)
    assert starved.status == 1
    assert "exceeded memory limit" in slurm.job(1).output
    assert slurm.jobs[0]["StdOut"] in starved.output
    login.run("tables", *ON_THE_CPU)
    assert [job["JobState"] == "COMPLETED" for job in slurm.jobs] == [False, True]
