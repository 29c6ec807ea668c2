"""Intervals count groups and stretches of time, not rows or repeated test parts."""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import parambudget
from parambudget.analysis.example_noise import Examples, unit_scores, units_of
from parambudget.analysis.statistics import signed_rank_p
from parambudget.composition import read_inputs
from parambudget.data.splitting import SplitRule
from parambudget.records.datasets import Description, HeldOut, Scaling
from parambudget.report.render import write_manuscript
from tests.data.own.tables import planks
from tests.in_process import trained_study


@pytest.fixture
def trained(tmp_path, monkeypatch):
    def trained(table, dataset, **settings):
        table.to_csv("t.csv", index=False)
        plan = trained_study(
            dataset={"path": str(tmp_path / "t.csv"), "target": "kind"} | dataset,
            architectures={"a": [16], "b": [1, 1]},
            training={"epochs": 5, "learning_rate": 0.03},
            **settings,
        )
        return plan, parambudget.load(plan.folder.path)

    monkeypatch.chdir(tmp_path)
    return trained


@pytest.mark.parametrize("sizes", [[140, 130, 80, 50], [200, 100, 31, 29]])
def test_each_of_few_groups_is_the_test_part_once(trained, sizes, tmp_path):
    table = planks(sum(sizes)).assign(clinic=np.repeat(list("abcd"), sizes))
    plan, results = trained(table, {"group": "clinic"}, splits=10, seeds=1)
    parts = (results.data(split=n) for n in range(4))
    tested = {tuple((d.target.mean + d.target.sd * d.y_test).round(2).tolist()) for d in parts}
    groups = table.groupby("clinic")["kind"]
    assert sorted(map(len, tested)) == sorted(sizes)
    assert sorted(map(sum, tested)) == pytest.approx(sorted(groups.sum()), abs=0.01)

    scores = results.tables["runs"].pivot(index="split", columns="architecture", values="test_rmse")
    differences = scores["a"] - scores["b"]
    half_width = stats.t.ppf(0.975, 3) * differences.std() * np.sqrt(1 / 4 + 1 / 3)
    row = results.tables["comparisons"].query("role == 'primary'").iloc[0]
    assert (len(scores), row["high"] - row["difference"]) == (4, pytest.approx(half_width))
    assert pd.isna(row["splits_needed"])

    write_manuscript(read_inputs(plan.folder), tmp_path)
    for text in (repr(results), *map(Path.read_text, tmp_path.glob("*.md"))):
        assert " on t.csv" in text
        assert str(tmp_path) not in text


def test_copies_of_the_test_rows_do_not_narrow_the_interval(trained):
    def width(copies, **dataset):
        pd.concat([planks(60, 1)] * copies).to_csv("test.csv", index=False)
        _, results = trained(planks(), {"test": "test.csv"} | dataset, seeds=3)
        row = results.tables["comparisons"].query("role == 'primary'").iloc[0]
        return row["joint_high"] - row["joint_low"]

    assert width(5) == pytest.approx(width(1), rel=1e-5)
    assert width(5, independent_rows=True) < 0.99 * width(1)


def test_units_give_the_jackknifes_variance():
    random = np.random.default_rng(0)
    units = np.unique(random.integers(0, 12, 90), return_inverse=True)[1]
    scores = 9 + random.normal(size=12)[units] + random.normal(size=90)
    without = [scores[units != unit].mean() for unit in range(12)]
    data = Description(1, 90, 1, (), None, Scaling(0, 1))
    run = 0, HeldOut(np.arange(90), np.zeros(90), scores[:, None]), data
    (values,) = unit_scores([run], Examples(90, units=units))["test_mae"]
    assert values.var(ddof=1) / 12 == pytest.approx(11 * np.var(without))


def test_a_series_is_cut_into_ten_stretches_between_its_times():
    times = np.arange(100)[::-1] // 2
    assert units_of(SplitRule(times=times)).tolist() == (times // 5).tolist()


@pytest.mark.parametrize("seed", range(6))
def test_wilcoxons_p_is_exact_with_zeros_and_ties(seed):
    differences = np.random.default_rng(seed).integers(-2, 6, 14).astype(float)
    kept = differences[differences != 0]
    ranks = stats.rankdata(np.abs(kept))
    sums = np.array(list(product([-1, 1], repeat=len(kept)))) @ ranks
    expected = (np.abs(sums) >= abs(np.sign(kept) @ ranks)).mean()
    assert signed_rank_p(differences) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "method"), [(40, "exact"), (400, "asymptotic")])
def test_wilcoxons_p_is_scipys_without_them(count, method):
    differences = np.random.default_rng(0).normal(0.2, 1, count)
    expected = stats.wilcoxon(differences, method=method).pvalue
    assert signed_rank_p(differences) == pytest.approx(expected)
