"""The tables of docs/findings.md follow from the runs that are kept beside it."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from parambudget.claims.paper.judge import RULES
from parambudget.claims.paper.rules import Accuracies
from parambudget.exact.constructions import least_squared_error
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
        Accuracies(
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


def row(*cells):
    return f"| {' | '.join(cells)} |"


def tent_rows():
    for name, runs in pd.read_csv(CHECKOUT / "docs/tent_runs.csv").groupby("architecture"):
        by_depth = [own for _, own in runs.groupby("difficulty")]
        assert list(map(len, by_depth)) == [20] * 5
        fitting = (f"{(own['squared_error'] < 1 / 1200).sum()}" for own in by_depth)
        medians = by_depth[3][["parameters", "pieces", "squared_error"]].median()
        yield row(f"`{name}`", *fitting, *map(format, medians, (",g", "g", ".2g")))


def measured(study):
    return pd.read_csv(CHECKOUT / "docs/capacity_runs.csv").groupby("study").get_group(study)


def paper_rows():
    for name, own in measured("paper").groupby("architecture"):
        mean = own.mean(numeric_only=True)
        counts = mean[["hidden_units", "most_regions", "initial_regions", "regions"]]
        yield row(f"`{name}`", *(f"{count:,.0f}" for count in counts))
        sizes = mean[["l2_norm", "spectral_product", "path_norm", "margin"]]
        errors = 100 * mean[["test_error", "test_bound", "count_bound"]]
        places = (".1f", ",.0f", ".1f", ".1f", ".2f", ".2f", ".0f")
        yield row(f"`{name}`", *map(format, [*sizes, *errors], places))


def random_label_rows():
    def tau(own, measure):
        return stats.kendalltau(own[measure], own["full_pass_gap"]).statistic

    runs = measured("random_labels")
    runs["gap"] = 100 * runs["full_pass_gap"]
    for measure in ("gap", "regions", "l2_norm", "spectral_product", "path_norm", "margin"):
        cells = [f"{mean:,.1f}" for mean in runs.groupby("random_labels")[measure].mean()]
        for key in ("architecture", "random_labels"):
            within = np.mean([tau(own, measure) for _, own in runs.groupby(key)])
            cells.append("" if measure == "gap" else f"{within:+z.2f}".replace("-", "−"))
        yield row(*cells)


@pytest.mark.parametrize(
    ("rows", "count"), [(tent_rows, 4), (paper_rows, 10), (random_label_rows, 6)]
)
def test_what_the_count_misses_is_that_of_the_runs(rows, count):
    assert [line in PAGE for line in rows()] == [True] * count


def test_no_run_of_the_tent_study_beats_the_bound_for_its_pieces():
    runs = pd.read_csv(CHECKOUT / "docs/tent_runs.csv")
    bounds = np.array(list(map(least_squared_error, runs["difficulty"], runs["pieces"])), float)
    assert (bounds > 0).sum() > 150
    assert (runs["squared_error"] >= bounds).all()
