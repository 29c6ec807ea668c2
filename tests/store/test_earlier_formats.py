"""A study as format 1 stored it. The sample is never regenerated."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import parambudget
from parambudget.analysis.aggregate import aggregate
from parambudget.data.images import decode_images
from parambudget.data.source import locate_files
from parambudget.planning.backlog import find_backlog
from parambudget.planning.making import make_plan
from parambudget.store.checkpoints import furthest_checkpoints
from parambudget.store.inventory import take_inventory
from parambudget.store.runs import RunStore
from parambudget.study.files import read_study


@pytest.fixture
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "copy"))
    return parambudget.load("results/sample")


def test_its_network_still_gives_the_stored_loss(stored):
    row = stored.tables["runs"].iloc[0]
    test = decode_images(locate_files(Path("data")), None).test
    logits = stored.model(row["run"])(torch.from_numpy(test.inputs))
    loss = torch.nn.functional.cross_entropy(logits, torch.from_numpy(test.labels))
    assert loss.item() == pytest.approx(row["test_loss"], rel=1e-5)
    assert [(e.status, e.studies) for e in take_inventory(Path("results"))] == [("ok", ("sample",))]


def test_its_runs_are_found_and_reported_under_their_training_code(stored):
    code = json.loads(Path("results/sample/provenance.json").read_text())["training_code"]
    plan = make_plan(read_study([Path("results/sample/config.yaml")], {"training_code": code}))
    store = RunStore(Path("results/runs"))
    assert list(find_backlog(plan, store).stored) == stored.tables["runs"]["run"].tolist()
    assert len(furthest_checkpoints(store, [plan.runs[0].spec])[0].history) == 3
    aggregate(plan, store)
    for name in ("runs", "epochs", "summary"):
        old, new = stored.tables[name], parambudget.load("results/sample").tables[name]
        pd.testing.assert_frame_equal(new[old.columns], old)


def test_runs_without_a_curve_by_step_are_not_counted_as_slow(stored):
    code = json.loads(Path("results/sample/provenance.json").read_text())["training_code"]
    plan = make_plan(read_study([Path("results/sample/config.yaml")], {"training_code": code}))
    aggregate(plan, RunStore(Path("results/runs")))
    tables = parambudget.load("results/sample").tables
    assert tables["steps"].empty
    assert tables["summary"].filter(regex="threshold").isna().all(axis=None)
