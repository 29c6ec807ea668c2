"""The SLURM profile, through the real executor plugin and stand-ins for SLURM's commands."""

import os
import re
import shlex
import shutil
import signal
import sys

import pytest

from parambudget.planning.packs import cluster_packs
from parambudget.planning.planner import make_plan
from parambudget.study.reading import read_study
from parambudget.training.devices import open_device
from tests.data.own.tables import planks
from tests.samples import write_mnist_part
from tests.stand_in_gpu import stand_in_gpu
from tests.workflow.cluster import ON_THE_CPU, Cluster, wait_until
from tests.workflow.project import LONG, assert_close_to, outcome_of

pytestmark = pytest.mark.skipif(
    shlex.quote(sys.executable) != sys.executable, reason="Snakemake does not quote its path"
)


def asked_for(request):
    names = ("account", "partition", "gpus", "gres", "constraint", "cpus_per_task", "ntasks")
    return {name: request[name] for name in names if request[name] is not None}


def test_training_and_its_replay_each_ask_for_a_gpu_and_give_a_local_runs_tables(
    untrained, finished, tmp_path, monkeypatch
):
    untrained.install_gpus(1)
    untrained.write_study(inside="gradients")
    monkeypatch.chdir(untrained.root)
    plan = make_plan(read_study([untrained.root / "study.yaml"], {}))
    (pack,) = cluster_packs(plan, list(plan.runs_by_id), 2000)
    cluster = Cluster(untrained, tmp_path / "slurm")
    cluster.options["env"]["SLURM_JOB_ID"] = "99"  # as inside a batch job
    cluster.run("tables")

    for request, rule in zip(cluster.requests, ("train_on_gpu", "replay_on_gpu"), strict=True):
        assert asked_for(request) == {"partition": "gpu", "gpus": "1", "cpus_per_task": 1}
        assert request["conf"] == str(cluster.home / "site.json")
        assert request["comment"].startswith(f"rule_{rule}")
        assert (request["mem"], request["minutes"]) == (pack.megabytes(1), pack.minutes(1))
    assert cluster.step(1) == {
        "options": ["-n1", "--cpu-bind=q", "--cpus-per-task=1", "--gpus=1", "--nodes=1"],
        "conf": str(cluster.home / "site.json"),
    }
    assert "deep, 2 seeds: epoch 3/3" in cluster.job(1).output
    assert_close_to(untrained, finished)
    on_the_cluster = untrained.figures()
    untrained.delete_runs()
    with stand_in_gpu():
        untrained.run_in_process(open_device("cuda:0"))
    assert untrained.figures() == on_the_cluster


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("gres: \"'gpu:1'\"", {"gres": "gpu:1"}),
        ("gpu: 1\n    gpu_model: \"'3090'\"", {"gpus": "3090:1"}),
        ("constraint: gpu", {"constraint": "gpu", "ntasks": 1}),
    ],
)
def test_other_ways_to_ask_for_a_gpu_with_an_account_and_a_limit(
    project, tmp_path, setting, expected
):
    cluster = Cluster(project, tmp_path / "slurm", accounting=True, fates=["FAILED"] * 2)
    cluster.edit_profile("gpu: 1 ", f"{setting} ")
    cluster.edit_profile("# slurm_account: \"'my_project", "slurm_account: \"'2024-123")
    cluster.edit_profile("  cluster_runs:", "  runtime: 4\n  mem_mb: 3000\n  cluster_runs:")
    project.write_study(seeds=130)
    outcome = cluster.attempt("tables", "--retries=0")

    assert "Execute 2 jobs" in outcome.output.partition("(Rule: plan)")[2]
    request, _ = cluster.requests
    common = {"account": "2024-123", "partition": "gpu", "cpus_per_task": 1}
    assert asked_for(request) == common | expected
    assert (request["minutes"], request["mem"]) == (4, 3000)


def test_a_job_that_cannot_use_its_gpu_says_so_and_trains_nothing(project, tmp_path):
    project.write_study(seeds=3)
    outcome = Cluster(project, tmp_path / "slurm").attempt("tables", "--retries=0")
    assert (outcome.status, len(project.stored())) == (1, 4)
    assert "Error: torch cannot use cuda:0" in outcome.output
    assert "Traceback" not in outcome.output


def test_more_seeds_submit_the_missing_runs_within_the_cap_on_a_forgetful_site(project, tmp_path):
    cluster = Cluster(project, tmp_path / "slurm", forgetful=True, answer_within=0)
    cluster.edit_profile("cluster_runs: 2000", "cluster_runs: 3")
    project.write_study(name="étude 1.0", seeds=4)
    outcome = cluster.run("tables", *ON_THE_CPU)

    on_a_cpu = {"partition": "cpu", "cpus_per_task": 1, "ntasks": 1}
    assert list(map(asked_for, cluster.requests)) == [on_a_cpu, on_a_cpu]
    packs = sorted((cluster.job(number).trained for number in (1, 2)), key=len)
    assert packs == [{("deep", 3)}, {("wide", 2), ("wide", 3), ("deep", 2)}]
    events = re.findall(r"(submitted) with|(Finished) jobid: \d+ \(Rule: train\)", outcome.output)
    assert ["".join(event) for event in events] == ["submitted", "Finished"] * 2
    assert project.table("summary", "étude 1.0")["seeds"].tolist() == [4, 4]


@pytest.mark.parametrize(
    ("accounting", "fates"),
    [(False, ["TIMEOUT", "PREEMPTED"]), (True, ["CANCELLED", "forgotten"])],
    ids=["no accounting", "accounting"],
)
def test_a_job_that_is_cut_off_is_resubmitted_with_more_and_resumes(
    untrained, undisturbed, tmp_path, accounting, fates
):
    cluster = Cluster(
        untrained, tmp_path / "slurm", accounting=accounting, fates=fates, kill_at=": epoch "
    )
    untrained.write_study(**LONG)
    cluster.run("tables", "--latency-wait=1", *ON_THE_CPU)

    first, *later = cluster.requests
    growth = [(r["mem"] / first["mem"], r["minutes"] / first["minutes"]) for r in later]
    assert growth == [(2, 2), (3, 4)]
    epochs = [cluster.job(n).epochs["wide", 0] for n in range(1, len(fates) + 2)]
    every_epoch = [epoch for trained in epochs for epoch in trained]
    assert every_epoch == sorted(set(every_epoch))
    assert every_epoch[-1] == 12
    assert untrained.figures() == undisturbed.figures()


def test_after_the_shell_dies_its_job_and_then_the_same_command_carry_on(
    untrained, finished, tmp_path
):
    cluster = Cluster(untrained, tmp_path / "slurm", fates=["held"])
    cluster.edit_profile("cluster_runs: 2000", "cluster_runs: 2")
    with cluster.start("tables", *ON_THE_CPU) as command:
        try:
            assert any("has been submitted" in line for line in command.stdout)
            second = cluster.attempt("tables", *ON_THE_CPU)
        finally:
            os.killpg(command.pid, signal.SIGKILL)
    assert second.status == 1
    assert "another command is running the study 'trial'" in second.output

    # The queued job goes by the plan, whatever has become of the study.
    untrained.write_study(seeds="many", architectures={})
    shutil.move(untrained.root / "my data", tmp_path)
    (cluster.home / "release").touch()
    wait_until(lambda: cluster.job(1).status not in ("PENDING", "RUNNING"))
    assert (cluster.job(1).status, len(untrained.stored())) == ("COMPLETED", 2)

    untrained.write_study()
    shutil.move(tmp_path / "my data", untrained.root)
    cluster.run("tables", *ON_THE_CPU)
    assert len(cluster.requests) == 2
    assert cluster.job(1).trained.isdisjoint(cluster.job(2).trained)
    assert untrained.figures() == finished.figures()


@pytest.mark.parametrize(
    ("old", "new", "attempts", "reason", "key"),
    [
        ("\"'gpu'\"", "nowhere", 1, "invalid partition", "`set-resources: train_on_gpu`"),
        ("# slurm_account", "slurm_account", 0, "my_project appears to be", "`slurm_account`"),
    ],
)
def test_a_refusal_ends_the_command_once_with_the_reason_and_the_key(
    project, tmp_path, old, new, attempts, reason, key
):
    cluster = Cluster(project, tmp_path / "slurm", accounting=True)
    (cluster.home / "attempts").touch()
    cluster.edit_profile(old, new)
    project.write_study(seeds=3)
    outcome = cluster.attempt("tables", ours=True)
    assert len((cluster.home / "attempts").read_text().split()) == attempts
    assert (outcome.status, outcome.output.count(reason), key in outcome.output) == (1, 1, True)


def test_a_full_queue_is_waited_for_and_sigterm_cancels_the_job(project, tmp_path):
    cluster = Cluster(project, tmp_path / "slurm", fates=["held"])
    (cluster.home / "full").touch()
    flags = ["--retries=0", "--latency-wait=1"]  # or the released job would wait a minute for files
    project.write_study(seeds=3)
    with cluster.start("tables", *flags, *ON_THE_CPU, ours=True) as command:
        first_line = command.stdout.readline()
        assert any("Waiting" in line and "QOSGrpSubmit" in line for line in command.stdout)
        (cluster.home / "full").unlink()
        wait_until(lambda: cluster.requests)
        command.terminate()
        outcome = outcome_of(command)
    (cluster.home / "release").touch()
    assert (outcome.status, "Any submitted jobs are cancelled" in outcome.output) == (1, True)
    (request,) = cluster.requests
    assert f"SLURM run ID: {request['job_name']}" in first_line
    assert f"--name {request['job_name']}" in (cluster.home / "cancelled").read_text()
    wait_until(lambda: cluster.job(1).status not in ("PENDING", "RUNNING"))


def test_five_hundred_runs_are_a_handful_of_jobs(fresh, tmp_path):
    cluster = Cluster(fresh, tmp_path / "slurm")
    for device, jobs in [("auto", {"train_on_gpu": 2}), ("cpu", {"train": 9})]:
        planned = cluster.attempt("-n", "--config", "seeds=100", f"device={device}", study=None)
        assert {rule: n for rule, n in planned.jobs.items() if "train" in rule} == jobs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--resources", "mem_mb=9000"], "Add `cluster_runs=2000`"),
        (["--config", "architectures={it's: [8]}"], "Put that setting into the study file"),
    ],
)
def test_what_would_go_wrong_in_every_job_submits_none(fresh, tmp_path, arguments, message):
    cluster = Cluster(fresh, tmp_path / "slurm")
    refused = cluster.attempt("tables", *arguments)
    assert (refused.status, cluster.requests) == (1, [])
    assert message in refused.output


def test_a_profile_of_ones_own_is_told_what_it_lacks(fresh, tmp_path):
    cluster = Cluster(fresh, tmp_path / "slurm")
    (fresh.root / "config/slurm/config.yaml").write_text("executor: slurm\njobs: 5\n")
    refused = cluster.attempt("tables", "--config", "device=cuda")
    assert (refused.status, cluster.requests) == (1, [])
    assert "`cluster_runs: 2000` under `resources:` in your profile" in refused.output


def test_a_tuned_and_stopped_study_of_splits_and_datasets_gives_a_local_runs_tables(
    fresh, tmp_path
):
    tuned = {"widths": [8], "tuning": {"warmup": [0, 0.5], "seeds": 1}}
    fresh.write_study(
        architectures={"tuned": tuned, "plain": [8]},
        training={"patience": 1},
        datasets={"images": {"path": "my data"}, "planks": {"path": "p.csv", "target": "kind"}},
        splits=2,
    )
    fresh.edit("study.yaml", "dataset:\n  path: my data\n", "")
    write_mnist_part(fresh.root / "my data", 200, 50)
    planks(60).to_csv(fresh.root / "p.csv")
    cluster = Cluster(fresh, tmp_path / "slurm")
    cluster.run("tables", *ON_THE_CPU)
    assert len(cluster.requests) == 2  # the second waits for the trials
    assert cluster.attempt("tables", *ON_THE_CPU, "--dry-run").jobs == {}
    on_the_cluster = fresh.figures()
    shutil.rmtree(fresh.root / "results")
    fresh.run_in_process()
    assert fresh.figures() == on_the_cluster
