"""Settings under an architecture, and the combinations that tuning tries."""

from collections import Counter
from itertools import product

import pytest

from parambudget.planning.backlog import find_backlog
from parambudget.planning.combinations import variants
from parambudget.planning.packs import cluster_packs, local_packs
from parambudget.planning.plan import StudyPlan
from parambudget.planning.tuning import best_of
from parambudget.records.specs import Combination, Sweep
from parambudget.report.cautions import before_training
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from tests.samples import make_spec, mnist_plan

GRID = {"learning_rate": [1e-3, 1e-2, 0.1], "weight_decay": [0, 0.1, 1], "dropout": [0, 0.1, 0.2]}


def tried(tuning, architecture=(4, 4)):
    study = Study.model_validate(
        {"name": "s", "architectures": {"a": architecture}, "tuning": tuning}
    )
    return [dict(v.tuned) for v in sorted(variants(study, "a"), key=lambda v: v.number)]


def test_all_combinations_are_tried_once_and_fewer_trials_are_the_first_of_them():
    whole = tried(GRID)
    assert sorted(tuple(each.values()) for each in whole) == list(product(*GRID.values()))
    for trials in (1, 8, 26, 100):
        assert tried(GRID | {"trials": trials}) == whole[:trials]


def test_the_order_of_the_lists_and_the_architecture_decide_nothing():
    backwards = {name: values[::-1] for name, values in reversed(GRID.items())}
    assert tried(backwards, {"depth": 5, "budget": 9000}) == tried(GRID)


def test_few_trials_of_a_huge_grid_use_every_value_equally_often():
    grid = {name: [n / 100 for n in range(1, 51)] for name in (*GRID, "warmup")}
    found = tried(grid | {"trials": 100})
    assert {count for name in grid for count in Counter(c[name] for c in found).values()} == {2}


def test_no_trial_is_spent_on_a_setting_without_effect():
    assert len(tried({"optimizer": ["adam", "sgd"], "momentum": [0.5, 0.9]})) == 3
    assert tried({"residual": [False, True], "dropout": [0.1, 0]}, [4])[0].keys() == {"dropout"}
    own = {"family": "mine:build", "budget": 99, "tuning": {"arguments": {"gate": ["a", "b"]}}}
    found = tried(GRID | {"trials": 15}, own)
    assert len({tuple(each.items()) for each in found}) == 15
    assert found[0].keys() == {"learning_rate", "weight_decay", "arguments.gate"}


def test_an_architectures_settings_replace_the_studys_and_leave_the_others_runs_alone():
    shared = {"training": {"dropout": 0.1, "patience": 3}, "tuning": {"learning_rate": [0.1, 1]}}
    own = {
        "fixed": {"widths": [4], "training": {"learning_rate": 0.5, "patience": None}},
        "adamw": {"widths": [4], "training": {"optimizer": "adamw"}, "tuning": {"seeds": 1}},
    }
    plan = mnist_plan(architectures={"plain": {"widths": [4]}} | own, **shared)
    plain, fixed, adamw = plan.arms
    assert plan.runs[:3] == mnist_plan(architectures={"plain": [4]}, **shared).runs
    assert [run.id for run in plan.runs[3:6]] == [
        run.id
        for run in mnist_plan(
            architectures={"a": [4]}, training={"dropout": 0.1, "learning_rate": 0.5}
        ).runs
    ]
    assert (adamw.spec.weight_decay, plain.spec.weight_decay) == (0.01, 0)
    assert [arm.data.train_examples for arm in (plain, fixed)] == [48_000, 60_000]
    assert StudyPlan.model_validate_json(plan.model_dump_json()).runs == plan.runs
    (caution,) = before_training(plan.study, plan.arms, {})
    assert caution.kind == "unequal_tuning"
    assert "× 2 seeds for plain; no tuning for fixed; 2 combinations × 1 seed for" in caution.text


def test_a_tuned_layer_norm_counts_in_the_budget_of_its_own_combination():
    architectures = {"a": {"depth": 2, "budget": 20_000}}
    (arm,) = mnist_plan(architectures=architectures, tuning={"layer_norm": [True, False]}).arms
    sizes = [each.network.size for each in arm.candidates]
    assert [bool(size.normalisation) for size in sizes] == [False, True]
    assert [size.parameters for size in sizes] == pytest.approx([20_000] * 2, rel=0.01)


def test_untuned_runs_share_the_first_jobs_with_the_trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    architectures = {"tuned": {"widths": [4], "tuning": {"dropout": [0, 0.1]}}, "plain": [4]}
    plan = mnist_plan(architectures=architectures, training={"epochs": 1})
    missing = find_backlog(plan, RunStore(tmp_path / "runs")).missing
    for packs in (local_packs(plan, missing, ["cuda:0"], 1), cluster_packs(plan, missing, 100)):
        assert [(len(p.runs), p.waits_for_tuning) for p in packs] == [(4 + 3, False), (3, True)]
        assert all(plan.runs_between(p.first, p.last) == list(p.runs) for p in packs)


@pytest.mark.parametrize(
    ("measure", "best"), [("accuracy", 1), ("auroc", 0), ("loss", 2), ("mae", 1), ("r2", 2)]
)
def test_the_choice_goes_by_the_measure_and_by_the_loss_where_that_has_no_value(measure, best):
    rows = [(0.9, 0.9, 0.5, 3, None), (0.95, 0.7, 0.4, 1, None), (0.9, 0.8, 0.3, 2, None)]
    scores = [[dict(zip(("accuracy", "auroc", "loss", "mae", "r2"), r, strict=True))] for r in rows]
    sweep = Sweep(tuple(Combination(n, {}, make_spec(), ()) for n in range(3)), measure)
    assert best_of(sweep, scores).number == best
