"""A study on unbalanced classes that uses every means of giving a network its best shot."""

import json
from contextlib import chdir

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn import metrics
from sklearn.ensemble import HistGradientBoostingClassifier

import parambudget
from parambudget.analysis.comparisons import PairTests
from parambudget.analysis.groups import groups_of
from parambudget.composition import read_inputs
from parambudget.report.sections.learning import learning_curves
from parambudget.system.errors import InputError
from parambudget.system.layout import StudyFolder
from parambudget.tasks import CLASSIFICATION
from tests.in_process import page_of, trained_study
from tests.workflow.project import Project

STUDY = """
name: trial
dataset: {path: churn.csv, test: later.csv, target: left, scaling: quantile}
architectures:
  plain: [12, 12]
  normed: {widths: [12, 12], training: {layer_norm: true}}
  gated: {family: gates:build, budget: 230, arguments: {note: =1+1},
          tuning: {arguments: {gate: [sigmoid, tanh]}}}
seeds: 3
training: {epochs: 40, patience: 2, batch_size: 32, warmup: 2%, class_weights: balanced}
tuning: {learning_rate: [0.01, 0.05], weight_decay: [0, 0.01], trials: 3, seeds: 1}
analysis: {primary: [test_mae, test_average_precision]}
inside: [norms, gradients]
"""
MODEL = """
import torch
from torch import nn


class Gated(nn.Linear):
    def forward(self, inputs):
        values, gates = super().forward(inputs).chunk(2, dim=1)
        return values * self.gate(gates)


def build(width, second_width, inputs, outputs, gate, note):
    first = Gated(inputs, 2 * width)
    first.gate = getattr(torch, gate)
    rest = nn.Linear(width, second_width), nn.ReLU(), nn.Linear(second_width, outputs)
    return nn.Sequential(first, nn.BatchNorm1d(width), *rest)
"""


def churn(rows, seed):
    random = np.random.default_rng(seed)
    spent, age, noise = random.normal(size=(3, rows))
    table = pd.DataFrame({"spent": np.exp(3 * spent), "age": age})
    left = np.where(spent * age + noise / 2 > 1, "gone", "stayed")
    return table.assign(plan=random.choice(["a", "b"], rows), left=left)


def write_study(project, test):
    (project.root / "study.yaml").write_text(STUDY)
    (project.root / "gates.py").write_text(MODEL)
    churn(400, 0).to_csv(project.root / "churn.csv", index=False)
    test.to_csv(project.root / "later.csv", index=False)


@pytest.fixture(scope="session")
def study(once):
    def run(project):
        write_study(project, churn(200, 1))
        project.run_in_process()

    return once("tuned and stopped", run)


@pytest.fixture
def results(study):
    return parambudget.load(study.folder)


def scores(labels, chances):
    """By scikit-learn. The rarer class is the first."""
    return {
        "test_accuracy": metrics.accuracy_score(labels, chances.argmax(1)),
        "test_balanced_accuracy": metrics.balanced_accuracy_score(labels, chances.argmax(1)),
        "test_auroc": metrics.roc_auc_score(labels, chances[:, 1]),
        "test_average_precision": metrics.average_precision_score(labels == 0, chances[:, 0]),
        "test_loss": metrics.log_loss(labels, chances),
    }


def test_the_test_part_decides_no_setting_epoch_or_weight(study, tmp_path):
    other = churn(200, 2).assign(age=lambda table: 50 * table["age"], plan="c")
    other["left"] = np.random.default_rng(0).permutation(churn(200, 1)["left"])
    again = Project(tmp_path)
    write_study(again, other)
    again.edit("study.yaml", "inside: [norms, gradients]", "")
    again.run_in_process()

    def choices(project):
        trials, runs = project.table("tuning").drop(columns="run"), project.table("runs")
        files = [project.run_folder(row) / "weights.safetensors" for row in runs.index]
        chosen = runs[["settings", "options", "epochs", "best_epoch", "train_loss"]]
        return trials.to_csv(), chosen.to_csv(), [file.read_bytes() for file in files]

    assert choices(again) == choices(study)
    assert (again.table("runs")["test_loss"] != study.table("runs")["test_loss"]).all()


def test_each_run_has_the_scores_of_its_best_epochs_weights(results):
    data, epochs = results.data(), results.tables["epochs"].set_index(["run", "epoch"])
    held = data.is_validation
    assert (len(data.y_train), held.sum(), data.classes) == (400, 80, ("gone", "stayed"))
    for row in results.tables["runs"].to_dict("records"):
        model = results.model(row["run"])
        on_test, on_train = (
            model(torch.from_numpy(x)).double().softmax(1).detach().numpy()
            for x in (data.x_test, data.x_train)
        )
        expected = scores(data.y_test, on_test)
        assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-4)
        labels, own = data.y_train, epochs.loc[row["run"]]
        assert row["train_loss"] == pytest.approx(
            metrics.log_loss(labels[~held], on_train[~held]), 1e-4
        )
        assert row["best_epoch"] == own["validation_loss"].idxmin() == row["epochs"] - 2
        right = (on_train.argmax(1) == labels)[held].mean()
        assert own["validation_accuracy"][row["best_epoch"]] == right
    assert results.tables["gradients"]["exact_replay"].all()


def test_the_boosted_trees_are_those_that_a_user_fits_on_the_data(results):
    data, baselines = results.data(), results.tables["baselines"].set_index("baseline")
    trees = HistGradientBoostingClassifier(class_weight="balanced", l2_regularization=1)
    trees.fit(data.x_train, data.y_train)
    expected = scores(data.y_test, trees.predict_proba(data.x_test))
    assert list(baselines.index) == ["trivial", "linear", "boosted_trees"]
    assert baselines.loc["boosted_trees", list(expected)].to_dict() == pytest.approx(expected)
    assert baselines["test_average_precision"]["trivial"] == pytest.approx(
        np.mean(data.y_test == 0)
    )
    for asked in ({"split": 1}, {"dataset": "other"}, {"condition": "dropout=0.1"}):
        with pytest.raises(InputError, match="results/trial"):
            results.data(**asked)


def test_a_row_that_is_encoded_as_the_manual_says_is_the_one_that_the_networks_got(study, results):
    spent = json.loads((study.folder / "data.json").read_text())["account"]["columns"][1]
    ranked = np.interp(churn(200, 1)["spent"], spent["quantiles"], spent["normal_scores"])
    inputs = (ranked - spent["mean"]) / spent["sd"]
    np.testing.assert_allclose(results.data().x_test[:, 0], inputs, atol=1e-6)


def test_every_architecture_gets_the_best_of_equally_many_combinations(results):
    summary, trials = results.tables["summary"].set_index("architecture"), results.tables["tuning"]
    tried = {name: own.sort_values("trial") for name, own in trials.groupby("architecture")}
    assert tried["plain"]["settings"].tolist() == tried["normed"]["settings"].tolist()
    for name, own in tried.items():
        best = own.loc[own["validation_average_precision"].idxmax()]
        assert (own["trial"].tolist(), own["chosen"].sum(), best["chosen"]) == ([1, 2, 3], 1, True)
        assert (
            summary["settings"][name] == "layer_norm=true " * (name == "normed") + best["settings"]
        )
    assert summary["parameters"]["gated"] == pytest.approx(230, rel=0.01)


def test_one_network_with_and_without_a_setting_is_compared_seed_by_seed(results):
    values = results.tables["runs"].pivot(index="seed", columns="architecture", values="test_auroc")
    paired, unpaired, _ = results.tables["comparisons"].query("metric == 'test_auroc'").itertuples()
    assert (paired.paired, unpaired.paired) == (True, False)
    # The test examples only add to the variance over the seeds.
    for row, over_seeds in (
        (paired, stats.ttest_rel(values["plain"], values["normed"])),
        (unpaired, stats.ttest_ind(values["plain"], values["gated"], equal_var=False)),
    ):
        assert row.over == "seeds and test examples"
        assert abs(over_seeds.statistic) >= stats.norm.isf(row.p / 2)

    runs, metric = results.tables["runs"], CLASSIFICATION.metric("test_auroc")
    paired, unpaired, _ = PairTests.among(groups_of(runs, metric), metric, 0.01).comparisons()
    expected = stats.ttest_rel(values["plain"], values["normed"])
    assert (paired.p, paired.low) == pytest.approx(
        (expected.pvalue, expected.confidence_interval().low)
    )
    assert unpaired.p == pytest.approx(
        stats.ttest_ind(values["plain"], values["gated"], equal_var=False).pvalue
    )


def test_the_report_says_what_was_done_and_marks_the_kept_epochs(study):
    page = page_of(study.root, "trial")
    for words in (
        "Settings of their own replace these for normed (layer_norm=true).",
        "rises linearly from 0 over the first 2% of the steps",
        "trains without 80 training examples, held out for validation, stops after 2 epochs",
        "It tries a random 3 of the 8 combinations with 1 further seed.",
        "Average precision is that of finding the rarer class, “gone”",
        "compared by a paired t-test",
        "note==1+1",
        "<td>Boosted trees</td><td>baseline</td>",
        "Would more tuning change the order?",
    ):
        assert words in page
    with chdir(study.root):
        inputs = read_inputs(StudyFolder(study.folder)).lone_dataset
        curves = learning_curves(inputs)
    stars = [line for line in curves.axes[2].lines if line.get_marker() == "*"]
    assert [x for line in stars for x in line.get_xdata()] == inputs.runs["best_epoch"].tolist()


def test_a_subset_holds_its_own_validation_part_and_the_rarer_class_is_the_training_parts(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    churn(400, 0).to_csv("churn.csv", index=False)
    later = churn(200, 1).sort_values("left")[:30]
    assert (later["left"] == "gone").mean() in np.arange(16, 30) / 30
    later.to_csv("later.csv", index=False)
    plan = trained_study(
        dataset={"path": "churn.csv", "test": "later.csv", "target": "left"},
        architectures={"plain": [4]},
        seeds=1,
        training={"epochs": 3, "patience": 1, "subset": 100, "learning_rate": 0.001},
    )
    results = parambudget.load(plan.folder.path)
    data, run = results.data(), results.tables["runs"].iloc[0]
    assert (len(data.y_train), data.is_validation.sum()) == (100, 20)
    chances = results.model(run["run"])(torch.from_numpy(data.x_test)).softmax(1).detach().numpy()
    expected = scores(data.y_test, chances)["test_average_precision"]
    assert run["test_average_precision"] == pytest.approx(expected)
