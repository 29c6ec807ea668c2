"""The tables of docs/findings.md follow from the runs that are kept beside it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from parambudget.claims.paper.judge import RULES
from parambudget.claims.paper.reading import Reading
from tests.samples import CHECKOUT

PAGE = (CHECKOUT / "docs/findings.md").read_text()


@pytest.fixture(scope="module")
def runs():
    return pd.read_csv(CHECKOUT / "docs/replication_runs.csv")


@pytest.fixture(scope="module")
def equal_runs():
    runs = pd.read_csv(CHECKOUT / "docs/equal_budget_runs.csv")
    return dict(iter(runs.groupby("architecture", sort=False)))


def spread(values, places):
    return f"{values.mean():.{places}f} ± {values.std():.{places}f}"


def means(runs):
    test, steps = 100 * runs["test_accuracy"], runs["steps_to_threshold"]
    gap = 100 * runs["running_train_accuracy"] - test
    places = (test, 2), (gap, 2), (steps, 0)
    return " | ".join(spread(x, n) for x, n in places)


def test_the_means_are_those_of_the_runs(runs):
    assert runs.groupby(["init", "architecture"])["seed"].nunique().tolist() == [30] * 10
    for (init, name), own in runs.groupby(["init", "architecture"]):
        assert f"| `{init}` | `{name}` | {means(own)} |" in PAGE


def test_the_verdicts_are_those_of_the_runs(runs):
    running = "running_train_accuracy"
    columns = ("test_accuracy", f"{running}_1", f"{running}_2", running)
    readings = [
        Reading(
            *(
                {name: 100 * g[c].to_numpy() for name, g in own.groupby("architecture", sort=False)}
                for c in columns
            )
        )
        for _, own in runs.groupby("init", sort=False)
    ]
    for rule in RULES:
        row = next(line for line in PAGE.splitlines() if line.startswith(f"| `{rule.claim}` |"))
        verdicts = [cell.partition("(")[0].strip() for cell in row.split("|")[2:4]]
        assert verdicts == [rule.apply(reading).verdict for reading in readings]


def test_the_means_with_equal_counts_are_those_of_the_runs(equal_runs):
    assert [len(own) for own in equal_runs.values()] == [10] * 9
    for name, own in equal_runs.items():
        widths, count, rate = own.iloc[0][["widths", "parameters", "learning_rate"]]
        assert (
            f"| `{name}` | {widths.replace(' ', ', ')} | {count:,} | {rate:g} | {means(own)} |"
            in PAGE
        )


def winners(runs):
    """By SciPy's Welch test and Holm's correction: the better, the worse, the test and its p."""
    scores = {name: 100 * own["test_accuracy"] for name, own in runs.items()}
    pairs = [
        sorted(pair, key=lambda name: -scores[name].mean()) for pair in combinations(scores, 2)
    ]
    tests = [stats.ttest_ind(scores[a], scores[b], equal_var=False) for a, b in pairs]
    raw = np.nan_to_num([test.pvalue for test in tests], nan=1)
    holm = [max(q * sum(raw >= q) for q in raw[raw <= p]) for p in raw]
    return [(*pair, test, p) for pair, test, p in zip(pairs, tests, holm, strict=True) if p < 0.05]


def test_the_winners_with_equal_counts_are_those_of_the_runs(equal_runs):
    rows = []
    for a, b, test, p in winners(equal_runs):
        low, high = test.confidence_interval()
        rows.append(
            f"| `{a}` | `{b}` | {(low + high) / 2:.2f} | {low:.2f} to {high:.2f} | {p:.3f} |\n"
        )
    assert f"|--:|\n{''.join(rows)}\n" in PAGE


@pytest.mark.filterwarnings("ignore:Precision loss")  # every seed solves some tasks
def test_the_further_studies_are_those_of_their_runs():
    studies = pd.read_csv(CHECKOUT / "docs/further_runs.csv").groupby("study")
    assert len(studies) == 6
    for study, table in studies:
        runs = dict(iter(table.groupby("architecture", sort=False)))
        for name, own in runs.items():
            count, flops, rate = own.iloc[0][["parameters", "flops", "learning_rate"]]
            beaten = ", ".join(f"`{b}`" for a, b, *_ in winners(runs) if a == name)
            test = spread(100 * own["test_accuracy"], 2)
            assert (
                f"| `{study}` | `{name}` | {count:,} | {flops:,} | {rate:g} | {test} | {beaten} |"
                in PAGE
            )


def test_the_measures_inside_are_those_of_the_runs():
    networks = pd.read_csv(CHECKOUT / "docs/inside_runs.csv").groupby("architecture")
    assert networks.size().tolist() == [5] * 5
    for name, own in networks:
        cells = [spread(own[f"first_gradient_norm_{epoch}"], 2) for epoch in (0, 1)]
        cells += (
            spread(100 * own["dead_units"] / own["relu_units"], 1),
            spread(own["last_effective_rank"], 1),
        )
        assert f"| `{name}` | {' | '.join(cells)} |" in PAGE
