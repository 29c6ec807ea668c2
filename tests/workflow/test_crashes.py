import os
import resource
import shutil
import signal
from itertools import takewhile

from tests.samples import write_mnist_part
from tests.workflow.fork_server import UNFORKED
from tests.workflow.project import LONG, ONE_RUN, Outcome, outcome_of


def test_a_run_that_is_killed_in_each_way_resumes_and_ends_bit_for_bit_the_same(
    untrained, undisturbed
):
    untrained.write_study(**LONG)
    epochs = []
    ways = (os.kill, signal.SIGTERM), (os.killpg, signal.SIGINT), (os.killpg, signal.SIGKILL)
    for send, number in ways:
        with untrained.start("tables", env=UNFORKED if send is os.kill else None) as job:
            first = next(line for line in job.stdout if ": epoch " in line)
            send(job.pid, number)
            last_words = Outcome(1, first + job.communicate()[0])
        assert "Traceback" not in last_words.output
        assert untrained.stored() == set()
        epochs += last_words.epochs["wide", 0]

    epochs += untrained.run("tables").epochs["wide", 0]
    assert epochs == sorted(set(epochs))
    assert epochs[-1] == 12
    assert untrained.figures() == undisturbed.figures()
    weights = [p.run_folder(0) / "weights.safetensors" for p in (untrained, undisturbed)]
    assert weights[0].read_bytes() == weights[1].read_bytes()


def test_a_job_that_cannot_write_costs_no_other_and_carries_on_later(project):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    # Only the large network's checkpoint is beyond the limit.
    project.write_study(architectures={"large": [100], "small": [4], "wide": [16]}, seeds=1)
    before = project.stored()
    failed = project.attempt("tables", cores=1, env=UNFORKED, preexec_fn=limit_file_size)
    assert failed.status == 1
    assert "checkpoint.safetensors'. Free some space" in failed.output
    assert "Traceback" not in failed.output
    assert len(project.stored() - before) == 1
    assert project.jobs_due("tables")["train"] == 1
    assert project.run_in_process().trained == {("large", 0)}


def test_a_damaged_run_is_named_and_deleting_it_retrains_just_that_one(project, finished):
    project.write_study(name="sharing")
    project.run_in_process()
    project.write_study()
    assert project.jobs_due() == {}
    folder = project.run_folder(3)
    os.truncate(folder / "weights.safetensors", 100)
    for arguments in (["--dry-run"], []):
        refused = project.attempt(*arguments)
        assert refused.status == 1
        assert f"{folder.name}/weights.safetensors is damaged. Delete the folder" in refused.output
        assert "Traceback" not in refused.output
    assert "damaged" in project.command("runs").output

    shutil.rmtree(folder)
    assert project.run_as_foretold("results/trial/tables/cautions.csv").trained == {("deep", 1)}
    assert project.figures() == finished.figures()

    project.write_study(name="sharing")
    assert set(project.jobs_due("tables")) == {"aggregate", "conclude"}


def test_a_table_that_was_cut_short_is_rebuilt(project, finished):
    table = project.folder / "tables/comparisons.csv"
    table.write_text(table.read_text().splitlines(keepends=True)[0])
    assert "train" not in project.run("tables").jobs
    assert project.figures() == finished.figures()


def test_a_failed_report_logs_its_cell_and_leaves_the_tables(project, finished):
    project.edit(
        "workflow/parambudget/report/sections/findings.py",
        "bullets(further_findings(inputs))",
        "1 / 0",
    )
    assert project.attempt().status == 1
    log = (project.folder / "logs/render_report.log").read_text()
    assert "failed:\n\nreport.further_findings()" in log
    assert "ZeroDivisionError" in log
    assert project.figures() == finished.figures()
    assert not (project.folder / "report.html").exists()


def test_a_failed_answer_leaves_the_tables(project):
    shutil.rmtree(project.folder / "tables")
    project.edit("workflow/parambudget/report/closing.py", "visible(text)", "1 / 0")
    assert project.attempt("tables").status == 1
    assert "ZeroDivisionError" in (project.folder / "logs/conclude.log").read_text()
    assert project.jobs_due("tables") == {"conclude": 1}


def test_two_studies_share_their_data_and_runs_at_once_and_a_third_command_is_refused(fresh):
    fresh.write_study(**ONE_RUN)
    write_mnist_part(fresh.root / "my data", 300, 50)
    with fresh.start("tables") as first, fresh.start("tables", "--config", "name=other") as second:
        start = "".join(takewhile(lambda line: "Planning the study" not in line, first.stdout))
        os.killpg(first.pid, signal.SIGSTOP)
        refused = fresh.attempt("tables")
        os.killpg(first.pid, signal.SIGCONT)
        outcomes = [outcome_of(first), outcome_of(second)]
    assert "another command is running the study 'trial'" in refused.output
    assert [outcome.status for outcome in outcomes] == [0, 0], (start, outcomes)
    output = "".join(outcome.output for outcome in outcomes)
    assert (output.count("Prepared 300 training"), output.count("epoch 3/3")) == (1, 1)
    assert fresh.figures("other") == fresh.figures()


def test_a_model_that_ends_its_job_with_status_0_leaves_no_run_that_counts(untrained):
    (untrained.root / "mine.py").write_text(
        "import os\nfrom torch import nn\n"
        "class Net(nn.Sequential):\n"
        "    def forward(self, x):\n"
        "        return super().forward(x) if len(x) != 64 else os._exit(0)\n"
        "def build(width):\n"
        "    return Net(nn.Flatten(), nn.Linear(784, width), nn.Linear(width, 10))\n"
    )
    untrained.write_study(architectures={"mine": {"family": "mine:build", "budget": 3000}}, seeds=1)
    failed = untrained.attempt("tables")
    assert (failed.status, "ended its process with exit status 0" in failed.output) == (1, True)
    assert untrained.jobs_due("tables")["train"] == 1
