"""What docs/findings.md says of the real tables follows from the scores that are kept beside it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from parambudget.analysis.best import overall_best_table
from parambudget.analysis.overall import DatasetResults, overall_table
from parambudget.study.reading import read_study
from parambudget.tasks import REGRESSION
from tests.samples import CHECKOUT
from tools.real_tables import FILES, FOLDER

PAGE = " ".join((CHECKOUT / "docs/findings.md").read_text().split())
RUNS, PAIRS = (
    pd.read_csv(CHECKOUT / f"docs/tables_{name}.csv") for name in ("runs", "comparisons")
)
MEANS = RUNS.pivot_table("error", ["budget", "dataset"], "architecture")
STUDY = read_study([CHECKOUT / "config/studies/tables.yaml"], {})


def over_the_tables(budget):
    """overall.csv and overall_best.csv. Neither needs the verdicts on single tables."""
    runs = RUNS.query("budget == @budget").rename(columns={"error": "test_rmse"})
    runs = runs.assign(family=runs["architecture"], run=runs.index, status="ok", test_share=0.2)
    runs = runs.assign(widths="", options="")
    pairs = PAIRS.query("budget == @budget").assign(metric="test_rmse")
    datasets = {
        name: DatasetResults(REGRESSION.test, own, pairs[pairs["dataset"] == name])
        for name, own in runs.groupby("dataset")
    }
    overall = overall_table(list(datasets.values()), STUDY.analysis.margins.error_ratio)
    return overall, overall_best_table(datasets, STUDY.sweeps, overall)


def test_the_study_has_the_tables_that_are_written_credited_and_kept():
    assert [data.path for data in STUDY.datasets.values()] == [str(FOLDER / n) for n in FILES]
    assert RUNS["dataset"].unique().tolist() == list(STUDY.datasets)
    assert RUNS["architecture"].unique().tolist() == list(STUDY.architectures)
    assert set(RUNS.groupby(["dataset", "budget", "architecture"]).size()) == {20, 40}
    credits = (CHECKOUT / FOLDER / "README.md").read_text()
    assert all(f"| `{name}` |" in credits for name in STUDY.datasets)


@pytest.mark.parametrize(("column", "budget"), list(enumerate(STUDY.vary.budget)))
def test_the_ratios_are_scipys_and_the_verdicts_the_products(column, budget):
    errors, (overall, best) = MEANS.loc[budget].drop("quake"), over_the_tables(budget)
    # The table judges a against b, and the page b against a.
    marks = {"better": ", worse", "worse": ", better", "equivalent": ", equivalent"}
    for row in overall.query("a == 'mlp_1'").itertuples():
        logs = np.log(errors[row.b] / errors["mlp_1"])
        ratios = np.exp([logs.mean(), *stats.ttest_1samp(logs, 0).confidence_interval()])
        cell = PAGE.partition(f"| `{row.b}` |")[2].split("|")[column].strip()
        assert cell == "{:.2f} ({:.2f} to {:.2f})".format(*ratios) + marks.get(row.verdict, "")
    assert best.query("may_be_best")["architecture"].tolist() == ["trees"]
    depths = best.query("may_be_best_depth == True")["architecture"].str.removeprefix("mlp_")
    assert "{}, {} or {} with {:,}".format(*depths, budget) in PAGE


def test_the_trees_win_the_stated_pairs_over_the_tables():
    pairs = pd.concat(over_the_tables(n)[0] for n in STUDY.vary.budget).query("b == 'trees'")
    won = pairs.query("verdict == 'worse'")
    assert f"They win {len(won)} of their {len(pairs)} pairs" in PAGE
    assert "mlp_1" not in set(won["a"])


def test_the_tallies_are_those_of_the_comparisons_and_these_are_of_the_runs():
    for row in PAIRS.itertuples():
        own = MEANS.loc[row.budget, row.dataset]
        assert row.difference == pytest.approx(own[row.a] - own[row.b], abs=1e-5)
    tally, won = PAIRS["verdict"].value_counts(), PAIRS.query("p_adjusted < 0.05")
    assert f"Of the {len(PAIRS)} [comparisons" in PAGE
    assert f"{len(won)} have a winner, {tally['equivalent']} are equivalent" in PAGE
    assert f"and {tally['inconclusive']} are inconclusive" in PAGE
    of_networks, of_trees = (own["difference"] for _, own in won.groupby(won["b"] == "trees"))
    assert f"the shallower in {(of_networks < 0).sum()} of {len(of_networks)} cases" in PAGE
    assert f"the trees in {(of_trees > 0).sum()} of {len(of_trees)}." in PAGE


def test_the_networks_that_collapsed_had_the_highest_rate():
    usual = RUNS.groupby(["dataset", "budget", "split"])["error"].transform("median")
    collapsed, networks = RUNS[RUNS["error"] > 2 * usual], RUNS["learning_rate"].count()
    assert f"{len(collapsed)} of the {networks:,} networks" in PAGE
    assert set(collapsed["learning_rate"]) == {0.1}
    assert len(collapsed.query("architecture == 'mlp_4' and budget == 8000")) == 2
