"""Studies as each format stored them. The samples are never regenerated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score

import parambudget
from parambudget.cli.pruning import prune
from parambudget.data.images import decode_images
from parambudget.data.reading import read_planned
from parambudget.data.source import locate_files
from parambudget.planning.backlog import find_backlog
from parambudget.planning.planner import make_plan
from parambudget.store.inventory import take_inventory
from parambudget.store.runs import RunStore
from parambudget.store.tensors import furthest_checkpoint
from parambudget.study.reading import read_study
from tests.in_process import do_jobs, without_child_processes


@pytest.fixture
def open_sample(tmp_path, monkeypatch):
    def copied(version, name):
        sample = Path(__file__).with_name(f"format_{version}")
        monkeypatch.chdir(shutil.copytree(sample, tmp_path / "copy"))
        return parambudget.load(f"results/{name}")

    return copied


@pytest.fixture
def stored(open_sample):
    return open_sample(1, "sample")


def plan_under_its_code(name):
    code = json.loads(Path("results", name, "provenance.json").read_text())["training_code"]
    return make_plan(read_study([Path("results", name, "config.yaml")], {"training_code": code}))


def test_its_network_still_gives_the_stored_loss(stored):
    row = stored.tables["runs"].iloc[0]
    test = decode_images(locate_files(Path("data")), None).test
    logits = stored.model(row["run"])(torch.from_numpy(test.inputs))
    loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(test.labels))
    assert loss.item() == pytest.approx(row["test_loss"], rel=1e-5)
    assert [(e.status, e.studies) for e in take_inventory(Path("results"))] == [("ok", ("sample",))]


def test_its_runs_are_found_and_reported_under_their_training_code(stored):
    plan, store = plan_under_its_code("sample"), RunStore(Path("results/runs"))
    assert list(find_backlog(plan, store).stored) == stored.tables["runs"]["run"].tolist()
    assert len(furthest_checkpoint(store, plan.runs[0], store.by_lineage()).history) == 3
    do_jobs(plan.study)
    for name in ("runs", "epochs", "summary"):
        old, new = stored.tables[name], parambudget.load("results/sample").tables[name]
        pd.testing.assert_frame_equal(new[old.columns], old)


def test_runs_without_a_curve_by_step_are_not_counted_as_slow(stored):
    do_jobs(plan_under_its_code("sample").study)
    tables = parambudget.load("results/sample").tables
    assert tables["steps"].empty
    assert tables["summary"].filter(regex="threshold").isna().all(axis=None)


def test_a_network_with_every_control_still_gives_the_stored_error(open_sample):
    results = open_sample(2, "prices")
    data, row = results.data(), results.tables["runs"].iloc[0]
    outputs = results.model(row["run"])(torch.from_numpy(data.x_test)).detach().numpy()
    target = data.target
    errors = target.mean + target.sd * outputs.ravel() - pd.read_csv("test.csv")["price"]
    assert (errors**2).mean() ** 0.5 == pytest.approx(row["test_rmse"], rel=1e-4)


def test_every_family_still_gives_its_stored_loss(open_sample):
    results = open_sample(3, "families")
    with without_child_processes():
        plan = plan_under_its_code("families")
    test, runs = read_planned(plan.datasets[0].data).data.test, results.tables["runs"]
    assert runs["family"].tolist() == ["cnn", "transformer", "sample_model:build"]
    for row in runs.itertuples():
        logits = results.model(row.run)(torch.from_numpy(test.inputs))
        loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(test.labels))
        assert loss.item() == pytest.approx(row.test_loss, rel=1e-5)


def test_a_tuned_run_that_stopped_early_still_gives_its_stored_scores(open_sample):
    results = open_sample(4, "stopped")
    data, runs = results.data(), results.tables["runs"]
    assert (runs["best_epoch"] < runs["epochs"]).all()
    for row in runs.itertuples():
        logits = results.model(row.run)(torch.from_numpy(data.x_test)).detach()
        assert roc_auc_score(data.y_test, logits.diff()[:, 0]) == pytest.approx(row.test_auroc)


@pytest.mark.parametrize("version", ["4_5cfc332", 5])
def test_a_study_of_several_datasets_opens_whole_and_is_not_pruned(open_sample, version, capsys):
    results = open_sample(version, "both")
    runs = results.tables["runs"].set_index("dataset")
    for name in ("kinds", "sizes"):
        data = results.data(name)
        assert data.is_validation.mean() == pytest.approx(0.3, abs=0.02)
        outputs = results.model(runs["run"][name])(torch.from_numpy(data.x_test)).detach()
        if data.target:
            loss = data.target.sd**2 * mean_squared_error(data.y_test, outputs)
        else:
            loss = log_loss(data.y_test, outputs.double().softmax(1))
        assert loss == pytest.approx(runs["test_loss"][name], rel=1e-5)
    prune(Path("results"), confirmed=False)
    assert capsys.readouterr().out == "Every stored run is in use.\n"
    assert {entry.status for entry in take_inventory(Path("results"))} == {"ok"}
