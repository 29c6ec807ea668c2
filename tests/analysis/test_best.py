"""Sweeps: the architectures that may be the best, and tests against one reference."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import parambudget
from benchmarks import best as simulated
from parambudget.analysis.best import best_table, standings
from parambudget.analysis.comparisons import PairTests, as_table
from parambudget.analysis.groups import Group
from parambudget.composition import read_inputs
from parambudget.report.facts.best import Best, moves
from parambudget.report.figures import figures_of
from parambudget.report.statements import stated
from parambudget.report.table_one import table_one, table_one_caption
from parambudget.report.wording import named_among
from parambudget.study.conditions import conditions
from parambudget.study.model import Study
from parambudget.study.reading import read_study, study_of_module, write_study
from parambudget.system.errors import InputError
from parambudget.tasks import REGRESSION
from tests.in_process import page_of
from tests.samples import made_up_study

SWEEP = {"mlp": {"depth": [1, 2, 4], "budget": 20_000}}
NOISE = np.random.default_rng(0).normal(0, 0.001, (9, 4))


def groups(*means, diverged=()):
    return [
        Group(str(n), str(n), mean + NOISE[n], diverged=n in diverged)
        for n, mean in enumerate(means)
    ]


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Takes each depth's mean accuracy."""
    monkeypatch.chdir(tmp_path)

    def study(means, diverges=None, **settings):
        def accuracy(run):
            depth = len(run.spec.widths)
            if (depth, run.spec.batch_size) == diverges:
                return np.nan
            return means[depth] + NOISE[depth, run.spec.seed]

        usual = {"architectures": SWEEP, "seeds": 4, "training": {"epochs": 2}}
        return made_up_study(accuracy, **usual | settings)

    return study


def test_the_set_and_its_bounds_are_those_of_scipys_one_sided_intervals():
    own = groups(0.10, 0.1005, 0.11)

    def bound(a, b):
        test = stats.ttest_ind(own[a].values, own[b].values, equal_var=False, alternative="less")
        return test.confidence_interval(1 - 0.05 / 2).high

    rows = standings(own, higher_is_better=False, rivals=2)
    assert [row.may_be_best for row in rows] == [True, True, False]
    assert rows[2].behind == pytest.approx(own[2].mean - min(own[0].mean, own[1].mean))
    assert [row.high for row in rows] == pytest.approx(
        [bound(0, 1), bound(1, 0), max(bound(2, 0), bound(2, 1))]
    )
    assert [row.low for row in rows] == pytest.approx([-bound(1, 0), -bound(0, 1), 0])
    assert [row.may_be_best for row in standings(own, True, 2)] == [False, False, True]


@pytest.mark.parametrize("design", simulated.DESIGNS)
def test_the_set_holds_the_best_at_its_level_and_rules_out_the_rest(design):
    holds, covers, _ = simulated.rates(design, "a slope", studies=80)
    assert min(holds, covers) >= 0.9
    assert simulated.rates(design, "one leads", studies=20)[2] < 3


def test_what_has_no_test_rules_nothing_out_and_a_diverged_run_is_left_out():
    alone = [Group(name, name, np.array([value])) for name, value in (("a", 0.1), ("b", 0.9))]
    assert [row.may_be_best for row in standings(alone, False, 1)] == [True, True]
    assert np.isnan([row.high for row in standings(alone, False, 1)]).all()
    rows = standings(groups(0.1, 0.2, 0.3, diverged=[0]), False, 2)
    assert [row.may_be_best for row in rows] == [None, True, False]


def test_a_sweep_has_its_best_depth_even_if_another_architecture_wins():
    table = best_table(groups(0.2, 0.3, 0.1), False, {"mlp": {"0": 1, "1": 2}}, as_table([]))
    assert table["may_be_best"].tolist() == [False, False, True]
    assert table["may_be_best_depth"].tolist() == [True, False, None]


def test_the_loser_of_a_verdict_is_never_among_those_that_may_be_best():
    noise = np.array([-1.0, -1, 1, 1])
    own = [Group(str(n), str(n), mean + noise) for n, mean in enumerate([0, 2.1, 20, 40, 60])]
    assert 0.05 / 4 < stats.ttest_ind(own[0].values, own[1].values).pvalue / 2 < 0.05 / 2
    pairs = as_table(PairTests.among(own, REGRESSION.test, margin=0.1).comparisons())
    assert pairs["verdict"][0] == "better"
    assert best_table(own, False, {}, pairs)["may_be_best"].tolist() == [True] + [False] * 4


def test_over_datasets_the_set_goes_by_the_verdicts_rank_test():
    lags = np.array([*range(1, 9), 400.0])
    own = [Group(str(n), "paired", n * lags, runs=(str(n),)) for n in (0, 1)]
    assert stats.wilcoxon(lags).pvalue < 0.05 < stats.ttest_1samp(lags, 0).pvalue / 2
    assert [row.may_be_best for row in standings(own, False, 1, by_ranks=True)] == [True, False]


def test_a_list_of_depths_is_an_architecture_for_each_and_survives_being_written(tmp_path):
    study = study_of_module({"name": "a", "architectures": SWEEP | {"other": [3]}})
    assert study.sweeps == {"mlp": {"mlp_1": 1, "mlp_2": 2, "mlp_4": 4}}
    write_study(study, tmp_path / "written.yaml")
    assert read_study([tmp_path / "written.yaml"], {}).sweeps == study.sweeps


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("  mlp: {depth: [1, 2]}", r"a mistake:\n.*line 3: architectures.mlp.budget: is missing"),
        ("  mlp: {depth: [1, 0], budget: 9}", r"line 3: architectures.mlp.depth: is '0'"),
        ("  mlp: {depth: [2, 2], budget: 9}", "mlp makes a second mlp_2"),
        ("  mlp: {depth: [], budget: 9}", "empty list of depths"),
        (
            "  m: {depth: [1], budget: 9}\nanalysis: {against: m}",
            "no architecture; write one of m_1",
        ),
    ],
)
def test_a_mistake_in_a_sweep_is_named_once_and_as_it_is_written(tmp_path, text, message):
    (tmp_path / "my.yaml").write_text(f"name: a\narchitectures:\n{text}\n")
    with pytest.raises(InputError, match=message):
        read_study([tmp_path / "my.yaml"], {})


def test_a_sweep_is_answered_by_the_depths_that_may_be_best(study):
    folder = study({1: 0.90, 2: 0.95, 4: 0.9501})
    inputs, best = read_inputs(folder), parambudget.load(folder.path).tables["best"]
    assert best["may_be_best"].tolist() == [False, True, True]
    assert "which depth is best" in stated("question.txt", inputs)
    assert stated("answer.txt", inputs).startswith("The best depth of mlp is 2 or 4. The best mean")
    assert "score_against_depth" in figures_of(inputs)
    assert "Behind the best other (points)" in page_of(Path(), "made up")


def test_under_many_conditions_the_answer_names_the_depths_that_none_rules_out(study):
    folder = study({1: 0.90, 2: 0.95, 4: 0.91}, vary={"batch_size": [16, 32, 64, 128]})
    answer = stated("answer.txt", read_inputs(folder))
    assert answer.startswith("Under each of the 4 conditions, the best depth of mlp is 2.")
    assert "do not show that the best depth changes with the batch size." in answer


def test_the_best_depth_moves_with_a_setting_only_where_none_remains_on_both_sides():
    vary = {"budget": [100, 200], "count": ["parameters", "flops"]}
    study = Study(name="a", architectures={"mlp": {"depth": [1, 2, 4]}}, vary=vary)
    names = [each.name for each in conditions(study)]

    def moved(*kept, diverged=()):
        def best(own):
            others = tuple({1, 2, 4} - {*own, *diverged})
            return Best({"mlp": own}, {"mlp": others}, (), None, None, (), None)

        return moves("mlp", dict(zip(names, map(best, kept), strict=True)), study)

    assert moved((1,), (1, 2), (2, 4), (2,)) == {"budget": True, "count": False}
    assert moved((1,), (1, 2), (1, 2), (2,)) == {"budget": False, "count": False}
    assert moved((1,), (1,), (2,), (2,), diverged=[1]) == {"budget": False, "count": False}
    assert named_among(names[:2], names) == "budget=100"
    assert named_among(names[1:3], names) == f"({names[1]}) or ({names[2]})"


def test_a_depth_that_diverges_under_one_condition_is_not_said_to_be_ruled_out(study):
    vary = {"batch_size": [16, 32, 64, 128]}
    folder = study({1: 0.90, 2: 0.95, 4: 0.91}, diverges=(2, 16), vary=vary)
    answer = stated("answer.txt", read_inputs(folder))
    assert "the best depth of mlp may be 2. Under some, that leaves out mlp_2, for a div" in answer


def test_against_one_reference_only_its_pairs_are_tested_and_corrected_for(study):
    shapes = {str(depth): [8] * depth for depth in (1, 2, 4, 8)}
    folder = study(
        {1: 0.9, 2: 0.91, 4: 0.9001, 8: 0.89},
        architectures=shapes,
        analysis={"against": "4"},
        vary={"batch_size": [32, 64]},
    )
    tables = parambudget.load(folder.path).tables
    pairs = tables["comparisons"].query("metric == 'test_accuracy' and batch_size == 32")
    assert pairs[["a", "b"]].to_numpy().tolist() == [["1", "4"], ["2", "4"], ["8", "4"]]
    assert pairs["verdict"].tolist()[1:] == ["better", "worse"]
    assert pairs["p_adjusted"].min() == pytest.approx(3 * pairs["p"].min())
    assert set(tables["interactions"]["b"]) == {"4"}
    inputs = read_inputs(folder)
    table = table_one(inputs)
    assert [row[3].mark for row in table.cells.rows[1:4]] == ["‡", "*", "†"]
    assert "The reference is in bold" in table_one_caption(inputs, table)


def test_no_answer_speaks_of_pairs_that_a_reference_left_untested(study):
    shapes = {str(depth): [8] * depth for depth in (1, 2, 4)}
    analysis = {"against": "2", "margins": {"test_accuracy": 0.02}}
    folder = study({1: 0.9, 2: 0.9, 4: 0.9}, architectures=shapes, analysis=analysis)
    answer = stated("answer.txt", read_inputs(folder))
    assert "the other 2 architectures are each equivalent to 2" in answer
    assert "none differs from 2 by more than" in answer


def test_a_study_that_varies_what_is_counted_has_both_sizes_and_says_so(study):
    shapes = {"a": {"depth": 1, "budget": 20_000}, "b": {"depth": 2, "budget": 20_000}}
    folder = study({1: 0.9, 2: 0.9}, architectures=shapes, vary={"count": ["parameters", "FLOPs"]})
    sizes = parambudget.load(folder.path).tables["parameters"]
    counted = sizes["flops"].where(sizes["count"] == "flops", sizes["parameters"])
    assert (counted - sizes["off_budget"]).tolist() == [20_000] * 4
    assert sizes["parameters"][2] < 0.6 * sizes["parameters"][0]
    assert "parameters or FLOPs" in stated("question.txt", read_inputs(folder))
