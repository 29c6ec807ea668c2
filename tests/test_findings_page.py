"""The tables of docs/findings.md follow from the runs that are kept beside it."""

import pandas as pd
import pytest

from parambudget.claims.paper.judge import RULES
from parambudget.claims.paper.reading import Reading
from tests.samples import CHECKOUT

PAGE = (CHECKOUT / "docs/findings.md").read_text()


@pytest.fixture(scope="module")
def runs():
    return pd.read_csv(CHECKOUT / "docs/replication_runs.csv")


def test_the_means_are_those_of_the_runs(runs):
    assert runs.groupby(["init", "architecture"])["seed"].nunique().tolist() == [30] * 10
    for (init, name), own in runs.groupby(["init", "architecture"]):
        test, steps = 100 * own["test_accuracy"], own["steps_to_threshold"]
        gap = 100 * own["running_train_accuracy"] - test
        cells = [
            f"{x.mean():.{n}f} ± {x.std():.{n}f}" for x, n in ((test, 2), (gap, 2), (steps, 0))
        ]
        assert f"| `{init}` | `{name}` | {' | '.join(cells)} |" in PAGE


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
