"""Verdicts that mean little, and that every place shows the same cautions."""

import html
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import parambudget
from parambudget.analysis.csv_files import write_table
from parambudget.cli.forecast import forecast
from parambudget.composition import read_inputs
from parambudget.data.account import Account
from parambudget.data.profile import Profile
from parambudget.report.cautions import all_cautions
from tests.data.own.tables import planks
from tests.in_process import page_of, trained_study, without_child_processes
from tests.samples import UNTUNED_ONCE

EQUAL = {"a": [100], "b": [100, 10]}
NOISE = np.array([-0.001, 0, 0.001])
MODEL = """
from torch import nn
def build(width, inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))
"""


@pytest.mark.parametrize(
    ("means", "changes", "kinds"),
    [
        ((0.9, 0.92), {}, []),
        ((0.9, 0.92), {"linear": 0.93}, ["below_linear"]),
        ((0.9, 0.92), {"linear": 0.91}, []),
        ((0.9, 0.9), {"linear": 0.93}, []),
        ((0.7, 0.8), {"train": 0.99}, ["overfitting"]),
        ((0.7, 0.95), {"train": 0.99}, []),
        ((0.982, 0.985), {"trivial": 0.977}, ["near_trivial"]),
        ((0.982, 0.985), {"trivial": 0.977, "analysis": {"primary": "gap"}}, []),
        ((0.97, 0.99), {"analysis": {"margins": {"test_accuracy": "5%"}}}, ["wide_margin"]),
        ((0.9, 0.92), {"analysis": {"primary": "gap", "margins": {"gap": "5%"}}}, ["wide_margin"]),
    ],
)
def test_a_verdict_that_means_little_draws_a_caution(study, means, changes, kinds):
    given = {"trivial": 0.5, "linear": 0.6, "train": means[1] + 0.005, "analysis": {}} | changes
    accuracies = {name: mean + NOISE for name, mean in zip("ab", means, strict=True)}
    folder = study(
        accuracies, lambda _: [0.5, given["train"]], architectures=EQUAL, analysis=given["analysis"]
    )
    names = ["trivial", "linear"]
    scores = {"baseline": names, "test_accuracy": [given[name] for name in names], "model": names}
    write_table(pd.DataFrame(scores).assign(note="", rough=False), folder.table("baselines"))
    inputs = read_inputs(folder)
    profiles = {"": Profile(Account(), [], 0, 0)}
    inputs = replace(inputs, datasets=[replace(inputs.lone_dataset, profiles=profiles)])
    assert [caution.kind for caution in all_cautions(inputs)] == kinds


@pytest.fixture
def trained(tmp_path, monkeypatch):
    def trained(table, **settings):
        table.to_csv("planks.csv", index=False)
        study = {
            "dataset": {"path": "planks.csv", "target": table.columns[-1]},
            "architectures": {"a": [20]},
            "seeds": 1,
            "training": {"epochs": 5, "learning_rate": 0.01},
            "analysis": {"primary": ["test_accuracy", "test_rmse"]},
        } | UNTUNED_ONCE
        plan = trained_study(**study | settings)
        return parambudget.load(plan.folder.path).tables["cautions"]

    monkeypatch.chdir(tmp_path)
    return trained


def test_a_clean_study_has_a_table_with_a_header_and_no_row(trained):
    assert trained(planks()).empty
    assert Path("results/trained/tables/cautions.csv").read_text() == "kind,about,text\n"
    assert "caution" not in page_of(Path(), "trained").partition("</style>")[2].lower()


def test_the_plan_the_table_the_report_and_the_closing_text_say_the_same(trained):
    name = "=<b>`x`"
    table = planks().rename(columns={"width": name})
    table.loc[:9, name] = -999
    table = table.assign(**{f"{name}y": table.pop("kind").where(table.index > 0, 90)})
    (caution,) = trained(table).itertuples()
    assert (caution.kind, caution.about) == ("heavy_target", f"{name}y")
    assert ",'=<b>" in Path("results/trained/tables/cautions.csv").read_text()
    with without_child_processes():
        planned = " ".join(forecast([Path("results/trained/config.yaml")], 1))
    for text in (planned, repr(parambudget.load("results/trained"))):
        assert caution.text in " ".join(text.split())
        assert f"In “{name}”, -999 stands apart" in text
    page = page_of(Path(), "trained")
    top = page.partition("</header>")[0]
    assert f"“{html.escape(name)}”" in top
    assert "<code>not_missing: [-999]</code>" in top
    assert "<code>primary: test_mae</code>" in top
    assert "`" not in re.sub(r"=&lt;b&gt;`x`", "", page)


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"vary": {"layer_norm": [False, True]}}, ["mine"]),
        ({"vary": {"residual": [False, True]}}, ["mlp, mine"]),
        ({"training": {"epochs": 1, "dropout": 0.1}}, ["mine"]),
        ({"vary": {"weight_decay": [0, 0.1]}}, []),
    ],
)
def test_a_setting_that_never_reaches_a_network_is_named(trained, settings, names):
    Path("mine.py").write_text(MODEL)
    networks = {"mlp": {"depth": 1, "budget": 101}, "mine": {"family": "mine:build", "budget": 101}}
    table = trained(planks(), architectures=networks, **settings)
    assert table["about"][table["kind"] == "unused_setting"].tolist() == names


@pytest.mark.parametrize(
    ("settings", "kinds"),
    [
        ({}, {"unbalanced_classes"}),
        ({"analysis": {"primary": "test_auroc"}}, set()),
        ({"training": {"epochs": 3, "patience": 5}}, {"unbalanced_classes", "still_improving"}),
        (
            {"analysis": {"primary": "test_auroc"}, "tuning": {"dropout": [0, 0.1]}},
            {"small_validation"},
        ),
    ],
)
def test_rare_positives_and_cut_off_runs_draw_cautions(trained, settings, kinds):
    table = planks(800)
    table["kind"] = np.where(table["kind"] > table["kind"].quantile(0.95), "flawed", "sound")
    found = set(trained(table, **settings)["kind"])
    assert found & {"unbalanced_classes", "still_improving", "small_validation"} == kinds
