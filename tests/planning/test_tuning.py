import json
import math

import pytest

from parambudget.planning.backlog import find_backlog
from parambudget.planning.packs import cluster_packs, local_packs
from parambudget.planning.tuning import best_of, with_choices
from parambudget.records.specs import Combination, Sweep
from parambudget.store.runs import RunStore
from parambudget.system.files import write_json
from tests.samples import made_up_record, made_up_run, make_spec, mnist_plan, scored

STUDY = {
    "architectures": {"a": [4], "b": [5]},
    "seeds": 3,
    "training": {"epochs": 1},
    "tuning": {"learning_rate": [0.1, 0.01, 0.001], "seeds": 2},
}


def trial(spec, accuracy):
    return made_up_record(spec, accuracy, [] if math.isnan(accuracy) else [0.5])


@pytest.mark.parametrize(
    ("accuracies", "best"),
    [
        ({1: [0.9, 0.9], 2: [0.99, 0.8], 3: [0.8, 0.8]}, 1),
        ({1: [0.8, 0.8], 2: [0.99, math.nan], 3: [0.9, 0.9]}, 3),
        ({1: [math.nan, 0.5], 2: [0.99, math.nan]}, 1),
    ],
)
def test_the_best_mean_wins_unless_a_seed_diverged(accuracies, best):
    sweep = Sweep(
        tuple(Combination(r, {}, make_spec(learning_rate=r), ()) for r in accuracies), "accuracy"
    )
    scores = [
        [scored(trial(make_spec(epochs=1), a)).scores for a in own] for own in accuracies.values()
    ]
    assert best_of(sweep, scores).number == best


def test_trials_have_their_own_seeds_and_data():
    plan = mnist_plan(**STUDY)
    trials = [run for run in plan.runs_by_id.values() if run.is_trial]
    assert len(trials) == 2 * 3 * 2
    assert {run.spec.seed for run in trials}.isdisjoint(plan.study.seeds)
    assert plan.datasets[0].data.identity not in {run.spec.data for run in trials}
    assert plan.data_of(trials[0]).examples == 60_000


def test_a_tuned_run_is_the_one_that_a_study_with_that_rate_trains(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plan, store, best = mnist_plan(**STUDY), RunStore(tmp_path / "runs"), {"a": 0.1, "b": 0.01}
    assert len(find_backlog(plan, store).missing) == 12 + 6
    for run in plan.runs_by_id.values():
        if run.is_trial:
            accuracy = 0.9 if run.spec.learning_rate == best[run.architecture] else 0.8
            store.finish([made_up_run(run, trial(run.spec, accuracy))])

    untuned = [
        run.id
        for name, rate in best.items()
        for run in mnist_plan(
            architectures={name: STUDY["architectures"][name]},
            training={"epochs": 1, "learning_rate": rate},
        ).runs
    ]
    assert [run.id for run in with_choices(plan.runs, store)] == untuned
    assert len(find_backlog(plan, store).missing) == 6
    assert len(find_backlog(mnist_plan(**STUDY | {"seeds": 4}), store).missing) == 8
    write_json(tmp_path / "plan.json", plan.document())
    assert set(untuned) <= set(json.loads((tmp_path / "plan.json").read_text())["runs"])


def test_no_job_holds_both_a_trial_and_a_run_that_waits_for_it():
    plan = mnist_plan(**STUDY)
    missing = list(plan.runs_by_id)
    for packs in (local_packs(plan, missing, ["cuda:0"], 1), cluster_packs(plan, missing, 100)):
        assert [(len(p.runs), p.waits_for_tuning) for p in packs] == [(12, False), (6, True)]
        assert [[d.examples for d in p.sources.values()] for p in packs] == [[60_000], [70_000]]
