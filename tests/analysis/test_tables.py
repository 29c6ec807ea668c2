import csv
import math
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parambudget.analysis import csv_files
from parambudget.analysis.csv_files import csv_header, csv_rows, read_table, write_table
from parambudget.analysis.tables import epochs_table, runs_table, summary_table
from tests.samples import made_up_record, mnist_plan, scored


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
    return plan.runs, {run.id: scored(made_up_record(run.spec, *result)) for run, result in pairs}


def test_the_summary_is_that_worked_out_by_hand(study):
    first = summary_table(runs_table(*study, 0.9).drop(columns="split")).iloc[0].to_dict()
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
    runs = runs_table(*study, 0.9)
    assert runs["status"].tolist() == ["ok"] * 4 + ["diverged", "ok"]
    assert runs.loc[4, ["test_accuracy", "gap", "epochs_to_90"]].isna().all()
    second = summary_table(runs).iloc[1]
    assert (second["seeds"], second["diverged"]) == (2, 1)
    assert second["test_accuracy_mean"] == pytest.approx(0.82)


def test_epochs_to_90_has_no_mean_unless_every_run_got_there(study):
    second = summary_table(runs_table(*study, 0.9)).iloc[1]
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


def test_a_run_that_never_reaches_the_threshold_counts_at_the_length_of_training(study):
    runs = runs_table(*study, 0.9)
    assert runs["steps_to_threshold"].fillna(0).tolist() == [938, 1876, 1876, 0, 0, 1876]
    assert runs["steps"].fillna(0).tolist() == [1876] * 4 + [0, 1876]
    summary = summary_table(runs_table(*study, 0.8))
    assert summary["steps_to_threshold_mean"].tolist() == [938, 1876]
    summary = summary_table(runs_table(*study, 0.96))
    assert summary["reached_threshold"].tolist() == [2, 0]
    assert summary["steps_to_threshold_mean"].tolist() == [1876, 1876]


@pytest.mark.parametrize(
    "names", [["007", "1e3"], ["NA", "null", "True"], ["=1+1", "'=1", "-x", "@y", ' a,"b" é']]
)
def test_names_survive_a_csv_file_and_are_no_formulas(names, tmp_path):
    table = pd.DataFrame({"architecture": names, "gap": -0.1 - 0.2})
    write_table(table, tmp_path / "t.csv")
    pd.testing.assert_frame_equal(read_table(tmp_path / "t.csv"), table, check_exact=True)
    cells = [row[0] for row in csv.reader((tmp_path / "t.csv").read_text().splitlines())]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


TEXTS = st.text(' a,"\né', max_size=3)
NUMBERS = st.floats() | st.sampled_from([0.0, -0.0, 1.0, 1e-5, 1e16])
CELLS = {
    "float64": NUMBERS,
    "float32": st.floats(width=32),
    "int64": st.integers(-9, 2**62),
    "Int64": st.none() | st.integers(-9, 9),
    "bool": st.booleans(),
    "str": st.none() | TEXTS,
    "object": st.none() | st.booleans() | st.integers(0, 1) | NUMBERS | TEXTS,
}


@given(st.lists(st.fixed_dictionaries(CELLS), max_size=8))
def test_a_table_is_spelled_as_pandas_spells_it(rows):
    columns = {f"a,{kind}": pd.Series([row[kind] for row in rows], dtype=kind) for kind in CELLS}
    table = pd.DataFrame(columns)
    with patch.object(csv_files, "_ROWS_AT_ONCE", 5):
        text = b"".join([csv_header(table), *csv_rows(table)]).decode()
    assert text == table.to_csv(index=False, lineterminator="\n")
