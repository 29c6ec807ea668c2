"""Tables that are written a few runs at a time hold what the runs have stored."""

import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from parambudget.analysis import aggregate
from parambudget.store.runs import RunStore
from parambudget.system.layout import STORE
from tests.in_process import trained_study
from tests.samples import UNTUNED_ONCE


def test_the_pieces_of_unlike_datasets_and_conditions_make_one_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    table.assign(y=table["a"] * table["b"]).to_csv("number.csv", index=False)
    table.assign(y=table["a"] * table["b"] > 0).to_csv("sign.csv", index=False)
    plan = trained_study(
        datasets={name: {"path": f"{name}.csv", "target": "y"} for name in ("number", "sign")},
        architectures={"wide": [8], "deep": {"widths": [4, 4], "training": {"patience": 5}}},
        seeds=2,
        training={"epochs": 2},
        vary={"batch_size": [16, 32]},
        **UNTUNED_ONCE,
    )
    paths = [plan.folder.table(name) for name in ("runs", "epochs", "steps", "summary")]
    whole = list(map(Path.read_bytes, paths))
    monkeypatch.setattr(aggregate, "_RUNS_AT_ONCE", 1)
    aggregate.aggregate(plan, RunStore(STORE))
    assert list(map(Path.read_bytes, paths)) == whole

    epochs = pd.read_csv(plan.folder.table("epochs"))
    assert len(epochs) == 2 * len(plan.runs) == 32
    for row in epochs.itertuples():
        record = json.loads((STORE / row.run / "run.json").read_text())
        epoch, target = record["history"][row.epoch - 1], record["data"]["target"]
        validated = epoch["validation"] or {"loss": math.nan}
        expected = {
            "seed": record["spec"]["seed"],
            "batch_size": record["spec"]["batch_size"],
            "test_accuracy": math.nan if target else epoch["test"]["accuracy"],
            "test_rmse": target["sd"] * math.sqrt(epoch["test"]["loss"]) if target else math.nan,
            "validation_loss": validated["loss"] * (target["sd"] ** 2 if target else 1),
        }
        assert {n: getattr(row, n) for n in expected} == pytest.approx(expected, nan_ok=True)
        assert row.dataset == ("number" if target else "sign")
