"""The test over rounds of folds, and what a study makes of it."""

import math

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

import parambudget
from parambudget.analysis.example_noise import over_rounds
from parambudget.analysis.statistics import Estimate, Variance, chance_to_settle
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.system.layout import STORE
from tests.data.own.tables import planks
from tests.in_process import page_of, trained_study

STUDY = {
    "dataset": {"path": "planks.csv", "target": "kind"},
    "architectures": {"a": [16], "b": [2, 2]},
    "training": {"epochs": 5, "learning_rate": 0.03},
}


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    planks(100).to_csv("planks.csv", index=False)


def by_the_book(rows):
    """The mean and the half-width, from a `difference` for each `round`, `split` and `row`."""
    rounds, count, splits = (rows[name].nunique() for name in ("round", "row", "split"))
    effects = pd.get_dummies(rows[["round", "row"]].astype(str)).to_numpy(float)
    fitted = effects @ np.linalg.lstsq(effects, rows["difference"], rcond=None)[0]
    residual = ((rows["difference"] - fitted) ** 2).sum() / ((rounds - 1) * (count - 1))
    by_row = rows.groupby("row")["difference"].mean()
    of_rows = max(0, by_row.var() - residual / rounds) / count
    # A variance on k degrees of freedom has a relative variance of 2 / k.
    rows_freedom = min(count - 1, 2 / (stats.kurtosis(by_row) / count + 2 / (count - 1)))
    folds, means = splits / rounds, rows.groupby("split")["difference"].mean()
    of_training = max(means.var() - folds * of_rows, folds * residual / count) / splits
    variance = 2 * of_rows + of_training
    freedom = variance**2 / ((2 * of_rows) ** 2 / rows_freedom + of_training**2 / (splits - 1))
    return means.mean(), stats.t.ppf(0.975, freedom) * math.sqrt(variance)


@pytest.mark.usefixtures("here")
def test_a_studys_interval_follows_from_the_loss_of_each_row_in_each_round():
    tables = parambudget.load(trained_study(**STUDY, splits=15, seeds=2).folder.path).tables
    store, parts = RunStore(STORE), []
    for run in tables["runs"].itertuples():
        held = read_outputs(store, run.run, record := store.record(run.run))
        losses = (record.data.target.sd * (held.outputs[:, 0].astype(float) - held.labels)) ** 2
        difference = losses if run.architecture == "a" else -losses
        parts.append(
            pd.DataFrame({"split": run.split, "row": held.rows, "difference": difference / 2})
        )
    rows = pd.concat(parts).groupby(["split", "row"], as_index=False).sum()
    mean, half_width = by_the_book(rows.assign(round=rows["split"] // 5))
    pairs = tables["comparisons"].set_index("metric")
    assert pairs.loc["test_loss", ["low", "high"]].tolist() == pytest.approx(
        [mean - half_width, mean + half_width], rel=1e-4
    )
    assert pairs["test"].to_dict() == dict.fromkeys(pairs.index, "rounds") | {
        "rmse_gap": "corrected"
    }

    incomplete = parambudget.load(trained_study(**STUDY, splits=14, seeds=2).folder.path)
    assert set(incomplete.tables["comparisons"]["test"]) == {"corrected"}
    assert "With a multiple of 5 splits" in page_of(".", "trained")


@pytest.mark.usefixtures("here")
def test_on_one_test_part_of_own_data_the_verdict_allows_for_its_rows():
    results = parambudget.load(trained_study(**STUDY, splits=1).folder.path)
    data, runs = results.data(), results.tables["runs"]
    errors = {
        name: np.array(
            [results.model(run)(torch.from_numpy(data.x_test)).detach()[:, 0] for run in own]
        )
        for name, own in runs.groupby("architecture")["run"]
    }
    a, b = (data.target.sd * np.abs(errors[name] - data.y_test) for name in "ab")
    of_seeds = (a.mean(axis=1).var(ddof=1) + b.mean(axis=1).var(ddof=1)) / 5
    # What one seed's difference on a row has in common with another's.
    of_rows = np.cov(a - b)[np.triu_indices(5, 1)].mean() / 20
    row = results.tables["comparisons"].set_index("metric").loc["test_mae"]
    t = abs(row["difference"]) / math.sqrt(of_seeds + of_rows)
    assert of_rows > of_seeds / 10
    assert 2 * stats.t.sf(t, 27) < row["p"] < 2 * stats.t.sf(t, 4)
    assert (row["over"], row["low"]) == ("seeds and test examples", row["joint_low"])


@pytest.mark.parametrize("rounds", [1, 2, 8])
@pytest.mark.parametrize("of_rows", [0, 0.3, 1])
def test_the_interval_covers_where_the_training_rows_matter_as_much_as_the_test_rows(
    rounds, of_rows
):
    random, covered = np.random.default_rng(0), []
    for _ in range(400):
        folds = random.permuted(np.tile(np.arange(100) % 5, (rounds, 1)), axis=1)
        luck = np.take_along_axis(random.normal(0, 0.1, (rounds, 5)), folds, axis=1)
        scores = of_rows * random.normal(size=100) + luck + random.normal(size=folds.shape)
        scores += of_rows * random.normal(size=100).mean()
        splits = np.array(
            [[own[f == k].mean() for k in range(5)] for own, f in zip(scores, folds, strict=True)]
        )
        low, high = over_rounds(splits.ravel(), scores, 5).interval()
        covered.append(low < 0 < high)
    assert (0.92 < np.mean(covered) < 0.995) or (rounds == 1 and np.mean(covered) > 0.95)


@pytest.mark.parametrize(("value", "margin"), [(1.8, math.nan), (0.3, 1.2), (0.9, 0.1)])
def test_the_chance_to_settle_is_that_of_drawing_the_further_runs(value, margin):
    estimate = Estimate.of_parts(value, Variance(0.2, 10_000), Variance(0.8, 10_000))
    random, error = np.random.default_rng(0), math.sqrt(0.2 + 0.8 / 4)
    truths = random.normal(value, math.sqrt(0.8), 100_000)
    means = np.abs(value + 3 * random.normal(truths, math.sqrt(0.8 / 3))) / 4
    settled = (means > 1.96 * error) | (means < margin - 1.645 * error)
    assert chance_to_settle(estimate, 4, margin, 0.05) == pytest.approx(settled.mean(), abs=0.005)
