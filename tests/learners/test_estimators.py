"""Boosted trees and estimators by import path, as architectures beside the networks."""

from contextlib import chdir
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import KNeighborsRegressor

import parambudget
from parambudget.cli import main
from parambudget.cli.forecast import forecast
from parambudget.composition import read_inputs
from parambudget.learners.interface import seed_of
from parambudget.planning.backlog import find_backlog
from parambudget.planning.packs import cluster_packs, local_packs
from parambudget.planning.planner import make_plan
from parambudget.report.methods_paragraph import methods_paragraph
from parambudget.store.runs import RunStore
from parambudget.study.reading import read_study, study_of_module, write_mapping
from parambudget.system.errors import InputError
from parambudget.system.layout import STORE
from tests.data.own.tables import fruit, planks
from tests.in_process import page_of, trained_study, without_child_processes

NEIGHBOURS = "sklearn.neighbors:KNeighborsRegressor"
STUDY = {
    "dataset": {"path": "planks.csv", "target": "kind"},
    "architectures": {
        "near": {
            "family": NEIGHBOURS,
            "label": "nearest neighbours",
            "tuning": {"arguments": {"n_neighbors": [1, 7]}},
        },
        "mlp": {"depth": 1},
        "trees": {"family": "boosted_trees", "arguments": {"learning_rate": 0.3}},
    },
    "vary": {"budget": [40, 80]},
    "splits": 2,
    "training": {"epochs": 5, "patience": 2},
    "tuning": {"learning_rate": [0.01, 0.1], "seeds": 1},
}
MAKER = """
from sklearn import linear_model

def linear(task):
    return linear_model.Ridge() if task == "regression" else linear_model.LogisticRegression()
"""


def write_files():
    planks(150).to_csv("planks.csv", index=False)
    fruit().to_csv("fruit.csv", index=False)
    Path("maker.py").write_text(MAKER)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    with chdir(folder := tmp_path_factory.mktemp("estimators")):
        write_files()
        return folder, trained_study(**STUDY)


@pytest.fixture
def results(finished, monkeypatch):
    monkeypatch.chdir(finished[0])
    return parambudget.load("results/trained")


@pytest.fixture
def plan(tmp_path, monkeypatch):
    def plan(estimator, **settings):
        study = {"name": "a", "architectures": {"e": estimator, "mlp": [4]}, "splits": 1} | settings
        return make_plan(
            study_of_module(study if "datasets" in study else {"dataset": STUDY["dataset"]} | study)
        )

    monkeypatch.chdir(tmp_path)
    write_files()
    with without_child_processes():
        yield plan


def last_run(results, name):
    return results.tables["runs"].query("architecture == @name").iloc[-1]


def test_the_trees_are_lightgbms_on_the_networks_rows_and_stop_on_their_validation_part(results):
    run, data = last_run(results, "trees"), results.data(split=1)
    spec, held = RunStore(STORE).spec(run["run"]), data.is_validation
    settings = dict(spec.model.options) | {"seed": seed_of(spec), "verbosity": -1}
    parts = [lightgbm.Dataset(data.x_train[rows], data.y_train[rows]) for rows in (~held, held)]
    stopping = lightgbm.early_stopping(50, verbose=False, min_delta=1e-5)
    trees = lightgbm.train(settings, parts[0], 10_000, parts[1:], callbacks=[stopping])
    errors = data.target.sd * (trees.predict(data.x_test) - data.y_test)
    assert (run["rounds"], settings["learning_rate"]) == (trees.best_iteration, 0.3)
    assert run["test_rmse"] == pytest.approx(np.sqrt(np.square(errors).mean()))


def test_an_estimator_is_chosen_on_the_validation_part_and_then_fitted_on_the_whole(results):
    run, data = last_run(results, "near"), results.data(split=1)

    def rmse(neighbours, rows, inputs, targets):
        model = KNeighborsRegressor(neighbours).fit(data.x_train[rows], data.y_train[rows])
        return data.target.sd * np.sqrt(np.square(model.predict(inputs) - targets).mean())

    held = data.is_validation
    best = min((1, 7), key=lambda n: rmse(n, ~held, data.x_train[held], data.y_train[held]))
    assert run["options"] == f"n_neighbors={best}"
    assert run["test_rmse"] == pytest.approx(rmse(best, ..., data.x_test, data.y_test), rel=1e-5)


def test_estimators_get_the_networks_effort_and_tests_but_no_size_and_no_stored_model(results):
    tables = results.tables
    assert tables["tuning"].groupby("architecture").size().tolist() == [8, 8, 8]
    pairs = tables["comparisons"].query("budget == 40")
    assert pairs.query("role == 'primary'")["p"].count() == 3
    assert "rmse_gap" not in set(pairs["metric"])
    trees = tables["runs"].query("architecture == 'trees'")
    assert trees[["parameters", "flops", "best_epoch"]].isna().all(axis=None)
    assert trees["run"].nunique() == 2  # The budgets share them.
    assert set(tables["parameters"]["architecture"]) == {"mlp"}
    stored = {path.name for path in (STORE / trees["run"].iloc[0]).glob("[!.]*")}
    assert stored == {"run.json", "predictions.npz"}
    with pytest.raises(InputError, match="never stored"):
        results.model(trees["run"].iloc[0])


def test_each_baseline_gets_a_verdict_by_the_test_of_the_architectures(results):
    runs, pairs = results.tables["runs"], results.tables["baseline_comparisons"]
    assert len(pairs) == 2 * 3 * 3
    row = pairs.query("budget == 40 and a == 'mlp' and b == 'linear'").iloc[0]
    ours = runs.query("budget == 40 and architecture == 'mlp'")["test_rmse"].to_numpy()
    theirs = results.tables["baselines"].query("budget == 40 and baseline == 'linear'")
    differences = ours - theirs["test_rmse"].to_numpy()
    half = stats.t.ppf(0.975, 1) * np.sqrt((1 / 2 + 1 / 4) * differences.var(ddof=1))
    assert [row["low"], row["high"]] == pytest.approx(differences.mean() + np.array([-half, half]))


def test_the_report_the_written_study_and_compare_all_take_estimators(
    finished, results, capsys, monkeypatch
):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    page = page_of(Path(), "trained")
    assert "Untuned trees" in page
    assert "nan" not in page.replace("provenance", "").replace("Provenance", "").split()
    methods = "".join(map(str, methods_paragraph(read_inputs(finished[1].folder))))
    assert "we fitted near (nearest neighbours) and trees (LightGBM)" in methods
    with without_child_processes():
        again = make_plan(read_study([finished[1].folder.config], {}))
    assert again.runs_by_id.keys() == finished[1].runs_by_id.keys()
    assert find_backlog(again, RunStore(STORE)).missing == []
    main(["runs"])
    assert NEIGHBOURS in capsys.readouterr().out
    main(["compare", "results/trained/tables/runs.csv", "--metric=test_rmse", "--test-share=0.2"])
    ours = results.tables["comparisons"].query("metric == 'test_rmse'")
    assert pd.read_csv("comparison/comparisons.csv")["p"].tolist() == pytest.approx(list(ours["p"]))


def test_estimators_never_ask_for_a_gpu_and_share_no_job_with_a_network(finished):
    plan = finished[1]
    missing = list(plan.runs_by_id)
    for packs in (cluster_packs(plan, missing, 1000), local_packs(plan, missing, ["cuda:0"], 2)):
        kinds = {(run.spec.is_estimator, pack.device) for pack in packs for run in pack.runs}
        assert kinds == {(True, "cpu"), (False, "cuda:0")}
        assert [r.id for p in packs for r in plan.runs_between(p.first, p.last)] == missing


@pytest.mark.parametrize(
    ("settings", "own", "trials"),
    [
        ({}, {}, 6),
        ({"tuning": {"learning_rate": [1, 2], "dropout": [0, 0.1], "seeds": 3}}, {}, 12),
        ({"tuning": None}, {}, 0),
        ({"tuning": None}, {"tuning": {"trials": 3, "seeds": 1}}, 3),
        ({}, {"tuning": {"arguments": {"num_leaves": [2, 4]}}}, 2),
    ],
)
def test_the_trees_get_as_many_trials_as_the_networks_unless_told(plan, settings, own, trials):
    (dataset,) = plan({"family": "boosted_trees"} | own, **settings).datasets
    assert sum(trial.architecture == "e" for trial in dataset.trials) == trials
    assert any(trial.architecture == "mlp" for trial in dataset.trials) == (
        settings != {"tuning": None}
    )


def test_a_function_gives_each_task_its_estimator_and_an_edit_refits_it_alone(plan):
    datasets = {name: {"path": f"{name}.csv", "target": "kind"} for name in ("planks", "fruit")}

    def ids():
        runs = plan({"family": "maker:linear"}, datasets=datasets, tuning=None, seeds=1).runs
        return [run.id for run in runs]

    before = ids()
    Path("maker.py").write_text(MAKER.replace("Ridge()", "Ridge(2)"))
    assert [old == new for old, new in zip(before, ids(), strict=True)] == [True, False] * 2


def test_the_plan_times_the_estimators(plan):
    architectures = {"mlp": [4], "near": {"family": NEIGHBOURS}}
    study = {"name": "a", "dataset": STUDY["dataset"], "architectures": architectures}
    write_mapping(study | {"splits": 1, "training": {"epochs": 1}}, Path("my.yaml"))
    text = "\n".join(forecast([Path("my.yaml")], cores=1))
    assert "Fitted as an estimator, without a budget: near." in text
    assert "Expected time" in text


TREES = {"family": "boosted_trees"}
CLASSES = {"dataset": {"path": "fruit.csv", "target": "kind"}}


@pytest.mark.parametrize(
    ("estimator", "settings", "message"),
    [
        (TREES | {"budget": 100}, {}, "e.budget: does not apply to an estimator"),
        (TREES | {"num_leaves": 4}, {}, "go under `arguments`"),
        (TREES | {"arguments": {"leaves": 4}}, {}, "boosted_trees takes learning_rate, num_leaves"),
        (TREES | {"arguments": {"num_leaves": 2.5}}, {}, "write a whole number from 2"),
        (TREES | {"tuning": {"learning_rate": [0.1, 1]}}, {}, "applies to networks only"),
        (TREES, {"architectures": {"e": TREES}}, "has only estimators"),
        (TREES, {"analysis": {"primary": "rmse_gap"}}, "only networks have it"),
        ({"family": NEIGHBOURS}, {"inside": "norms"}, "inside: looks into networks only"),
        ({"family": NEIGHBOURS, "budget": 100}, {}, "is an estimator. Remove its `budget`"),
        ({"family": NEIGHBOURS, "arguments": {"k": 1}}, {}, "unexpected keyword argument 'k'"),
        ({"family": NEIGHBOURS}, CLASSES, "has no `predict_proba`, and the data was read as a cl"),
        ({"family": "sklearn.svm:SVC"}, {}, "is a classifier"),
        ({"family": "sklearn.linear_model:Ridge", "arguments": {"random_state": 0}}, {}, "a fixed"),
        ({"family": "no_such:Thing"}, {}, "No module named 'no_such'"),
        ({"family": "torch.nn:Linear"}, {}, "e.budget is missing"),
        (
            {"family": "sklearn.neighbors:KNeighborsClassifier"},
            CLASSES | {"training": {"class_weights": "balanced"}},
            "takes no `sample_weight`",
        ),
    ],
)
def test_what_does_not_suit_an_estimator_is_refused_before_training(
    plan, estimator, settings, message
):
    with pytest.raises(InputError, match=message):
        plan(estimator, **settings)


LATE = """
from sklearn.linear_model import Ridge

class Late(Ridge):
    def fit(self, x, y):
        import maker
        return super().fit(x, y)
"""
ONE_SPLIT = {
    "dataset": STUDY["dataset"],
    "splits": 1,
    "seeds": 2,
    "tuning": None,
    "training": {"epochs": 1},
}


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        ({"family": "late:Late"}, r"imports .*maker\.py only as it runs"),
        (TREES | {"arguments": {"bagging_fraction": 0.01}}, "LightGBM cannot fit 96 examples"),
    ],
)
def test_what_only_a_fit_shows_ends_in_a_message(plan, estimator, message):
    Path("late.py").write_text(LATE)
    with pytest.raises(InputError, match=message):
        trained_study(architectures={"mlp": [4], "e": estimator}, **ONE_SPLIT)


def test_on_one_split_estimators_that_ignore_their_seed_are_tested_over_the_examples(plan):
    others = {"near": {"family": NEIGHBOURS}, "line": {"family": "maker:linear"}, "trees": TREES}
    folder = trained_study(architectures={"mlp": [4]} | others, **ONE_SPLIT).folder
    results = parambudget.load(folder.path)
    rows = results.predictions().query("seed == 0").set_index(["architecture", "row"])
    errors = (rows["predicted"] - rows["target"]).abs()
    expected = stats.ttest_rel(errors["near"], errors["line"])
    pair = results.tables["comparisons"].query("metric == 'test_mae' and a == 'near'").iloc[0]
    assert pair["difference"] == pytest.approx(errors["near"].mean() - errors["line"].mean())
    # The kurtosis can only lower the degrees of freedom.
    ends = expected.confidence_interval()
    assert 0.999 < (pair["high"] - pair["low"]) / (ends.high - ends.low) < 1.2
    assert results.tables["baseline_comparisons"].query("b == 'trivial'")["p"].notna().all()
    page = " ".join(page_of(Path(), "trained").split())
    assert "The trees stop on 20% of their examples" in page
    assert "rounds were chosen on only 24 validation examples" in page
    methods = "".join(map(str, methods_paragraph(read_inputs(folder))))
    assert "Only the trees stopped early, on 20% of the training data." in methods


def test_a_class_that_the_training_part_lacks_does_not_wreck_the_loss(plan):
    table = fruit()
    table.query("kind != 'pear'").to_csv("fruit.csv", index=False)
    pd.concat([table[:9], table[30:31]]).assign(weight=range(1400, 1410)).to_csv(
        "t.csv", index=False
    )
    folder = trained_study(
        dataset=CLASSES["dataset"] | {"test": "t.csv"},
        architectures={"mlp": [4], "trees": TREES, "own": {"family": "maker:linear"}},
        seeds=1,
        training={"epochs": 1, "learning_rate": 0.1},
    ).folder
    predictions = parambudget.load(folder.path).predictions().query("architecture != 'mlp'")
    assert predictions["p_pear"].between(0.01, 0.02).all()
    assert predictions["p_apple"].mean() > 0.6
