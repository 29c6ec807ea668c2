"""What an upgrade trains of the stores that earlier releases wrote."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from sklearn.metrics import r2_score, roc_auc_score

import parambudget
from parambudget.data import scaling
from parambudget.inside.traces import read_trace
from parambudget.planning import arms, backlog, code_ids, dataset_plan, earlier_runs, plan
from parambudget.planning.backlog import find_backlog
from parambudget.planning.code_ids import Correction, current_lock
from parambudget.planning.planner import make_plan
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.study.own_data import OwnData
from parambudget.study.reading import read_study
from parambudget.system.errors import InputError
from parambudget.system.layout import CACHE, STORE
from tests.in_process import do_jobs, without_child_processes

RELEASE = "format_3_eae6d26"
RUNS = RunStore(STORE)


@pytest.fixture
def enter(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with without_child_processes():
        yield lambda sample: shutil.copytree(
            Path(__file__).with_name(sample), tmp_path, dirs_exist_ok=True
        )


def plan_of(name, **overrides):
    path = Path("results", name, "config.yaml")
    if "target:" in (text := path.read_text()) and "scaling:" not in text:  # as the changelog says
        overrides["dataset"] = {"scaling": "standard"}
    # The changelog also says to move this key.
    study = yaml.safe_load(text)
    if share := (study.get("tuning") or {}).pop("validation_share", None):
        study["training"]["validation_share"] = share
    # And it names the keys that keep the earlier defaults, for files from before those keys.
    earlier = {"splits": 1, "tuning": None, "analysis": {"primary": ["test_accuracy", "test_rmse"]}}
    path.write_text(yaml.safe_dump(earlier | study, sort_keys=False))
    return make_plan(read_study([path], overrides))


def use_lock(monkeypatch, **changes):
    lock = replace(current_lock(), **changes)
    for module in (arms, backlog, code_ids, dataset_plan, plan):
        monkeypatch.setattr(module, "current_lock", lambda: lock)


@pytest.mark.parametrize(
    ("sample", "name"),
    [
        *((RELEASE, name) for name in ("sequences", "tent", "groups")),
        ("format_4", "stopped"),
        ("format_4_5cfc332", "both"),
        ("format_5", "both"),
        ("format_3", "families"),
        *(("format_2", name) for name in ("prices", "sites")),
    ],
)
def test_nothing_is_trained_or_replayed_and_one_more_seed_trains_only_that(
    enter, monkeypatch, capsys, sample, name
):
    use_lock(monkeypatch, corrections=[])  # those retrain on purpose, and have a test of their own
    enter(sample)
    before, same = parambudget.load(f"results/{name}").tables, plan_of(name)
    work = do_jobs(same.study)
    assert (work.trained, work.replayed) == ([], [])
    after = parambudget.load(f"results/{name}").tables
    for table, old in before.items():
        new = after[table][old.columns]  # a release may add columns, and metrics
        new = new[new["metric"].isin(old["metric"])] if "metric" in old else new
        if table == "baselines":  # the trees for two classes have gained their penalty
            new, old = (each[each["baseline"] != "boosted_trees"] for each in (new, old))
        if table == "cautions":  # whose remedies may name newer keys
            new, old = (each.drop(columns="text") for each in (new, old))
        if table in ("comparisons", "interactions"):
            # The joint interval has changed, and for own data the verdicts now go by it.
            kept = old.columns.drop(["joint_low", "joint_high"], errors="ignore")
            if isinstance(next(iter(same.datasets)).study.dataset, OwnData):
                kept = kept.intersection(["metric", "a", "b", "difference", "change", "margin"])
            new, old = new[kept], old[kept]
        pd.testing.assert_frame_equal(new.reset_index(drop=True), old.reset_index(drop=True))

    more = plan_of(name, seeds=[*same.study.seeds, 77])
    added = [run for run in more.runs_by_id.values() if run.spec.seed == 77]
    work = do_jobs(more.study)
    assert (work.trained, work.replayed) == (added, added if more.study.inside else [])
    assert len(added) == len({run.id for run in same.runs})
    assert capsys.readouterr().err == ""


def test_the_data_of_a_stored_study_opens_although_it_would_now_be_read_otherwise(
    enter, monkeypatch
):
    enter("format_4")
    for target in ("plan", "prepare_data"):
        do_jobs(plan_of("stopped").study, target)
    before = parambudget.load("results/stopped").data()
    shutil.rmtree(CACHE, ignore_errors=True)
    monkeypatch.setattr(scaling, "_MOST_QUANTILES", 4)
    assert parambudget.load("results/stopped").data().x_test.tolist() == before.x_test.tolist()


def test_more_epochs_go_on_from_a_released_checkpoint(enter, capsys):
    enter(RELEASE)
    do_jobs(plan_of("sequences", training={"epochs": 4}, inside=[]).study)
    assert capsys.readouterr().out.count("going on after epoch 3") == 5


def test_the_traces_that_are_kept_from_format_3_are_what_a_replay_gives(enter):
    enter("format_3")
    families = plan_of("families")
    kept = [read_trace(RUNS, run.id) for run in families.runs]
    for trace in STORE.glob("*/gradients.json"):
        trace.unlink()
    do_jobs(families.study)
    for run, old in zip(families.runs, kept, strict=True):
        before, now = (pd.DataFrame(trace.probes) for trace in (old, read_trace(RUNS, run.id)))
        # Not the updates: Adam turns the rounding of a bias without a true gradient into steps.
        pd.testing.assert_frame_equal(now.iloc[:, :-1], before.iloc[:, :-1], rtol=1e-2)


def test_a_correction_retrains_only_its_runs_says_why_and_leaves_the_old_ones_to_report(
    enter, monkeypatch, capsys
):
    enter(RELEASE)
    before = plan_of("sequences")
    fix = Correction("fix9-1", "a CNN dropped too many units", [["cnn", "dropout"]])
    use_lock(monkeypatch, corrections=[*current_lock().corrections, fix])
    trained = do_jobs(plan_of("sequences").study).trained
    assert [run.label for run in trained] == ["cnn (dropout=0.2), seed 0"]
    said = capsys.readouterr().err
    assert "Results were corrected: a CNN dropped too many units." in said
    assert f"add `training_code: {before.training_code}`" in said

    assert plan_of("sequences", training_code=before.training_code).runs == before.runs
    with pytest.raises(InputError, match=r"can train no more\. Results were corrected: a CNN"):
        find_backlog(plan_of("sequences", training_code=before.training_code, seeds=2), RUNS)
    assert find_backlog(plan_of("tent"), RUNS).missing == []


def test_new_runs_that_a_correction_applies_to_are_no_news_of_changed_code(
    enter, monkeypatch, capsys
):
    enter(RELEASE)
    use_lock(monkeypatch, corrections=[Correction("fix9-1", "why", [["optimizer=sgd"]])])
    assert (
        len(find_backlog(plan_of("tent", vary={"optimizer": ["adam", "sgd"]}), RUNS).missing) == 3
    )
    assert capsys.readouterr().err == ""


def test_an_edited_checkout_is_told_how_to_keep_its_runs(enter, monkeypatch, capsys):
    enter(RELEASE)
    use_lock(monkeypatch, hashes=current_lock().hashes | {"construction": "before the edit"})
    edited = plan_of("tent")
    missing = find_backlog(edited, RUNS).missing
    assert [edited.runs_by_id[run].architecture for run in missing] == ["constructed"]
    assert "If that changes no result, `make lock` keeps its id" in capsys.readouterr().err


def test_a_store_of_format_1_says_why_it_cannot_be_extended_and_what_to_do(enter, capsys):
    enter("format_1")
    code = json.loads(Path("results/sample/provenance.json").read_text())["training_code"]
    why = "is not known to give the same results, so its runs cannot be mixed with new ones"
    assert len(find_backlog(plan_of("sample", seeds=2), RUNS).missing) == 2
    said = capsys.readouterr().err
    assert why in said
    assert f"add `training_code: {code}`" in said
    with pytest.raises(InputError, match=f"{why}. Remove `training_code` to train"):
        find_backlog(plan_of("sample", seeds=2, training_code=code), RUNS)


@pytest.mark.parametrize(("sample", "name"), [(RELEASE, "sequences"), ("format_2", "prices")])
def test_earlier_runs_get_the_new_metrics_from_their_weights_just_once(enter, capsys, sample, name):
    enter(sample)
    records = {path: path.read_bytes() for path in STORE.glob("*/run.json")}
    do_jobs(plan_of(name).study)
    assert "of an earlier release from their weights" in capsys.readouterr().out
    do_jobs(plan_of(name).study, "aggregate")
    assert "of an earlier release" not in capsys.readouterr().out
    assert {path: path.read_bytes() for path in records} == records

    results = parambudget.load(f"results/{name}")
    data = results.data()
    for row in results.tables["runs"].itertuples():
        outputs = results.model(row.run)(torch.from_numpy(data.x_test)).detach().double()
        if data.target:
            assert row.test_r2 == pytest.approx(r2_score(data.y_test, outputs[:, 0]), rel=1e-4)
        else:
            expected = roc_auc_score(data.y_test, outputs.softmax(1), multi_class="ovr")
            assert row.test_auroc == pytest.approx(expected)


def test_runs_of_format_4_get_their_outputs_and_keep_their_numbers(enter, capsys):
    enter("format_4")
    before = parambudget.load("results/stopped")
    do_jobs(plan_of("stopped").study)
    for row in before.tables["runs"].itertuples():
        held = read_outputs(RUNS, row.run, RUNS.record(row.run))
        assert roc_auc_score(held.labels, np.diff(held.outputs)) == pytest.approx(row.test_auroc)
    # Trials have all their metrics, and so need nothing.
    added = list(STORE.glob("*/outputs.npz"))
    assert {path.parent.name for path in added} == set(before.tables["runs"]["run"])
    whole = added[0].read_bytes()
    added[0].write_bytes(whole[:100])
    do_jobs(plan_of("stopped").study, "aggregate")
    assert added[0].read_bytes() == whole


def test_earlier_trials_choose_by_a_new_metric_without_being_trained_again(enter):
    enter(RELEASE)
    by_auroc = plan_of("groups", analysis={"primary": "test_auroc"})
    trained = do_jobs(by_auroc.study).trained
    assert [run.is_trial for run in trained] == [False]
    trials = parambudget.load("results/groups").tables["tuning"]
    assert trials["chosen"][trials["validation_auroc"].idxmax()]
    assert find_backlog(by_auroc, RUNS).missing == []


def test_a_study_under_earlier_code_takes_a_new_metric_if_its_choice_stays(enter, monkeypatch):
    enter("format_2")
    before, code = parambudget.load("results/prices"), plan_of("prices").training_code
    use_lock(monkeypatch, corrections=[Correction("fix9-1", "why", [["mlp"]])])
    do_jobs(plan_of("prices", training_code=code, analysis={"primary": "test_r2"}).study)
    assert (
        parambudget.load("results/prices")
        .tables["runs"]["run"]
        .equals(before.tables["runs"]["run"])
    )


def test_runs_that_cannot_be_written_to_still_give_their_tables(enter, monkeypatch):
    def refuse(*_):
        raise PermissionError

    enter("format_4")
    before = parambudget.load("results/stopped").tables["runs"]
    monkeypatch.setattr(earlier_runs, "add_outputs", refuse)
    do_jobs(plan_of("stopped").study, "aggregate")
    after = parambudget.load("results/stopped").tables["runs"]
    pd.testing.assert_frame_equal(after[before.columns], before)
