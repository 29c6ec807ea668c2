"""What a run stores of its held-out rows, and the trials and baselines among the runs."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, log_loss
from sklearn.neighbors import KNeighborsClassifier

import parambudget
from parambudget.cli.pruning import prune
from parambudget.composition import read_inputs
from parambudget.learners.estimators import ESTIMATORS
from parambudget.planning.backlog import find_backlog
from parambudget.report.methods_paragraph import methods_paragraph
from parambudget.store.inventory import take_inventory
from parambudget.store.outputs import read_outputs, scores_of
from parambudget.store.runs import CHECKPOINT, RunStore
from parambudget.system.errors import InputError
from parambudget.system.layout import RESULTS, STORE
from parambudget.tasks import CLASSIFICATION
from parambudget.training import saving
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store
from tests.in_process import trained_study
from tests.samples import UNTUNED_ONCE, planned

RUNS = RunStore(STORE)
STUDY = {
    "dataset": {"path": "points.csv", "target": "kind", "scaling": "standard"},
    "architectures": {"a": [6]},
    "seeds": 1,
    "splits": 2,
    "training": {"epochs": 4, "patience": 2},
    "tuning": {"learning_rate": [1e-3, 1e-1], "seeds": 1},
}


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x = np.random.default_rng(0).normal(size=(3, 120))
    kinds = np.where(x[0] + x[2] > 0.5, "rare", "usual")
    pd.DataFrame({"x": x[0], "y": x[1], "kind": kinds}).to_csv("points.csv", index=False)
    return trained_study(**STUDY)


def outputs_of(run):
    return read_outputs(RUNS, run, RUNS.record(run))


def test_the_outputs_are_the_networks_and_a_row_has_one_number_on_every_split(plan):
    results = parambudget.load(plan.folder.path)
    first = results.data(split=0)
    x, y = np.vstack([first.x_train, first.x_test])[:, 0], np.hstack([first.y_train, first.y_test])
    for row in results.tables["runs"].itertuples():
        data, held = results.data(split=row.split), outputs_of(row.run)
        logits = results.model(row.run)(torch.from_numpy(data.x_test)).detach()
        np.testing.assert_allclose(held.outputs, logits, atol=1e-5)
        assert y[held.rows].tolist() == data.y_test.tolist() == held.labels.tolist()
        # Each split scales the inputs in its own way.
        assert np.corrcoef(x[held.rows], data.x_test[:, 0])[0, 1] == pytest.approx(1)
        assert row.test_loss == pytest.approx(
            log_loss(data.y_test, logits.double().softmax(1)), rel=1e-5
        )


def test_a_trial_is_one_file_with_the_validation_rows(plan):
    results = parambudget.load(plan.folder.path)
    trials = results.tables["tuning"].query("split == 0")["run"]
    for trial in trials:
        assert [path.name for path in STORE.glob(f"{trial}*")] == [f"{trial}.npz"]
        assert RUNS.record(trial).purpose == "trial"
        validated = np.flatnonzero(results.data(split=0).is_validation)
        assert outputs_of(trial).rows.tolist() == validated.tolist()
    assert len(trials) == 2


def test_a_new_metric_is_worked_out_for_stored_runs_trials_and_baselines(plan, monkeypatch):
    def brier(outputs, labels, data):
        return brier_score_loss(labels, torch.tensor(outputs).softmax(1)[:, 1])

    new = replace(CLASSIFICATION.metric("test_loss"), name="test_brier", of_outputs=brier)
    monkeypatch.setattr(CLASSIFICATION, "metrics", (*CLASSIFICATION.metrics, new))
    backlog = find_backlog(plan, RUNS)
    assert (backlog.missing, backlog.unfitted, len(backlog.stored)) == ([], [], 4 + 2 + 6)
    assert all(0 < scores_of(RUNS, run)["brier"] < 1 for run in backlog.stored)


def test_baselines_are_runs_that_studies_share_and_pruning_spares(plan, capsys):
    results = parambudget.load(plan.folder.path)
    table, data = results.tables["baselines"], results.data(split=1)
    linear = table.set_index(["split", "baseline"]).loc[1, "linear"]
    fitted = LogisticRegression().fit(data.x_train.astype(float), data.y_train)
    assert linear["test_loss"] == pytest.approx(
        log_loss(data.y_test, fitted.predict_proba(data.x_test))
    )
    assert RUNS.record(linear["run"]).purpose == "baseline"

    before = {run: RUNS.checksum(run) for run in table["run"]}
    other = trained_study(**STUDY | {"name": "other", "splits": 1, "tuning": None})
    assert set(other.baselines) == set(table.query("split == 0")["run"])
    prune(RESULTS, confirmed=True)
    assert {run: RUNS.checksum(run) for run in before} == before


def test_a_new_estimator_is_fitted_alone_and_named_in_the_methods(plan, monkeypatch):
    class Neighbours(type(ESTIMATORS["logistic_regression"])):
        title = "nearest neighbours"

        def model(self):
            return KNeighborsClassifier()

    monkeypatch.setitem(ESTIMATORS, "neighbours", Neighbours())
    monkeypatch.setattr(
        CLASSIFICATION, "baselines", {**CLASSIFICATION.baselines, "k": "neighbours"}
    )
    before = RUNS.ids()
    inputs = read_inputs(trained_study(**STUDY).folder)
    assert len(RUNS.ids()) == len(before) + STUDY["splits"]
    named = "logistic regression, boosted trees and nearest neighbours"
    assert named in "".join(map(str, methods_paragraph(inputs)))


def test_pruning_removes_the_trials_that_no_study_uses(plan):
    trained_study(**STUDY | {"tuning": None})
    prune(RESULTS, confirmed=True)
    assert not list(STORE.glob("*.npz"))
    assert {entry.studies for entry in take_inventory(RESULTS)} == {("trained",)}


def test_several_datasets_are_each_described_and_none_stands_for_all(plan):
    pd.read_csv("points.csv")[:80].to_csv("fewer.csv", index=False)
    datasets = {
        "classes": STUDY["dataset"],
        "number": {"path": "fewer.csv", "target": "y", "ignore": "kind"},
    }
    folder = trained_study(
        datasets=datasets, architectures={"a": [3]}, seeds=1, training={"epochs": 2}, **UNTUNED_ONCE
    ).folder
    provenance, data = (json.loads(path.read_text()) for path in (folder.provenance, folder.data))
    assert list(data) == ["datasets"]
    assert {"data", "data_checksums", "validation_examples"}.isdisjoint(provenance)
    assert [
        (name, own["data"]["train_examples"], list(own["data_checksums"]))
        for name, own in provenance["datasets"].items()
    ] == [("classes", 96, ["points.csv"]), ("number", 64, ["fewer.csv"])]


def a_trial(**changes):
    return replace(planned(seed=-1, **changes), purpose="trial")


def test_any_damage_to_a_trial_is_named_or_harmless(tmp_path, small_data):
    store, trial = RunStore(tmp_path), a_trial(epochs=1)
    train_into_store([trial], lambda _: small_data, store, Cpu())
    path, scores = store.trial_file(trial.id), scores_of(store, trial.id)
    whole, messages = path.read_bytes(), set()
    # Above all the archive's own headers, at both ends.
    for place in (*range(60), *range(60, len(whole), 97), *range(len(whole) - 260, len(whole))):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            store.verify(trial.id)
        except InputError as error:
            messages.add(str(error))
        else:
            assert scores_of(store, trial.id) == scores
    assert messages == {
        f"{path} is damaged. Delete it and run the study again, which retrains just this run."
    }


def test_an_interrupted_trial_goes_on_from_its_checkpoint(
    tmp_path, small_data, monkeypatch, capsys
):
    store, whole, trial = RunStore(tmp_path / "a"), RunStore(tmp_path / "b"), a_trial(epochs=4)
    after_epoch = saving.Recorder.after_epoch

    def interrupting(recorder, members):
        after_epoch(recorder, members)
        if len(members[0].history) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(saving.Recorder, "after_epoch", interrupting)
        with pytest.raises(KeyboardInterrupt):
            train_into_store([trial], lambda _: small_data, store, Cpu())
    assert (store.folder(trial.id) / CHECKPOINT).exists()
    for into in (store, whole):
        train_into_store([trial], lambda _: small_data, into, Cpu())
    assert capsys.readouterr().out.count("going on after epoch 2") == 1
    assert scores_of(store, trial.id) == scores_of(whole, trial.id)
    assert list(Path(store.root).iterdir()) == [store.trial_file(trial.id)]
