"""A benchmark's own folds, datasets that share their rows, and predictions by the file's rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

import parambudget
from parambudget.composition import read_inputs
from parambudget.data.reading import read_own
from parambudget.planning.planner import make_plan
from parambudget.report.figures import figures_of
from parambudget.report.statements import stated
from parambudget.study.own_data import OwnData
from parambudget.study.reading import study_of_module
from parambudget.system.errors import InputError
from tests.data.own.tables import cautions, fruit, planks
from tests.in_process import page_of, trained_study, without_child_processes

QUICK = {"architectures": {"a": [4], "b": [3, 3]}, "training": {"epochs": 1, "learning_rate": 0.1}}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def with_folds(rows=90):
    random = np.random.default_rng(1)
    return planks(rows).assign(
        first=random.permutation(rows) % 3, second=random.permutation(rows) % 3 + 8
    )


def planned(**settings):
    with without_child_processes():
        return make_plan(study_of_module({"name": "a"} | QUICK | settings))


def test_each_split_tests_its_given_fold_and_predictions_join_the_file():
    table = with_folds()
    table.loc[[0, 17], "kind"] = np.nan
    table.to_csv("t.csv", index=False)
    folder = trained_study(
        dataset={"path": "t.csv", "target": "kind", "folds": ["first", "second"]}, **QUICK
    ).folder
    results = parambudget.load(folder.path)
    joined = results.predictions().join(table, on="row")
    assert len(joined) == 2 * 2 * 88
    assert (
        joined["split"] == joined["first"].where(joined["split"] < 3, joined["second"] - 5)
    ).all()
    assert joined["target"].to_numpy() == pytest.approx(joined["kind"], abs=1e-5)
    errors = (joined["predicted"] - joined["kind"]) ** 2
    rmse = errors.groupby([joined["split"], joined["architecture"]]).mean() ** 0.5
    assert rmse.tolist() == pytest.approx(results.tables["runs"]["test_rmse"], rel=1e-4)
    assert results.tables["comparisons"]["test"][0] == "rounds"
    assert results.data(split=4).x_train.shape[1] == 3
    methods = stated("methods_data.txt", read_inputs(folder))
    assert "2 rounds of 3-fold cross-validation, with the folds that came with the data" in methods


def test_a_classifiers_predictions_have_its_classes_and_the_rows_of_the_test_file():
    table = fruit().sample(frac=1, random_state=0)
    table[:40].to_csv("t.csv", index=False)
    table[40:].to_csv("test.csv", index=False)
    dataset = {"path": "t.csv", "test": "test.csv", "target": "kind"}
    subsets = {"subset": ["50%", "100%"]}
    folder = trained_study(dataset=dataset, vary=subsets, seeds=2, **QUICK).folder
    results = parambudget.load(folder.path)
    predictions, run = results.predictions(), results.tables["runs"].iloc[-1]
    own = predictions.query("condition == 'subset=100%' and architecture == 'b' and seed == 1")
    assert own["row"].tolist() == list(range(20))
    assert own["target"].tolist() == table["kind"][40:].tolist()
    chances = own[["p_apple", "p_pear", "p_quince"]]
    assert own["predicted"].tolist() == chances.idxmax(axis=1).str[2:].tolist()
    assert log_loss(own["target"], chances) == pytest.approx(run["test_loss"], rel=1e-5)

    assert len(results.data(condition="subset=50%").y_train) == 20
    inputs = read_inputs(folder)
    assert "difference_against_examples" in figures_of(inputs)
    assert "Does the difference from a depend on the amount of data?" in page_of(Path(), "trained")
    assert not [path for path in folder.figures.iterdir() if "%" in path.name]


def test_rows_are_counted_as_pandas_counts_them():
    lines = planks(40).to_csv(index=False).splitlines()
    lines[30:30] = [lines[0], "", ",,,", "# a remark"]
    Path("t.csv").write_text("\n".join(lines))
    loaded = read_own(OwnData(path="t.csv", target="kind"))
    labels = np.concatenate([loaded.data.train.labels, loaded.data.test.labels])
    target = loaded.data.description.target
    in_the_file = pd.read_csv("t.csv")["kind"][loaded.file_rows].astype(float)
    assert target.mean + target.sd * labels == pytest.approx(in_the_file.to_numpy(), abs=1e-5)


def test_an_empty_row_of_a_workbook_counts():
    planks(40).reindex([*range(9), -1, *range(9, 40)]).to_excel("t.xlsx", index=False)
    rows = read_own(OwnData(path="t.xlsx", target="kind")).file_rows
    assert (
        sorted(rows)
        == pd.read_excel("t.xlsx", engine="calamine").dropna().index.tolist()
        != list(range(40))
    )


def test_the_rows_of_an_array_allow_for_those_without_a_target():
    y = np.where(np.arange(40) % 9, np.arange(40) + 0.5, np.nan)
    np.savez("t.npz", x=np.random.default_rng(0).normal(size=(40, 2)), y=y)
    loaded = read_own(OwnData(path="t.npz"))
    target, tested = loaded.data.description.target, loaded.data.test.labels
    assert target.mean + target.sd * tested == pytest.approx(y[loaded.file_rows[-len(tested) :]])


@pytest.mark.parametrize(
    ("column", "more", "message"),
    [
        (["train", "test"] * 45, {}, "seems to mark a training and a test part"),
        ([0, 0, 0, 0, 1] * 18, {}, "seems to mark a training and a test part"),
        ([-1, 0, 1] * 30, {}, "line 2, column `first`: “-1” names no fold"),
        ([1, 2, None] * 30, {}, "line 4, column `first`.* names no fold"),
        (range(90), {}, "90 different values, and a round has 2 to 20"),
        ([0, 1] * 44 + [1, 7], {}, "line 91.* is a fold of one row"),
        ([0, 1] * 45, {"folds": ["first", "second"]}, "2 in `first`, 3 in `second`"),
        ([0, 1] * 45, {"folds": "fold"}, "dataset.folds: t.csv has no column `fold`"),
        ([0, 1] * 45, {"test_share": 0.5}, "test_share: cannot go with `folds`"),
    ],
)
def test_a_column_that_gives_no_folds_is_refused(column, more, message):
    with_folds().assign(first=column).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=message):
        planned(dataset={"path": "t.csv", "target": "kind", "folds": "first"} | more)


def test_there_are_no_more_splits_than_the_folds_make():
    with_folds().to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=r"`splits` is 5, and the `folds` of t.csv make 3"):
        planned(dataset={"path": "t.csv", "target": "kind", "folds": "first"}, splits=5)


def test_given_folds_stay_as_they_are_with_a_caution_if_they_leak():
    walks = np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0).round(2)
    series = pd.DataFrame(walks, columns=[*"abc", "kind"]).assign(first=np.arange(300) % 3)
    copies = pd.concat([planks(100)] * 2).assign(first=np.arange(200) % 3)
    for table in (series, copies):
        table.to_csv("t.csv", index=False)
        loaded = read_own(OwnData(path="t.csv", target="kind", folds="first"))
        tested = loaded.file_rows[loaded.data.description.train_examples :]
        assert tested.tolist() == list(range(0, len(table), 3))
        assert "leave `folds` out" in cautions(loaded)["overlapping_parts"].text
        assert loaded.pool.times is None


@pytest.mark.parametrize("has_test_files", [True, False])
@pytest.mark.parametrize("suffix", ["csv", "npz"])
def test_folds_that_are_listed_as_datasets_stop_the_study(suffix, has_test_files):
    table, datasets = planks(400), {}
    for fold in (0, 1):
        is_tested = np.arange(400) % 5 == fold
        for name, rows in ((f"train{fold}", table[~is_tested]), (f"test{fold}", table[is_tested])):
            rows.to_csv(f"{name}.csv", index=False)
            np.savez(name, x=rows.to_numpy()[:, :3], kind=rows["kind"])
        test = {"test": f"test{fold}.{suffix}"} if has_test_files else {}
        datasets[f"fold{fold}"] = {"path": f"train{fold}.{suffix}", "target": "kind"} | test
    with pytest.raises(InputError, match=r"fold1: it shares most of its rows with fold0.*`folds`"):
        planned(datasets=datasets)


def test_one_file_and_target_count_once_whichever_columns_are_used():
    with_folds().to_csv("t.csv", index=False)
    datasets = {n: {"path": "t.csv", "target": "kind", "folds": n} for n in ("first", "second")}
    with pytest.raises(InputError, match="second: it shares most of its rows with first"):
        planned(datasets=datasets)


def test_other_rows_another_target_or_a_few_possible_rows_are_no_overlap():
    bits = np.random.default_rng(0).integers(2, size=(2, 200, 4))
    for n in (0, 1):
        planks(200, n).to_csv(f"{n}.csv", index=False)
        pd.DataFrame(bits[n], columns=[*"abc", "kind"]).to_csv(f"bits{n}.csv", index=False)
    datasets = {n: {"path": f"{n}.csv", "target": "kind"} for n in ("0", "1", "bits0", "bits1")}
    datasets["depth"] = {"path": "0.csv", "target": "depth", "ignore": "kind"}
    assert len(planned(datasets=datasets).datasets) == 5


def test_a_share_gives_each_dataset_its_own_subset():
    for name, rows in (("small", 50), ("large", 200)):
        planks(rows, rows).to_csv(f"{name}.csv", index=False)
    datasets = {n: {"path": f"{n}.csv", "target": "kind"} for n in ("small", "large")}
    plan = planned(datasets=datasets, vary={"subset": ["10%", 0.5, "100%", 30]}, splits=1)
    sizes = [[cell.data.train_examples for cell in each.cells] for each in plan.datasets]
    assert sizes == [[4, 20, 40, 30], [16, 80, 160, 30]]
    assert plan.datasets[0].cells[2].data.identity == plan.datasets[0].data.identity
    for wrong in (1, "0%", "120%", "half"):
        with pytest.raises(InputError, match="or a share with its sign"):
            planned(datasets=datasets, vary={"subset": [wrong]})
