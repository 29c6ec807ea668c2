"""What each edit of a study or its data trains. tests/workflow has a few of them end to end."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from parambudget.data import idx
from parambudget.store.runs import RunStore
from parambudget.system.layout import STORE
from tests.samples import write_mnist_part
from tests.training.engines import only_kernel
from tests.workflow.project import ALL_RUNS, ONE_RUN, Project

HOUSES = "area,price\n" + "".join(
    f"{area},{2000 * area + area % 7}.5\n" for area in range(40, 340, 3)
)
TUNED = {
    "dataset": {"path": "houses.csv", "test": "later.csv", "target": "price", "numeric": "area"},
    "training": {"batch_size": 8},
    "tuning": {"learning_rate": [1e-5, 1e-2], "seeds": 1},
}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("finished"))
    write_mnist_part(project.root / "my data", 1200, 100)
    project.write_study()
    assert project.run_in_process().trained == ALL_RUNS
    return project


@pytest.fixture
def study(finished, tmp_path, monkeypatch):
    """The small study in the working directory. Its `rerun` edits it and does its jobs."""
    monkeypatch.chdir(shutil.copytree(finished.root, tmp_path, dirs_exist_ok=True))
    project = Project(tmp_path)

    def rerun(**changes):
        project.write_study(**changes)
        return project.run_in_process()

    project.rerun = rerun
    return project


@pytest.mark.parametrize(
    ("changes", "trained"),
    [
        ({"seeds": 3}, {("wide", 2), ("deep", 2)}),
        ({"seeds": 1}, set()),
        ({"seeds": [1, 0], "device": "cpu", "analysis": {"threshold": "70%"}}, set()),
        ({"architectures": {"wide": [16], "new": [9]}}, {("new", 0), ("new", 1)}),
        ({"architectures": {"wide": [16], "deep": [12, 11]}}, {("deep", 0), ("deep", 1)}),
        ({"architectures": {"tower": [12, 12], "wide": [16]}}, set()),
        ({"architectures": {"wide": [16]}}, set()),
        ({"training": {"learning_rate": 0.01}}, ALL_RUNS),
        ({"training": {"epochs": 2}}, ALL_RUNS),
        ({"name": "second", "architectures": {"same": [16]}, "seeds": [1, 7]}, {("same", 7)}),
    ],
)
def test_an_edit_trains_only_what_it_changes_and_undoing_it_nothing(study, changes, trained):
    before = study.figures()
    assert study.rerun(**changes).trained == trained
    asked = yaml.safe_load(Path("study.yaml").read_text())
    summary = study.table("summary", asked["name"])
    assert summary["architecture"].tolist() == list(asked["architectures"])
    assert summary["widths"].tolist() == [
        " ".join(map(str, w)) for w in asked["architectures"].values()
    ]
    assert set(summary["seeds"]) == {len(s) if isinstance(s := asked["seeds"], list) else s}
    assert study.rerun().trained == set()
    assert study.figures() == before


def test_renamed_and_reordered_architectures_keep_their_runs(study):
    ids = study.table("runs")["run"].tolist()
    study.rerun(architectures={"tower": [12, 12], "wide": [16]})
    assert study.table("runs")["run"].tolist() == ids[2:] + ids[:2]
    assert study.table("summary")["parameters"].tolist() == [9_706, 12_730]


def test_varying_a_setting_reuses_the_runs_of_each_value(study):
    losses = study.table("runs")["test_loss"].tolist()
    study.rerun(training={"learning_rate": 0.01})
    losses += study.table("runs")["test_loss"].tolist()
    assert len(set(losses)) == 8

    varied = study.rerun(vary={"learning_rate": [0.001, 0.01]}, analysis={"threshold": "55%"})
    runs, steps = study.table("runs"), study.table("steps")
    assert (varied.trained, runs["test_loss"].tolist()) == (set(), losses)
    reached = steps[steps["recent_train_accuracy"] >= 0.55]
    first = reached.groupby(["learning_rate", "architecture", "seed"], sort=False)["step"].min()
    assert first.tolist() == runs["steps_to_threshold"].dropna().tolist() != []


def test_more_epochs_train_only_the_rest_and_end_like_a_straight_run(study):
    assert study.rerun(**ONE_RUN, training={"epochs": 5}).epochs == {("wide", 0): [4, 5]}
    extended = study.figures()
    shutil.rmtree("results")
    assert study.rerun(**ONE_RUN, training={"epochs": 5}).epochs == {("wide", 0): [1, 2, 3, 4, 5]}
    assert study.figures() == extended


def test_one_other_pixel_under_the_same_path_trains_everything(study):
    before = json.loads((study.folder / "provenance.json").read_text())
    with Path("my data", idx.TRAIN_IMAGES).open("r+b") as file:
        file.seek(900_000)
        file.write(b"\x07")
    assert study.rerun().trained == ALL_RUNS
    after = json.loads((study.folder / "provenance.json").read_text())
    assert after["data_checksums"] != before["data_checksums"]
    named = [run for each in (before, after) for run in (*each["runs"], *each["baselines"])]
    assert RunStore(STORE).ids() == sorted(named)


def test_a_measure_trains_nothing_and_its_table_goes_with_it(study):
    assert study.rerun(inside=["gradients", "units"]).trained == set()
    assert study.table("gradients")["exact_replay"].all()
    study.rerun()
    assert not list(study.folder.glob("tables/[gu]*"))


@pytest.fixture
def tuned(study):
    Path("houses.csv").write_text(HOUSES)
    Path("later.csv").write_text("area,price\n50,100000.5\n300,600000.5\n")
    with only_kernel("matrices"):  # Runs in lanes would share their lines of progress.
        assert len(study.rerun(**TUNED).trained) == 4  # the trials' seeds are negative
        yield study


def test_the_test_set_plays_no_part_in_the_choice(tuned):
    """On this one, a network that has learned something is worse than one that has not."""
    trials, runs = tuned.table("tuning"), tuned.table("runs")
    Path("later.csv").write_text("area,price\n50,600000.5\n300,100000.5\n")
    assert tuned.rerun(**TUNED).trained == ALL_RUNS
    assert tuned.table("tuning").drop(columns="run").equals(trials.drop(columns="run"))
    assert tuned.table("runs")["train_rmse"].equals(runs["train_rmse"])
    assert tuned.table("runs")["test_rmse"].min() > 250_000 > runs["test_rmse"].max()


def test_another_rate_trains_its_trials_alone_if_the_choice_stays(tuned):
    stored, runs = RunStore(STORE).ids(), tuned.table("runs")
    tuned.rerun(**TUNED | {"tuning": {"learning_rate": [1e-6, 1e-5, 1e-2], "seeds": 1}})
    assert len(RunStore(STORE).ids()) == len(stored) + 2
    assert tuned.table("runs").equals(runs)
