"""What a change of code, place or machine retrains."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from parambudget.store.runs import FinishedRun, RunStore
from tests.workflow.fork_server import UNFORKED
from tests.workflow.project import ONE_RUN, Project


def test_new_file_times_comments_in_code_and_a_moved_folder_do_nothing(project):
    for path in [project.root / "study.yaml", *project.root.glob("my data/*")]:
        path.touch()
    project.check_out(shutil.copy)
    kernel = "workflow/parambudget/training/fast/matrices.py"
    project.edit(
        kernel, 'limit(limits=1, user_api="blas")', "limit(\nlimits=1,\nuser_api='blas',\n)  # 1"
    )
    project.edit("workflow/parambudget/analysis/tables.py", '"ok"', "'ok'")
    moved = Project(project.root.rename(project.root.with_name("moved {here} 'now'")))
    assert "Nothing to be done" in moved.attempt().output


def test_training_code_retrains_and_the_old_runs_still_report(project, finished):
    old_code = json.loads((project.folder / "provenance.json").read_text())["training_code"]
    project.edit("workflow/parambudget/records/streams.py", "order {epoch}", "shuffle {epoch}")
    foretold = project.attempt("--dry-run")
    assert foretold.runs == 4
    assert f"add `training_code: {old_code}`" in foretold.output
    project.write_study(**ONE_RUN)
    assert project.run("tables").epochs == {("wide", 0): [1, 2, 3]}
    assert project.table("runs")["test_loss"][0] != finished.table("runs")["test_loss"][0]

    project.write_study(training_code=old_code)
    assert "train" not in project.run("tables").jobs
    # The present code fits the baselines, which so have other ids.
    now, before = project.figures(), finished.figures()
    assert [name for name in before if now[name] != before[name]] == ["baselines"]
    scores = [each.table("baselines").drop(columns="run") for each in (project, finished)]
    assert scores[0].equals(scores[1])

    refused = project.attempt("--config", "seeds=3")
    assert refused.status == 1
    assert "the store lacks 2 of the study's runs" in refused.output


def test_statistics_rebuild_the_tables_and_the_report(project):
    before = project.table("comparisons")["low"][0]
    project.edit("workflow/parambudget/analysis/statistics.py", "reach(ALPHA / 2)", "reach(0.005)")
    jobs = project.attempt("--dry-run").jobs
    assert set(jobs) == {"aggregate", "conclude", "render_report"}
    project.run("tables")
    assert project.table("comparisons")["low"][0] < before


def test_copied_results_train_nothing(fresh, finished):
    shutil.copytree(finished.root / "results", fresh.root / "results", copy_function=shutil.copy)
    shutil.rmtree(fresh.root / "results/_data")
    assert {"train", "prepare_data"}.isdisjoint(fresh.run("tables").jobs)
    assert fresh.figures() == finished.figures()


def test_results_copied_over_a_study_of_the_same_name_do_not_pass_for_it(project, finished):
    project.write_study(seeds=1)
    project.run_in_process()
    own = project.figures()
    shutil.copytree(finished.root / "results", project.root / "results", dirs_exist_ok=True)
    assert "train" not in project.run("tables").jobs
    assert project.figures() == own


def test_a_run_replaced_by_an_older_copy_reaches_the_tables_and_outdates_the_report(project):
    store, run = RunStore(project.root / "results/runs"), project.run_folder(0).name
    store.finish(
        [FinishedRun(run, replace(store.record(run), finished_at="2001-01-01T00:00:00+00:00"))]
    )
    os.utime(store.folder(run) / "run.json", (1e9, 1e9))
    outcome = project.run("tables")
    assert project.table("runs")["finished_at"][0].startswith("2001")
    assert "are out of date" in outcome.output
    assert "Report:" not in outcome.output


def test_forcing_everything_costs_no_run(project, finished):
    assert "train" not in project.run("tables", "--forceall").jobs
    assert project.table("runs").equals(finished.table("runs"))


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("sections/learning.py", "How fast", "How soon"),
        ("templates/report.md", "## Findings", "## In short"),
        ("templates/page.html", "66rem", "60rem"),
    ],
)
def test_plots_and_prose_rebuild_only_the_report(project, file, old, new):
    project.edit(f"workflow/parambudget/report/{file}", old, new)
    assert project.jobs_due() == {"render_report": 1}


def test_cores_thread_variables_and_neighbours_change_no_figure(project, finished):
    threads = {f"{library}_NUM_THREADS": "4" for library in ("OMP", "MKL", "OPENBLAS")}
    shutil.rmtree(project.run_folder(0))
    options = {"cores": 8, "env": threads | UNFORKED}
    outcome = project.run("await_training", "--set-threads", "train=2", **options)
    assert outcome.trained == {("wide", 0)}
    assert project.run_in_process().trained == set()
    assert project.figures() == finished.figures()


def test_a_template_of_the_answer_rebuilds_that_and_the_report(project):
    project.edit("workflow/parambudget/report/templates/scope.txt", "rests on", "stands on")
    assert project.jobs_due() == {"conclude": 1, "render_report": 1}
