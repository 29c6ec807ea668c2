"""The product's statistics give the verdicts of docs/findings.md, from the runs kept beside it."""

import pandas as pd
import pytest
from matplotlib.figure import Figure

from parambudget.analysis.exchange import curves_of, exchange
from parambudget.analysis.overall import DatasetResults
from parambudget.claims.paper.judge import RULES
from parambudget.claims.paper.rules import Accuracies
from parambudget.cli import main
from parambudget.exact.constructions import least_squared_error
from parambudget.tasks import CLASSIFICATION
from tests.samples import CHECKOUT

TEXT = (CHECKOUT / "docs/findings.md").read_text()
PAGE = " ".join(TEXT.split())


def kept(name):
    return pd.read_csv(CHECKOUT / f"docs/{name}_runs.csv")


def cells_of(name):
    """The cells that follow a name in the first column of one of the page's tables."""
    (row,) = (line for line in TEXT.splitlines() if line.startswith(f"| `{name}` | "))
    return [cell.strip() for cell in row.split("|")[2:] if cell.strip()]


@pytest.fixture
def compare(tmp_path, monkeypatch):
    """Takes some runs, and gives comparisons.csv for their test accuracy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    monkeypatch.setattr(Figure, "savefig", lambda *_, **__: None)

    def compare(runs):
        runs[["architecture", "seed", "test_accuracy"]].to_csv("scores.csv", index=False)
        main(["compare", "scores.csv", "--metric", "test_accuracy"])
        return pd.read_csv("comparison/comparisons.csv")

    return compare


def losers_to(name, pairs):
    as_a = pairs.query("a == @name and verdict == 'better'")["b"]
    as_b = pairs.query("b == @name and verdict == 'worse'")["a"]
    return {*as_a, *as_b}


def test_only_the_papers_two_extremes_differ(compare):
    pairs = compare(kept("replication").query("init == 'pytorch'"))
    (pair,) = pairs.query("verdict in ('better', 'worse')").itertuples()
    assert (
        f"Only `{pair.a}` and `{pair.b}` differ in accuracy, by {100 * pair.difference:.2f} points "
        f"({100 * pair.low:.2f} to {100 * pair.high:.2f}), "
        f"and {sum(pairs['verdict'] == 'equivalent')} of the {len(pairs)} pairs are equivalent"
    ) in PAGE


def claims_by_verdict(runs):
    def percentages(column):
        networks = runs.groupby("architecture", sort=False)
        return {name: 100 * own[column].to_numpy() for name, own in networks}

    accuracies = Accuracies(
        test=percentages("test_accuracy"),
        first_epoch=percentages("running_train_accuracy_1"),
        second_epoch=percentages("running_train_accuracy_2"),
        last_epoch=percentages("running_train_accuracy"),
    )
    claims = {}
    for rule in RULES:
        claims.setdefault(rule.apply(accuracies).verdict, []).append(f"`{rule.claim}`")
    return claims


def test_the_papers_claims_get_the_stated_verdicts():
    runs = kept("replication")
    claims = claims_by_verdict(runs.query("init == 'pytorch'"))
    assert f"claims, {len(claims['reproduced'])} are reproduced" in PAGE
    assert "{}, {} and {} are inconclusive".format(*claims["inconclusive"]) in PAGE
    (refuted,) = claims_by_verdict(runs.query("init == 'he_uniform'"))["not reproduced"]
    assert f"{refuted} is not reproduced" in PAGE


def test_with_equal_counts_no_network_beats_one_layer(compare):
    pairs = compare(kept("equal_budget"))
    assert not any("depth_1" in losers_to(name, pairs) for name in {*pairs["a"], *pairs["b"]})
    inconclusive = sum(pairs["verdict"] == "inconclusive")
    assert f"{inconclusive} of the {len(pairs)} pairs are inconclusive" in PAGE


@pytest.mark.parametrize(
    "study", ["fashion_mnist", "hierarchy", "sparse_parity_6", "mnist1d", "families"]
)
def test_the_marked_networks_are_worse_than_the_best(study, compare):
    runs = kept("further").query("study == @study")
    means = 100 * runs.groupby("architecture", sort=False)["test_accuracy"].mean()
    worse = losers_to(means.idxmax(), compare(runs))
    cells = cells_of(study)
    assert [cell.endswith("†") for cell in cells] == [name in worse for name in means.index]
    assert [float(cell.rstrip("†")) for cell in cells] == pytest.approx(list(means), abs=0.0051)


def test_no_run_of_the_tent_study_beats_the_bound_for_its_pieces():
    runs = kept("tent")
    bounds = pd.Series(map(least_squared_error, runs["difficulty"], runs["pieces"]), dtype=float)
    assert (bounds > 0).sum() > 150
    assert (runs["squared_error"] >= bounds).all()


def test_on_the_hierarchy_depth_is_worth_the_stated_parameters():
    runs = pd.read_csv(CHECKOUT / "docs/hierarchy_budgets_runs.csv", dtype={"options": str})
    budgets = runs.groupby("condition", sort=False)
    curves = curves_of([DatasetResults(CLASSIFICATION.test, own, None) for _, own in budgets])
    bound = exchange(curves["depth_4"], 0, curves["depth_1"]).low
    assert f"worth more than {int(bound)} times the parameters." in PAGE


def test_the_language_models_have_the_losses_of_their_runs():
    for (budget, count), runs in kept("language").groupby(["budget", "count"]):
        means = runs.groupby("architecture")["test_loss"].mean().map("{:.3f}".format)
        assert f"| {budget:,} | `{count}` | {' | '.join(means)} |" in TEXT.replace("**", "")
