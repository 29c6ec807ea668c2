from contextlib import nullcontext
from dataclasses import astuple
from unittest.mock import patch

import numpy as np
import pytest
import torch

from parambudget.inside.gradients import replay
from parambudget.inside.planning import runs_to_replay
from parambudget.inside.traces import Trace, read_trace, write_trace
from parambudget.learners.families import first_state, network_with
from parambudget.planning.backlog import find_backlog
from parambudget.planning.code_ids import probing_code
from parambudget.planning.plan import StudyPlan
from parambudget.records.streams import batch_order
from parambudget.store.runs import RunStore
from parambudget.system.errors import InputError
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store
from tests.in_process import trained_study
from tests.learners.plans import IMAGES, plan_on, random_data, run_on
from tests.stand_in_gpu import stand_in_gpu
from tests.training.engines import ON_A_GPU

DATA = random_data(IMAGES)


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return RunStore(tmp_path / "runs")


def on(device, work, runs, store):
    with stand_in_gpu() if device == "stand-in" else nullcontext():
        work(runs, lambda _: DATA, store, open_device("cpu" if device == "cpu" else "cuda:0"))


def untraced(plan, store):
    return runs_to_replay(plan, find_backlog(plan, store), store)


def by_hand(spec):
    """A textbook loop that measures every step. Epochs × steps × layers × measures."""
    network = network_with(first_state(spec, DATA.description).weights, spec, DATA.description)
    optimizer = torch.optim.Adam(network.parameters(), spec.learning_rate)
    inputs, labels = torch.from_numpy(DATA.train.inputs), torch.from_numpy(DATA.train.labels)
    flat, rows = torch.nn.utils.parameters_to_vector, []
    for epoch in range(1, spec.epochs + 2):
        for batch in torch.from_numpy(batch_order(spec, epoch, 50)).split(spec.batch_size):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs[batch]), labels[batch]).backward()
            old = [flat(layer.parameters()).detach() for layer in network[::2]]
            optimizer.step()
            for layer, before in zip(network[::2], old, strict=True):
                gradient = flat([p.grad for p in layer.parameters()])
                update = flat(layer.parameters()).detach() - before
                rows.append([gradient.norm(), before.norm(), update.norm() / before.norm()])
    return np.array(rows).reshape(spec.epochs + 1, -1, 3, 3)


@pytest.mark.parametrize("device", ["cpu", "stand-in", pytest.param("cuda", marks=ON_A_GPU)])
def test_the_measures_are_those_of_a_textbook_loop_and_the_run_is_untouched(store, device):
    runs = plan_on(IMAGES, {"a": [7, 5]}, seeds=2, training={"epochs": 2, "batch_size": 4}).runs
    on(device, train_into_store, runs, store)
    before = {path: path.read_bytes() for path in store.root.glob("*/*")}
    on(device, replay, runs, store)
    assert all(path.read_bytes() == content for path, content in before.items())
    for run in runs:
        trace = read_trace(store, run.id)
        assert trace.exact or device == "cuda"
        assert [astuple(p)[:3] for p in trace.probes[2:4]] == [(0, 3, "4"), (1, 1, "0")]
        expected = by_hand(run.spec)[:, :10].mean(axis=1).reshape(-1, 3)
        np.testing.assert_allclose([astuple(p)[3:] for p in trace.probes], expected, rtol=2e-3)


def test_watching_does_not_disturb_dropout_and_a_step_of_sgd_is_rate_times_gradient(store):
    shape = {"family": "transformer", "depth": 1, "budget": 2000}
    run = run_on(IMAGES, shape, dropout=0.2, optimizer="sgd", learning_rate=0.1, batch_size=50)
    for work in (train_into_store, replay):
        on("cpu", work, [run], store)
    trace = read_trace(store, run.id)
    assert (trace.exact, len(trace.probes)) == (True, 3 * 3)
    for probe in trace.probes:
        assert probe.update_ratio == pytest.approx(
            0.1 * probe.gradient_norm / probe.weight_norm, rel=1e-4
        )


def test_a_replay_that_rounds_differently_says_so(store):
    run = run_on(IMAGES, [7, 5])
    on("stand-in", train_into_store, [run], store)
    on("cpu", replay, [run], store)
    assert not read_trace(store, run.id).exact


def test_a_diverged_run_is_watched_as_far_as_it_got_and_a_long_one_at_fewer_epochs(store):
    runs = [run_on(IMAGES, [7], learning_rate=1e30), run_on(IMAGES, [7], epochs=101, batch_size=50)]
    for work in (train_into_store, replay):
        on("cpu", work, runs, store)
    epochs = [sorted({probe.epoch for probe in read_trace(store, run.id).probes}) for run in runs]
    assert epochs == [[0], [*range(0, 101, 3), 101]]


def test_a_trace_of_an_earlier_release_is_kept_while_the_probes_are_the_same(store):
    plan = plan_on(IMAGES, {"a": [4]}, inside="gradients", training={"epochs": 1})
    on("cpu", train_into_store, plan.runs, store)
    for run, code in zip(plan.runs, ["af7c1d35389e", "other", probing_code()], strict=True):
        write_trace(store, run.id, Trace(code, True, ()))
    assert untraced(plan, store) == [plan.runs[1].id]


def test_only_a_missing_or_damaged_trace_is_replayed_and_only_by_the_current_code(store):
    plan = plan_on(IMAGES, {"a": [4]}, inside="gradients", training={"epochs": 1})
    assert untraced(plan, store) == [run.id for run in plan.runs]
    for work in (train_into_store, replay):
        on("cpu", work, plan.runs, store)
    assert untraced(plan, store) == []
    trace = store.folder(plan.runs[1].id) / "gradients.json"
    trace.write_text(trace.read_text().replace("true", "false"))
    assert untraced(plan, store) == [plan.runs[1].id]
    with (
        patch.object(StudyPlan, "has_current_code", False),
        pytest.raises(InputError, match="gradients need a replay"),
    ):
        untraced(plan, store)


def test_the_job_replays_no_run_of_a_later_split(store, tmp_path):
    plan = trained_study(
        dataset={"name": "tent", "train_examples": 40, "test_examples": 10},
        architectures={"a": [3], "b": [2, 2]},
        training={"epochs": 1, "patience": 1},
        seeds=1,
        splits=2,
        inside="gradients",
    )
    traced = {path.parent.name for path in tmp_path.glob("results/runs/*/gradients.json")}
    assert (len(plan.runs), len(traced)) == (4, 2)
    assert traced == {run.id for run in plan.runs if run.spec.split == 0}
