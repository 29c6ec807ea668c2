"""Equivalence over datasets, and the datasets that say nothing about shape."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import parambudget
from parambudget.analysis.csv_files import read_table
from parambudget.composition import read_inputs
from parambudget.report.render import write_manuscript
from tests.data.own.tables import planks
from tests.in_process import page_of, trained_study

SCATTER = np.array([-3, 2, 1, -1, 3, -2, 0.5, -0.4]) / 100


@pytest.fixture
def overall(compare, capsys):
    """From the logarithms of the ratios: the row of overall.csv, and the printed words."""

    def overall(logs):
        errors = {"gated": np.exp(logs), "plain": 1.0}
        compare(pd.DataFrame(errors).rename_axis("dataset").reset_index(), metric="rmse")
        return read_table(Path("out/overall.csv")).loc[0], " ".join(capsys.readouterr().out.split())

    return overall


def test_a_ratio_that_is_shown_to_be_near_one_is_equivalent(overall):
    row, words = overall(SCATTER - 0.005)
    below = stats.ttest_1samp(SCATTER - 0.005, -math.log(1.05), alternative="greater")
    assert (row["verdict"], row["p_equivalence"]) == ("equivalent", pytest.approx(below.pvalue))
    interval = np.exp(stats.ttest_1samp(SCATTER - 0.005, 0).confidence_interval())
    assert [row["low"], row["high"]] == pytest.approx(interval) == [0.9785171, 1.0120389]
    assert "gated and plain are equivalent within 5% of their error" in words
    assert "gated is at most 2.2% better and at most 1.3% worse" in words


@pytest.mark.parametrize(
    ("logs", "verdict", "words"),
    [
        (5 * SCATTER, "inconclusive", "at most 8.1% better and at most 8.9% worse"),
        (SCATTER[:5] / 10, "inconclusive", "too few"),
        (SCATTER / 10 - 0.02, "better", "real, but inside the margin of 5%"),
    ],
)
def test_noise_or_few_datasets_show_no_equivalence_and_a_small_win_is_marked(
    overall, logs, verdict, words
):
    row, printed = overall(logs)
    assert (row["verdict"], words in printed, "§" in printed) == (
        verdict,
        True,
        verdict == "better",
    )


def test_a_dataset_without_signal_is_shown_but_decides_nothing(tmp_path, compare):
    planks(100).to_csv("planks.csv", index=False)
    planks(50, 1).to_csv("test.csv", index=False)
    planks(100).assign(kind=planks(100, 2)["kind"]).to_csv("noise.csv", index=False)
    table = {"path": "planks.csv", "target": "kind"}
    plan = trained_study(
        datasets={"noise": table | {"path": "noise.csv"}, "fixed": table | {"test": "test.csv"}},
        architectures={"a": [32], "b": [3]},
        training={"epochs": 30, "learning_rate": 0.03},
        analysis={"margins": {"error_ratio": "2%"}},
    )
    tables = parambudget.load(plan.folder.path).tables
    runs, (row,) = tables["runs"], tables["overall"].itertuples()
    means = runs.pivot_table("test_rmse", "dataset", "architecture")
    assert means["a"]["noise"] > 1.05 * means["b"]["noise"]  # It has only overfitted more.
    assert (row.datasets, row.trivial, row.margin) == (1, 1, 0.02)
    assert row.error_ratio == pytest.approx(means["a"]["fixed"] / means["b"]["fixed"])

    def compared(metric):
        compare(plan.folder.table("runs").read_text(), "--test-share", 0.2, metric=metric)
        return read_table(Path("out/overall.csv")).loc[0, ["trivial", "margin"]].tolist()

    assert (compared("test_rmse"), compared("test_mae")) == ([1, 0.02], [0, 0.02])

    # The fixed test part has other defaults.
    assert runs.groupby("dataset")[["split", "seed"]].max().to_numpy().tolist() == [[0, 4], [39, 0]]
    assert "noise°" in page_of(tmp_path, "trained")
    write_manuscript(read_inputs(plan.folder), tmp_path)
    methods = Path("methods.md").read_text()
    assert "beat the trivial guess by more than the margin, which left out noise." in methods
    assert "On fixed, each network ran with 5 seeds on a fixed test set." in methods


def test_a_large_lead_counts_although_few_groups_give_its_test_no_power(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = planks(100).assign(site=np.arange(100) % 2)
    table.assign(kind=table["kind"] + table["site"] * table["width"] / 10).to_csv(
        "planks.csv", index=False
    )
    plan = trained_study(
        datasets={"sites": {"path": "planks.csv", "target": "kind", "group": "site"}},
        architectures={"a": [16], "b": [8]},
        training={"epochs": 30, "learning_rate": 0.01},
    )
    tables = parambudget.load(plan.folder.path).tables
    guesses = tables["baselines"].query("baseline == 'trivial'")["test_rmse"].to_numpy()
    leads = guesses - tables["runs"].query("architecture == 'a'")["test_rmse"].to_numpy()
    assert stats.t.sf(leads.mean() / math.sqrt(1.5 * leads.var(ddof=1)), 1) > 0.05 / 2
    assert tables["runs"]["beats_trivial"].tolist() == [1] * 4
