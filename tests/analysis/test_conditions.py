"""A study that varies its training, from stored runs to tables."""

import math

import numpy as np
import pytest
from scipy import stats

from parambudget.results import open_results
from tests.samples import made_up_study

NETWORKS = {"a": [4], "b": [5], "c": [6]}
NOISE = np.random.default_rng(0).normal(0, 0.001, (2, 3, 6)).round(4)


@pytest.fixture
def tables(tmp_path, monkeypatch):
    """From test accuracies by condition, architecture and seed."""
    monkeypatch.chdir(tmp_path)

    def tables(values, vary=None, **study):
        vary = vary or {"learning_rate": [0.01, 0.001]}
        ((setting, levels),) = vary.items()

        def accuracy(run):
            condition = levels.index(getattr(run.spec, setting))
            return values[condition][run.spec.widths[0] - 4][run.spec.seed]

        settings = {"architectures": NETWORKS, "seeds": 6, "training": {"epochs": 2}, "vary": vary}
        folder = made_up_study(accuracy, lambda run: [0.95] * run.spec.epochs, **settings | study)
        return open_results(folder.path).tables

    return tables


def accuracy_rows(table):
    return table[table["metric"] == "test_accuracy"]


def test_every_table_is_made_within_each_condition(tables):
    values = NOISE + np.array([[0.9, 0.9, 0.9], [0.9, 0.95, 0.8]])[..., None]
    found = tables(values, claims="paper")
    for name in ("runs", "epochs", "steps", "summary", "comparisons", "claims"):
        assert found[name]["learning_rate"].unique().tolist() == [0.01, 0.001]
    assert found["summary"]["test_accuracy_mean"].tolist() == pytest.approx(values.mean(2).ravel())
    pairs = accuracy_rows(found["comparisons"])
    assert pairs["verdict"].tolist()[3:] == ["worse", "better", "better"]
    weakest = stats.ttest_ind(values[1, 0], values[1, 1], equal_var=False).pvalue
    assert pairs["p"].iloc[3] == pytest.approx(weakest)
    assert pairs["p_adjusted"].iloc[:3].min() == pytest.approx(min(1, 3 * pairs["p"][:3].min()))
    assert found["claims"]["measured"].str.contains("learning_rate is 0.01").sum() == 9


def test_an_interaction_is_welchs_test_on_changes_paired_by_seed(tables):
    shared_streams = np.random.default_rng(1).normal(0, 0.02, (3, 6)).round(4)
    values = 0.8 + shared_streams + NOISE + np.array([[0, 0, 0], [0.1, 0.1, 0.11]])[..., None]
    rows = accuracy_rows(tables(values)["interactions"])
    changes = values[1] - values[0]
    welch = stats.ttest_ind(changes[0], changes[2], equal_var=False)
    assert rows["verdict"].tolist() == ["inconclusive", "changes", "changes"]
    expected = [changes[0].mean() - changes[2].mean(), *welch.confidence_interval()]
    assert rows[["change", "low", "high"]].iloc[1].tolist() == pytest.approx(expected)
    assert rows["condition_2"].iloc[1] == "learning_rate=0.001"


def test_two_different_verdicts_are_no_interaction(tables):
    found = tables(0.9 + NOISE * [[[1]], [[8]]] + np.array([0, 0.004, 0.002])[:, None])
    assert accuracy_rows(found["comparisons"])["verdict"].tolist()[::3] == ["worse", "inconclusive"]
    assert set(found["interactions"]["verdict"]) == {"inconclusive"}


def test_a_diverged_run_stops_only_the_tests_that_it_enters(tables):
    values = 0.9 + NOISE
    values[1, 2, 0] = math.nan
    found = tables(values)
    for name, tested in {"comparisons": [1, 1, 1, 1, 0, 0], "interactions": [1, 0, 0]}.items():
        assert accuracy_rows(found[name])["p_adjusted"].notna().tolist() == tested


def test_varied_epochs_take_the_column_of_that_name(tables):
    values = 0.9 + NOISE
    values[1, 0, 0] = math.nan
    found = tables(values, {"epochs": [1, 3]}, analysis={"threshold": 0.99})
    assert found["runs"]["epochs"].tolist() == [1] * 18 + [3] * 18
    notes = found["interactions"].set_index("metric")["note"]
    assert notes["steps_to_threshold"].iloc[-1] == "a run never reached the threshold"


def test_steps_of_different_batch_sizes_are_not_tested_for_an_interaction(tables):
    rows = tables(0.9 + NOISE, {"batch_size": [50, 100]})["interactions"]
    different_units = rows["note"].str.contains("different units")
    assert different_units.tolist() == (rows["metric"] == "steps_to_threshold").tolist()


def test_the_joint_interval_adds_the_examples_on_which_two_networks_disagree(tables):
    # Every run of b gets about 1,000 of 10,000 examples right that every run of a gets wrong.
    found = tables(NOISE / 10 + np.array([0.8, 0.9, 0.9])[:, None])["comparisons"]
    over_examples = 1.96 * math.sqrt(0.1 * 0.9 / 10_000)
    for _, row in found[
        (found["a"] == "a") & found["metric"].isin(["test_accuracy", "gap"])
    ].iterrows():
        assert row["joint_high"] - row["difference"] == pytest.approx(over_examples, rel=0.01)
        assert row["difference"] - row["joint_low"] == pytest.approx(over_examples, rel=0.01)


def test_one_network_under_two_settings_is_paired_across_conditions_too(tables):
    values = 0.9 + NOISE[:, :2] + NOISE[:, 2:]  # with luck that both share
    architectures = {"a": [4], "b": {"widths": [4], "training": {"dropout": 0.1}}}

    def accuracy(run):
        return values[int(run.spec.learning_rate < 0.01), int(run.spec.dropout > 0), run.spec.seed]

    study = {"seeds": 6, "training": {"epochs": 2}, "vary": {"learning_rate": [0.01, 0.001]}}
    folder = made_up_study(accuracy, architectures=architectures, **study)
    (row,) = accuracy_rows(open_results(folder.path).tables["interactions"]).itertuples()
    expected = stats.ttest_rel(values[1, 0] - values[1, 1], values[0, 0] - values[0, 1])
    assert (row.low, row.high) == pytest.approx(tuple(expected.confidence_interval()))
