"""What `load` gives while a study is being changed, and what `prune` leaves of its data."""

from pathlib import Path

import numpy as np
import pytest
import torch

import parambudget
from parambudget.analysis.aggregate import aggregate
from parambudget.cli.pruning import prune
from parambudget.planning.planner import make_plan
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from parambudget.system.layout import DATA, DECODED, RESULTS, STORE
from tests.data.own.tables import planks
from tests.in_process import do_jobs, trained_study, without_child_processes
from tests.samples import UNTUNED_ONCE


def study(split_seed):
    dataset = {"path": "planks.csv", "target": "kind", "split_seed": split_seed}
    return {
        "name": "planks",
        "dataset": dataset,
        "architectures": {"a": [8]},
        "seeds": 1,
    } | UNTUNED_ONCE


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planks(100).to_csv("planks.csv", index=False)
    return trained_study(**study(split_seed=0)).folder


def begin_a_rerun(split_seed):
    """All that a command does whose training then fails."""
    for target in ("plan", "prepare_data"):
        do_jobs(Study.model_validate(study(split_seed)), target)


def assert_scores_as_its_table_says(results):
    data, row = results.data(), results.tables["runs"].iloc[0]
    outputs = results.model(row["run"])(torch.from_numpy(data.x_test)).detach().numpy()
    rmse = data.target.sd * np.sqrt(np.mean((outputs[:, 0] - data.y_test) ** 2))
    assert rmse == pytest.approx(row["test_rmse"], rel=1e-5)


def test_after_a_failed_rerun_everything_is_still_of_the_finished_study(folder):
    encoding = folder.data.read_bytes()
    begin_a_rerun(split_seed=1)
    assert_scores_as_its_table_says(parambudget.load(folder.path))
    assert folder.data.read_bytes() == encoding


def test_results_that_are_open_outlast_a_rerun(folder):
    earlier = parambudget.load(folder.path)
    trained_study(**study(split_seed=1))
    for results in (earlier, later := parambudget.load(folder.path)):
        assert_scores_as_its_table_says(results)
    assert not np.array_equal(earlier.data().y_test, later.data().y_test)


def test_the_tables_of_an_earlier_release_never_get_a_later_plans_data(folder):
    folder.aggregated_plan.unlink()
    assert_scores_as_its_table_says(parambudget.load(folder.path))
    begin_a_rerun(split_seed=1)
    results = parambudget.load(folder.path)
    with pytest.raises(parambudget.InputError, match=r"Run .*config\.yaml again"):
        results.data()


def test_new_runs_never_stand_beside_the_tables_of_a_later_stage_that_failed(folder):
    with without_child_processes():
        plan = make_plan(Study.model_validate(study(split_seed=0)))
        aggregate(plan, RunStore(STORE), ["cautions", "claims"])
    assert {"cautions", "claims"}.isdisjoint(parambudget.load(folder.path).tables)


def test_pruning_removes_the_decoded_data_that_neither_tables_nor_a_plan_need(folder, capsys):
    def decoded():
        return {*DATA.iterdir(), *DECODED.iterdir()}

    (DATA / "mnist").mkdir()  # a download
    of_the_tables = decoded()
    begin_a_rerun(split_seed=1)
    abandoned = decoded() - of_the_tables
    begin_a_rerun(split_seed=2)
    everything = decoded()
    prune(RESULTS, confirmed=False)
    assert decoded() == everything
    listed = capsys.readouterr().out
    assert {path for path in everything if str(path) in listed} == abandoned
    prune(RESULTS, confirmed=True)
    assert (len(abandoned), decoded()) == (3, everything - abandoned)
    Path("planks.csv").unlink()
    assert_scores_as_its_table_says(parambudget.load(folder.path))
