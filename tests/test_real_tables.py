"""What docs/findings.md says of the real tables follows from the scores that are kept beside it."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from parambudget.analysis.comparisons import PairTests, as_table
from parambudget.analysis.exchange import curves_of, exchange
from parambudget.analysis.groups import groups_of
from parambudget.analysis.overall import DatasetResults
from parambudget.study.reading import read_study
from parambudget.tasks import CLASSIFICATION, REGRESSION
from tests.samples import CHECKOUT
from tools.real_tables import FILES, FOLDER

PAGE = " ".join((CHECKOUT / "docs/findings.md").read_text().split())
LARGEST = "budget=16000"


def kept(name):
    table = pd.read_csv(CHECKOUT / "docs" / name, dtype={"options": str})
    return table.assign(error=(1 - table["test_auroc"]).fillna(table["test_rmse"]))


@pytest.fixture(scope="module")
def runs():
    return kept("tables_runs.csv")


def results_of(runs, metric):
    return [DatasetResults(metric, own, None) for _, own in runs.groupby("condition", sort=False)]


def metric_of(runs):
    return CLASSIFICATION.metric("test_auroc") if runs["test_auroc"].count() else REGRESSION.test


def ratio(logs):
    ends = stats.ttest_1samp(logs, 0).confidence_interval()
    return np.exp([logs.mean(), *ends])


def test_the_study_has_the_tables_that_are_written_credited_and_kept(runs):
    study = read_study([CHECKOUT / "config/studies/tables.yaml"], {})
    assert [data.path for data in study.datasets.values()] == [str(FOLDER / n) for n in FILES]
    assert runs["dataset"].unique().tolist() == list(study.datasets)
    assert len(runs) == 15 * len(study.architectures) * 3 * study.splits * len(study.seeds)
    credits = (CHECKOUT / FOLDER / "README.md").read_text()
    assert all(f"| `{name}` |" in credits for name in study.datasets)


def test_the_ratios_are_those_of_the_runs(runs):
    errors = runs.pivot_table("error", ["condition", "dataset"], "architecture", sort=False)
    for name in errors.columns[1:]:
        cells = PAGE.partition(f"| `{name}` |")[2].split("|")[:3]
        for cell, (_, own) in zip(cells, errors.groupby("condition", sort=False), strict=True):
            shown = "{:.2f} ({:.2f} to {:.2f})".format(*ratio(np.log(own[name] / own["depth_1"])))
            assert cell.strip().startswith(shown)
    trees = kept("tables_baselines.csv").query("baseline == 'boosted_trees'")
    logs = np.log(errors.loc[LARGEST, "depth_2"] / trees.groupby("dataset")["error"].mean())
    assert f"boosted trees on {(logs < 0).sum()} of the 15 tables" in PAGE
    assert "{:.2f} times that of the trees ({:.2f} to {:.2f})".format(*ratio(logs)) in PAGE


def test_the_tallies_are_those_of_the_runs(runs):
    verdicts, flat = [], 0
    for _, own in runs.groupby("dataset"):
        budgets = results_of(own, metric := metric_of(own))
        flat += sum(not curve.falls for curve in curves_of(budgets).values())
        for each in budgets:
            margin = own[f"margin_{metric.name}"].iloc[0]
            tests = PairTests.among(groups_of(each.runs, metric), metric, margin)
            verdicts += as_table(tests.comparisons())["verdict"].tolist()
    equivalent, inconclusive = verdicts.count("equivalent"), verdicts.count("inconclusive")
    winners = len(verdicts) - equivalent - inconclusive
    assert f"{winners} have a winner, {equivalent} are equivalent" in PAGE
    assert f"and {inconclusive} are inconclusive" in PAGE
    assert f"For {flat} of the 75" in PAGE


def test_the_exchange_rates_are_those_of_the_runs(runs):
    def rate(runs, metric, a, budget, b):
        curves = curves_of(results_of(runs, metric))
        return exchange(curves[a], budget, curves[b])

    airfoil, satimage = (runs[runs["dataset"] == name] for name in ("airfoil", "satimage"))
    bound = rate(airfoil, REGRESSION.test, "depth_4", 1, "depth_1").low
    assert f"worth more than {bound:.0f} times the parameters there" in PAGE
    row = rate(satimage, metric_of(satimage), "depth_1", 0, "depth_4")
    assert f"need {row.factor:.1f} times" in PAGE
    assert f"at least {int(10 * row.low) / 10} times" in PAGE
    hierarchy = pd.read_csv(CHECKOUT / "docs/hierarchy_budgets_runs.csv", dtype={"options": str})
    bound = rate(hierarchy, CLASSIFICATION.test, "depth_4", 0, "depth_1").low
    assert f"worth more than {int(bound)} times the parameters." in PAGE
