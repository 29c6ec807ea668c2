"""A tuned regression on a CSV, from ten lines of YAML."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

import parambudget
from tests.in_process import page_of
from tests.workflow.project import ALL_RUNS, Project

STUDY = """
name: trial
dataset: {path: houses.csv, test: later.csv, target: <b>price</b>}
architectures:
  wide: {depth: 1, budget: 121}
  deep: {depth: 2, budget: 121}
seeds: 2
training: {epochs: 5, batch_size: 16, learning_rate: 0.001}
tuning: {learning_rate: [1e-5, 1e-2], seeds: 1}
"""


def houses(rows, seed):
    random = np.random.default_rng(seed)
    area, by_the_sea = random.uniform(40, 200, rows).round(1), random.random(rows) < 0.5
    price = area * np.where(by_the_sea, 5000, 2000) + random.normal(0, 1000, rows)
    site = np.where(by_the_sea, "sea", "<i>land")
    return pd.DataFrame({"area": area, "site": site, "<b>price</b>": price.round(2)})


@pytest.fixture(scope="session")
def tuned(once):
    def run(project):
        (project.root / "study.yaml").write_text(STUDY)
        houses(400, 0).to_csv(project.root / "houses.csv", sep=";", decimal=",")
        houses(100, 1).to_csv(project.root / "later.csv", index=False)
        forecast = project.command("plan", "study.yaml", "--cores", "2")
        (project.root / "forecast.txt").write_text(forecast.output)
        assert (forecast.status, (project.root / "results").exists()) == (0, False)
        project.run_in_process()
        assert set(project.table("runs").set_index(["architecture", "seed"]).index) == ALL_RUNS

    return once("tuned", run)


@pytest.fixture
def copy(tuned, tmp_path):
    return Project(shutil.copytree(tuned.root, tmp_path / "a checkout", symlinks=True))


def test_the_plan_foretold_the_networks_and_the_runs(tuned):
    lines = (tuned.root / "forecast.txt").read_text().splitlines()
    for row in tuned.table("summary").itertuples():
        (line,) = (line for line in lines if line.startswith(row.architecture))
        assert f"{row.widths} {row.parameters} " in " ".join(line.replace(",", "").split())
    assert {"Trials: 4 to train, 0 stored.", "Runs: at most 4 to train, 0 stored."} <= set(lines)
    assert "Tuning validates on 80 examples." in lines
    assert lines[-1].startswith("Expected time of the training: about ")
    assert "Runs: 0 to train, 4 stored." in tuned.command("plan", "study.yaml").output


def test_a_network_fed_as_the_manual_says_gives_its_error_in_the_targets_units(tuned):
    results, test = parambudget.load(tuned.folder), houses(100, 1)
    columns = json.loads((tuned.folder / "data.json").read_text())["account"]["columns"]
    target = json.loads((tuned.folder / "provenance.json").read_text())["data"]["target"]
    area, site = (column for column in columns if column["kind"] in ("number", "categories"))
    z = (test["area"] - area["fill"]) / area["spread"]
    inputs = [z / np.sqrt(1 + (z / 3) ** 2)]
    inputs += [test["site"] == category for category in site["categories"]]
    for row in results.tables["runs"].itertuples():
        network = results.model(row.run)
        outputs = network(torch.tensor(np.column_stack(inputs), dtype=torch.float32))
        errors = target["mean"] + target["sd"] * outputs.detach().numpy()[:, 0] - test.iloc[:, 2]
        assert row.test_rmse == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)
        assert row.test_loss == pytest.approx(row.test_rmse**2)
        assert row.rmse_gap == pytest.approx(row.test_rmse - row.running_train_rmse)
        assert row.parameters == sum(tensor.numel() for tensor in network.parameters())
        assert row.learning_rate == 0.01
    assert set(results.tables["comparisons"]["metric"]) == {
        "test_rmse",
        "rmse_gap",
        "test_mae",
        "test_r2",
        "test_loss",
    }


def test_the_report_describes_the_data_and_keeps_its_text_as_text(copy):
    page = page_of(copy.root, "trial")
    for words in (
        "separated by semicolons",
        "Regression, since the target has fractions",
        "a saved index",
        "for ridge regression",
        "The learning rate of wide and deep is the highest that was tried",
        "chosen on only 80 validation examples",
        "&lt;b&gt;price&lt;/b&gt;",
        "&lt;i&gt;land",
    ):
        assert words in page
    assert not any(text in page for text in ("<b>price", "<i>land", "Test accuracy"))


def test_a_tuned_study_does_the_jobs_that_a_dry_run_names_and_then_none(tuned, copy):
    copy.edit("study.yaml", "  deep: {depth: 2, budget: 121}\n", "")
    copy.edit("study.yaml", "seeds: 2", "seeds: [0, 5]")
    copy.edit("study.yaml", "1e-5,", "1e-6, 1e-5,")
    outcome = copy.run_as_foretold("tables")
    assert (outcome.runs, outcome.trained) == (1 + 2, {("wide", 5)})
    assert len(copy.stored() - tuned.stored()) == 2
    assert copy.table("runs")["run"][0] == tuned.table("runs")["run"][0]
    assert copy.attempt("tables", "--dry-run").jobs == {}
