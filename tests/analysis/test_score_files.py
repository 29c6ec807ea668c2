"""Scores as benchmark suites, trackers, papers and scikit-learn write them."""

import io
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_diabetes
from sklearn.linear_model import Ridge
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import GridSearchCV

from parambudget.analysis.csv_files import read_table
from parambudget.cli.scores.metric_names import nature_of

RANDOM = np.random.default_rng
SUMMARIES = [["Avg. Rank ↓", 1, 2], ["Average accuracy", 0.8, 0.7], ["W/T/L", "9/0/0", "0/0/9"]]
FOLDS = ["--test-share", 0.2]


def runs(over="seed", seed=0):
    accuracy = RANDOM(seed).normal(np.repeat([0.9, 0.85], 5), 0.005).round(4)
    names = {"architecture": ["good"] * 5 + ["bad"] * 5, over: [*range(5)] * 2}
    return pd.DataFrame(names | {"accuracy": accuracy})


def wide():
    good, lead = RANDOM(0).uniform([0.7, 0.01], [0.95, 0.04], (9, 2)).T.round(3)
    return pd.DataFrame(
        {"dataset": [f"set{n}" for n in range(9)], "good": good, "bad": (good - lead).round(3)}
    )


def overall():
    return read_table(Path("out/overall.csv"))


@pytest.mark.parametrize(
    ("higher", "names"),
    [
        (True, "val/top1_acc Accuracy@5 f1_macro mAP R² test_r2 AUC-ROC episode_return"),
        (
            False,
            "mase ValLoss log_loss eval/wer RMSE_mean negative_log_likelihood gap error(%)",
        ),
        (None, "score result 1-auc accuracy_drop error_reduction acc_std f false_negative_rate"),
        (None, "episode_steps survival_time ERR@10"),
        (False, "negative_log_likelihood_loss score↓ fit_time"),
    ],
)
def test_a_name_gives_its_direction_or_none(higher, names):
    natures = {name: nature_of(name) for name in names.split()}
    assert {n: own and own.higher_is_better for n, own in natures.items()} == dict.fromkeys(
        natures, higher
    )


def test_none_of_scikit_learns_scorers_is_better_when_lower():
    natures = {name: nature_of(f"test_{name}") for name in get_scorer_names()}
    assert all(own.higher_is_better for own in natures.values() if own)
    assert all(own for name, own in natures.items() if re.match("neg_.*(error|loss|score)$", name))


@pytest.mark.parametrize(
    ("name", "scores", "words", "flag"),
    [
        ("test_rmse", lambda a: a - 2, "line 2: `test_rmse` cannot be -1.09", "higher"),
        ("neg_log_loss", lambda a: 1 - a, "`neg_log_loss` cannot be 0.09", "lower"),
        ("accuracy", lambda a: 1000 * a, "`accuracy` cannot be 900", "higher"),
        ("badness", lambda a: 1 - a, "`badness` is no metric that is known", "lower"),
    ],
)
def test_a_direction_is_never_guessed(compare, name, scores, words, flag):
    table = runs().assign(**{name: scores(runs()["accuracy"])})
    with pytest.raises(SystemExit, match=f"{words}.*--{flag}-is-better"):
        compare(table, metric=name)
    assert compare(table, f"--{flag}-is-better", metric=name)["verdict"][0] == "better"


@pytest.mark.parametrize(
    ("name", "flags"), [("accuracy", []), ("accuracy", ["--higher-is-better"]), ("error", [])]
)
def test_fractions_beside_percentages_are_refused(compare, name, flags):
    table = runs().assign(**{name: runs()["accuracy"] * np.repeat([1, 100], 5)})
    with pytest.raises(SystemExit, match=r"on line 2, and .* on line 7, as if fractions"):
        compare(table, *flags, metric=name)


def test_a_collapsed_run_among_percentages_needs_a_name_that_says_so(compare):
    table = runs().assign(accuracy=lambda t: (100 * t.accuracy).where(t.index < 5, 0.1))
    with pytest.raises(SystemExit, match=r"call it `accuracy \(%\)`"):
        compare(table)
    named = table.rename(columns={"accuracy": "accuracy (%)"})
    assert compare(named, metric="accuracy (%)")["verdict"][0] == "better"


def with_summaries(table):
    summaries = table.groupby("architecture")["accuracy"].agg(Mean="mean", Std="std").reset_index()
    return pd.concat([table, summaries.melt("architecture", None, "split", "accuracy")])


def with_parts(table, column):
    others = (table.assign(**{column: p}, accuracy=1 - table.accuracy) for p in ("train", "val"))
    return pd.concat([*others, table.assign(**{column: "Test"})])


def as_json_lines(table):
    rows = table.to_dict("records")
    nested = ({"config": {"model": r["architecture"], "fold": r["split"]}} | r for r in rows)
    return "\n".join(json.dumps({key: r[key] for key in ("config", "accuracy")}) for r in nested)


def as_workbook(table):
    table.to_excel(content := io.BytesIO(), startrow=1, index=False)
    return content.getvalue()


def in_named_rows(table):
    return table.assign(loss=1.5).melt(["architecture", "split"], var_name="metric")


def by_fold(table):
    folds = table.pivot(index="architecture", columns="split", values="accuracy")
    return folds[::-1].add_prefix("fold_").assign(mean=folds.mean(axis=1)).reset_index()


@pytest.mark.parametrize(
    ("save", "path", "words"),
    [
        (lambda t: t.set_axis(["Model", "fold", "accuracy"], axis=1), "s.csv", "`fold` the split"),
        (with_summaries, "s.csv", "(lines 12, 13, 14, 15): summaries (“Mean”, “Std”)"),
        (lambda t: with_parts(t, "phase"), "s.csv", "only the rows of “test” count"),
        (lambda t: with_parts(t.rename(columns={"split": "fold"}), "split"), "s.csv", "“test”"),
        (lambda t: t.assign(state="COMPLETE", task="iris"), "s.csv", "`split` the split"),
        (as_json_lines, "s.jsonl", "`config.model` names the architecture"),
        (as_workbook, "s.xlsx", "In s.xlsx"),
        (in_named_rows, "s.csv", "`value` where `metric` is “accuracy”"),
        (
            lambda t: by_fold(t).set_index("architecture").T.rename_axis(columns=None).to_csv(),
            "s.csv",
            "the split",
        ),
        (lambda t: t.rename(columns={"split": "test_fold"}), "s.csv", "`test_fold` the split"),
        (by_fold, "s.csv", "each hold the accuracy of one split"),
    ],
)
def test_other_layouts_give_the_same_verdicts_and_say_first_how_they_were_read(
    compare, capsys, save, path, words
):
    expected = compare(runs("split"), *FOLDS)
    capsys.readouterr()
    pd.testing.assert_frame_equal(compare(save(runs("split")), *FOLDS, path=path), expected)
    assert words in " ".join(capsys.readouterr().out.partition("Architecture ")[0].split())


def test_rows_without_seeds_are_runs_and_parts_are_no_splits(compare):
    expected, stopped_at = compare(runs()), [31, 44, 28, 52, 39] * 2
    for table, flags in [
        (runs().drop(columns="seed").assign(epoch=stopped_at), []),
        (with_parts(runs(), "split"), FOLDS),
    ]:
        pd.testing.assert_frame_equal(compare(table, *flags), expected)


def test_the_folds_of_each_repetition_are_splits_of_their_own(compare):
    table = pd.concat(runs("fold", n).assign(repeat=n) for n in range(2))
    numbered = table.assign(split=5 * table["repeat"] + table["fold"])
    numbered = numbered.drop(columns=["repeat", "fold"])
    pd.testing.assert_frame_equal(compare(table, *FOLDS), compare(numbered, *FOLDS))


@pytest.mark.parametrize(
    ("table", "flags", "words"),
    [
        (runs("epoch"), ["--seed", "epoch"], "counts the course of one run"),
        (runs("trainer/global_step"), [], "global_step` counts up within each architecture"),
        (runs("epoch").assign(seed=1), [], "`epoch` counts up"),
        (runs("epoch"), ["--split", "epoch", *FOLDS], "--split: `epoch`"),
        (runs("iteration"), [], "If it counts folds, give `--split iteration`"),
        (wide().assign(big=[0.99] * 2 + ["OOM"] * 7), [], "“OOM” is no number.*--shared"),
        (runs("fold"), [], "5 splits or folds.*`--test-share 0.2`"),
        (runs("fold"), ["--seed", "fold"], "Give `--split fold` and --test-share"),
        (runs().rename(columns={"architecture": "model"}).assign(method=[*"ab"] * 5), [], "Choose"),
        (runs().rename(columns={"accuracy": "acc"}).assign(lr=0.1), [], "no column `accuracy`"),
        (
            runs("fold").drop([1, 2, 8]),
            FOLDS,
            r"(?s)bad lacks split 3.*good lacks splits 1, 2.*--shared",
        ),
        (
            runs().assign(state=["PRUNED", "FAIL", "PRUNED"] + ["COMPLETE"] * 7),
            [],
            "“PRUNED” on lines 2, 4\n.*“FAIL” on line 3",
        ),
    ],
)
def test_what_would_mislead_is_refused(compare, table, flags, words):
    with pytest.raises(SystemExit, match=words):
        compare(table, *flags)


@pytest.mark.parametrize(
    "save",
    [
        lambda t: t,
        lambda t: t.assign(**{n: t[n].map("{} ± 0.004".format) for n in ("good", "bad")}),
        lambda t: t.assign(good=t.good.map("**{}** (0.01)".format), n=500),
        lambda t: pd.concat([t, pd.DataFrame(SUMMARIES, columns=t.columns)]),
        lambda t: t.assign(**{"#Feat.": 4, "Windows": 96, "good_std": 0.01, "FLOPs (G)": 1.5}),
        lambda t: t.assign(bad=t.bad.map("{} •".format)),
        lambda t: pd.concat([t.assign(Metric="accuracy"), t.assign(Metric="loss")]),
        lambda t: t.rename(columns={"dataset": ""}),
        lambda t: t.set_index("dataset").T.rename_axis("Method").reset_index(),
    ],
)
def test_a_papers_table_gets_a_verdict_over_its_datasets(compare, save):
    compare(save(wide()))
    logs, row = np.log((1 - wide()["good"]) / (1 - wide()["bad"])), overall().loc[0]
    assert (len(overall()), row["a"], row["verdict"]) == (1, "good", "better")
    assert (row["p"], row["error_ratio"]) == pytest.approx((2 / 2**9, np.exp(logs.mean())))


@pytest.mark.parametrize("metric", ["test_rmse", "mean_test_rmse", "test_fit"])
def test_a_grid_searchs_results_get_a_verdict_over_its_folds(compare, metric):
    scoring = {"rmse": "neg_root_mean_squared_error", "fit": "r2"}
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 100]}, scoring=scoring, refit=False)
    results = search.fit(*load_diabetes(return_X_y=True)).cv_results_
    row = compare(pd.DataFrame(results).to_csv(), *FOLDS, metric=metric).loc[0]
    means = results[f"mean_{metric.removeprefix('mean_')}"]
    assert (row["a"], row["verdict"]) == ("{'alpha': 0.1}", "better")
    assert row["difference"] == pytest.approx(means[0] - means[1])


def test_an_arrow_beside_a_dataset_says_which_way_it_goes(compare):
    table = wide()
    table.loc[:3, ["good", "bad"]] = 1 - table.loc[:3, ["good", "bad"]]
    table["dataset"] += [*"↓↓↓↓↑↑↑↑↑"]
    for layout in (table, table.set_index("dataset").T.rename_axis("Model").reset_index()):
        compare(layout, metric="score")
        assert (overall()["verdict"][0], overall()["p"][0]) == ("better", pytest.approx(2 / 2**9))


def test_failing_on_the_hard_folds_wins_no_place_in_the_table(compare):
    table = runs("fold").assign(accuracy=lambda t: t.accuracy - 0.4 * (t.fold > 2)).drop([8, 9])
    compare(table, *FOLDS, "--shared")
    assert re.search(r"good.*\*\*90", Path("out/table1.md").read_text())


def benchmark():
    """Each task has its own metric. `frail` fails on one fold, and on all of the last task."""
    rows, random = [], RANDOM(0)
    for task, fold, rank in np.ndindex(9, 5, 3):
        name = ("good", "frail", "bad")[rank]
        error = 0.1 * (1 + fold + rank) + random.normal(0, 0.005)
        metric, result = [("auc", 1 - error), ("logloss", error), ("neg_rmse", -error)][task % 3]
        if name == "frail" and (task == 8 or (task, fold) == (0, 4)):
            metric, result = "", np.nan
        rows.append((100 + task, f"t{task}", name, fold, result, metric, random.integers(1e6)))
    return pd.DataFrame(
        rows, columns=["task_id", "task", "framework", "fold", "result", "metric", "seed"]
    )


def test_with_shared_each_pair_goes_by_what_both_have(compare, capsys):
    table = benchmark()
    with pytest.raises(SystemExit, match="frail lacks split 4 on t0\n  frail has no score on t8"):
        compare(table, *FOLDS, metric="result")
    pairs = compare(table, *FOLDS, "--shared", metric="result").set_index(["dataset", "a", "b"])
    said = " ".join(capsys.readouterr().out.split())
    assert "frail lacks split 4 on t0; frail has no score on t8" in said

    scores = table.query("task == 't0'").pivot(index="fold", columns="framework", values="result")
    for other, folds in (("frail", 4), ("bad", 5)):
        differences = (scores["good"] - scores[other]).dropna()
        t = differences.mean() / np.sqrt((1 / folds + 1 / 4) * differences.var())
        assert pairs.loc[("t0", "good", other), "p"] == pytest.approx(2 * stats.t.sf(t, folds - 1))
    assert pairs.loc[("t8", "good", "frail"), "note"] == "there are no scores to compare"

    table["error"] = table["result"].abs().where(table["metric"] != "auc", 1 - table["result"])
    errors = table.pivot(index=["task", "fold"], columns="framework", values="error")
    both = errors.dropna().groupby("task").mean()
    assert overall()[["verdict", "datasets"]].to_numpy().tolist() == [
        ["better", count] for count in (8, 9, 8)
    ]
    assert overall()["error_ratio"][0] == pytest.approx(stats.gmean(both["good"] / both["frail"]))


def test_rows_that_were_added_to_a_studys_runs_count_and_its_columns_are_named(compare, capsys):
    ours = runs().assign(family="mlp", widths="4", options="", run=[*"abcdefghij"], status="ok")
    ours.loc[5:, "widths"] = "2 2"
    added = pd.concat(runs(seed=n)[5:].assign(architecture=f"mine{n}") for n in (1, 2))
    assert compare(pd.concat([ours, added]))["p"].count() == 6
    assert "`status` is empty on lines 12" in capsys.readouterr().out
    ours.loc[0, ["status", "accuracy"]] = "diverged", np.nan
    assert compare(ours)["p"].count() == 0
    assert "`status` marks 1 of the runs as diverged" in capsys.readouterr().out
