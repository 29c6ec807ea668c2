import csv
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from parambudget.analysis.comparisons import comparisons_table
from parambudget.analysis.csv_files import read_table, write_table
from parambudget.analysis.statistics import holm
from parambudget.analysis.tables import epochs_table, runs_table, summary_table
from tests.samples import made_up_record, mnist_plan


@pytest.fixture(scope="module")
def study():
    plan = mnist_plan(architectures={"z": [8], "a": [4, 4]}, seeds=3, training={"epochs": 2})
    results = [
        (0.90, [0.90, 0.95], [0.91, 0.96]),
        (0.92, [0.80, 0.96], [0.91, 0.99]),
        (0.97, [0.89, 0.97], [0.91, 0.99]),
        (0.80, [0.70, 0.85], None),
        (0.10, [0.95], None),  # diverged in its second epoch
        (0.84, [0.70, 0.91], None),
    ]
    pairs = zip(plan.runs, results, strict=True)
    return plan.runs, {run.id: made_up_record(run.spec, *result) for run, result in pairs}


def test_the_summary_is_that_worked_out_by_hand(study):
    first = summary_table(runs_table(*study)).iloc[0].to_dict()
    expected = {
        "architecture": "z",
        "seeds": 3,
        "test_accuracy_mean": 0.93,
        "test_accuracy_sd": math.sqrt((0.03**2 + 0.01**2 + 0.04**2) / 2),
        "running_train_accuracy_mean": 0.96,
        "train_accuracy_mean": 0.98,
        "gap_mean": 0.03,
        "full_pass_gap_mean": 0.05,
        "test_loss_mean": 0.25,
        "epochs_to_90_mean": 5 / 3,
        "train_seconds_mean": 4,
    }
    assert {key: first[key] for key in expected} == pytest.approx(expected)


def test_a_diverged_run_is_counted_and_not_averaged(study):
    runs = runs_table(*study)
    assert runs["status"].tolist() == ["ok"] * 4 + ["diverged", "ok"]
    assert runs.loc[4, ["test_accuracy", "gap", "epochs_to_90"]].isna().all()
    second = summary_table(runs).iloc[1]
    assert (second["seeds"], second["diverged"]) == (2, 1)
    assert second["test_accuracy_mean"] == pytest.approx(0.82)


def test_epochs_to_90_has_no_mean_unless_every_run_got_there(study):
    second = summary_table(runs_table(*study)).iloc[1]
    assert second["reached_90"] == 1
    assert math.isnan(second["epochs_to_90_mean"])


def test_epochs_count_from_one(study):
    epochs = epochs_table(*study)
    assert epochs["epoch"].tolist() == [1, 2] * 4 + [1] + [1, 2]
    assert epochs.loc[2, ["seed", "running_train_accuracy", "train_accuracy"]].tolist() == [
        1,
        0.8,
        0.91,
    ]


def compare(**accuracies):
    rows = [
        (name, name.removesuffix("_again"), "diverged" if math.isnan(value) else "ok", value)
        for name, values in accuracies.items()
        for value in values
    ]
    columns = ["architecture", "widths", "status", "test_accuracy"]
    return comparisons_table(pd.DataFrame(rows, columns=columns))


@given(st.integers(0, 10_000), st.integers(2, 12), st.integers(2, 12))
def test_a_pair_is_scipys_welch_test(seed, n, m):
    generator = np.random.default_rng(seed)
    a, b = generator.normal(0.97, 0.001, n), generator.normal(0.972, 0.003, m)
    row, welch = compare(a=a, b=b).iloc[0], stats.ttest_ind(a, b, equal_var=False)
    expected = [a.mean() - b.mean(), *welch.confidence_interval(), welch.pvalue]
    assert row[["difference", "low", "high", "p_adjusted"]].tolist() == pytest.approx(expected)


def test_holm_is_that_worked_out_by_hand():
    adjusted = holm(np.array([0.04, 0.005, 0.03, 0.01, 0.6]))
    assert adjusted.tolist() == pytest.approx([0.09, 0.025, 0.09, 0.04, 0.6])


def test_the_verdict_is_on_a_and_allows_for_the_number_of_pairs():
    noise = np.array([-0.001, 0, 0.001])
    a, b = 0.9 + noise, 0.9025 + noise
    assert compare(a=a, b=b)["verdict"].tolist() == ["worse"]
    verdicts = compare(a=a, b=b, c=0.905 + noise, d=0.8 + noise)["verdict"].tolist()
    assert verdicts == ["inconclusive", "worse", "better", "inconclusive", "better", "better"]


def test_a_network_under_a_second_name_changes_no_p_value():
    a, b = [0.970, 0.971, 0.972], [0.973, 0.974, 0.975]
    table = compare(a=a, b=b, a_again=a)
    p = stats.ttest_ind(a, b, equal_var=False).pvalue
    assert table["p_adjusted"].tolist() == pytest.approx([p, math.nan, p], nan_ok=True)
    assert table["verdict"].tolist() == ["worse", "inconclusive", "better"]


@pytest.mark.parametrize(
    "accuracies",
    [
        {"a": [0.9], "b": [0.5]},
        {"a": [0.9] * 3, "b": [0.1] * 3},
        {"a": [0.9, 0.91, math.nan], "b": [0.5, 0.51, 0.52]},
        {"a": [math.nan] * 2, "b": [0.5, 0.51]},
        {"a": [0.9, 0.91], "a_again": [0.9, 0.91]},
    ],
)
def test_a_pair_that_cannot_be_tested_is_inconclusive(accuracies):
    row = compare(**accuracies).iloc[0]
    assert row["verdict"] == "inconclusive"
    assert row[["low", "high", "p_adjusted"]].isna().all()


@pytest.mark.parametrize(
    "names", [["007", "1e3"], ["NA", "null", "True"], ["=1+1", "'=1", "-x", "@y", ' a,"b" é']]
)
def test_names_survive_a_csv_file_and_are_no_formulas(names, tmp_path):
    table = pd.DataFrame({"architecture": names, "gap": -0.1 - 0.2})
    write_table(table, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table, check_exact=True)
    cells = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)
