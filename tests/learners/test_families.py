"""The checks that every family passes. A new entry in the table of families gets them all."""

import math
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import cross_entropy
from torch.utils.flop_counter import FlopCounterMode

from parambudget.learners.builders.generic import on_the_host
from parambudget.learners.builders.measuring import measured_size
from parambudget.learners.families import FAMILIES, family_named, family_of, network_with, size_of
from parambudget.records.streams import batch_order
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store
from tests.in_process import without_child_processes
from tests.learners.plans import IMAGES, plan_on, random_data, run_on
from tests.stand_in_gpu import stand_in_gpu
from tests.training.engines import ON_A_GPU

DATA = random_data(IMAGES)
MODEL = """
from torch import nn

def build(width, depth, outputs):
    layers = nn.Conv2d(2, width, 1), nn.Tanh(), nn.AdaptiveAvgPool2d(1), nn.Flatten()
    return nn.Sequential(*layers, nn.Linear(width, width), nn.Linear(width, outputs))
"""
# Those of a text are in tests/learners/test_language_models.py.
NAMES = [name for name in FAMILIES if name not in ("decoder", "window_mlp")]
CHANGES = {
    "init": "he_uniform",
    "activation": "tanh",
    "dropout": 0.3,
    "residual": True,
    "layer_norm": True,
}


def shape_of(name):
    return {"family": "tiny_model:build" if name == "own" else name, "depth": 2, "budget": 4000}


@pytest.fixture(params=NAMES)
def shape(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("tiny_model.py").write_text(MODEL)
    with without_child_processes():
        yield shape_of(request.param)


def trained(run, folder="runs", device="cpu"):
    store = RunStore(Path(folder))
    with stand_in_gpu() if device == "stand-in" else nullcontext():
        train_into_store(
            [run], lambda _: DATA, store, open_device("cpu" if device == "cpu" else "cuda:0")
        )
    assert store.record(run.id).spec == run.spec
    return read_weights(store, run.id)


def started(spec):
    return family_of(spec).initial_network(spec, DATA.description)


def test_it_meets_its_budget_with_the_count_and_the_flops_that_torch_finds(shape):
    spec = run_on(IMAGES, shape).spec
    network, inputs = started(spec), torch.from_numpy(DATA.test.inputs[:2])
    assert sum(t.numel() for t in network.parameters()) == spec.size.parameters
    assert spec.size.parameters == pytest.approx(shape["budget"], rel=0.01)
    assert replace(measured_size(network, inputs), activations=spec.size.activations) == spec.size


def test_under_a_budget_of_flops_it_meets_that_by_torchs_own_counter(shape):
    wanted = shape | {"budget": 100_000}
    plan = plan_on(IMAGES, {"net": wanted}, count="flops", seeds=1)
    network = started(plan.runs[0].spec).train()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        network(torch.from_numpy(DATA.test.inputs[:1]))
    assert counter.get_total_flops() == plan.arms[0].counted == pytest.approx(100_000, rel=0.01)


def test_a_budget_that_is_too_small_is_refused_with_the_smallest_that_works(shape):
    with pytest.raises(InputError, match=r"architectures\.net .*too small") as refusal:
        run_on(IMAGES, shape | {"budget": 2})
    smallest = int(str(refusal.value).split()[-1].strip(".").replace(",", ""))
    assert run_on(IMAGES, shape | {"budget": smallest}).spec.size.parameters == smallest


def test_the_seed_alone_fixes_the_start_and_the_callers_generator_is_left_alone(shape):
    spec, starts = run_on(IMAGES, shape).spec, []
    for seed in (0, 0, 1):
        before = torch.manual_seed(len(starts)).get_state()
        starts.append(on_the_host(started(replace(spec, seed=seed)).state_dict()))
        assert torch.equal(torch.get_rng_state(), before)
    np.testing.assert_equal(starts[0], starts[1])
    np.testing.assert_equal(starts[0], family_of(spec).initial_weights(spec, DATA.description))
    assert not all(map(np.array_equal, starts[0].values(), starts[2].values()))


@pytest.mark.parametrize("device", ["cpu", "stand-in", pytest.param("cuda", marks=ON_A_GPU)])
def test_a_stored_run_is_what_a_textbook_loop_gives(shape, device):
    run = run_on(IMAGES, shape, optimizer="sgd", momentum=0.9, learning_rate=0.05)
    network = started(run.spec)
    optimizer = torch.optim.SGD(network.parameters(), 0.05, momentum=0.9)
    inputs, labels = torch.from_numpy(DATA.train.inputs), torch.from_numpy(DATA.train.labels)
    for epoch in (1, 2):
        for batch in torch.from_numpy(batch_order(run.spec, epoch, 50)).split(16):
            optimizer.zero_grad()
            cross_entropy(network(inputs[batch]), labels[batch]).backward()
            optimizer.step()
    weights = {k: torch.from_numpy(v) for k, v in trained(run, device=device).items()}
    torch.testing.assert_close(weights, dict(network.state_dict()), atol=1e-5, rtol=1e-4)


def test_the_stored_record_alone_rebuilds_the_network_with_its_size_and_loss(shape):
    run = run_on(IMAGES, shape, layer_norm=True, dropout=0.3)
    weights, record = trained(run), RunStore(Path("runs")).record(run.id)
    network = network_with(weights, record.spec, record.data).eval()
    logits, labels = network(torch.from_numpy(DATA.test.inputs)), torch.from_numpy(DATA.test.labels)
    assert cross_entropy(logits, labels).item() == pytest.approx(record.history[-1].test.loss)
    assert size_of(record.spec, math.prod(IMAGES.shape), 3) == run.spec.size


def test_with_dropout_more_epochs_give_what_training_straight_through_does(shape, capsys):
    short, long = (run_on(IMAGES, shape, dropout=0.3, epochs=epochs) for epochs in (1, 3))
    trained(short, "resumed")
    np.testing.assert_equal(trained(long, "resumed"), trained(long, "whole"))
    assert "going on after epoch 1" in capsys.readouterr().out


@pytest.mark.parametrize("setting", CHANGES)
def test_a_setting_changes_the_result_or_else_repeats_no_run(shape, setting):
    plain, changed = run_on(IMAGES, shape), run_on(IMAGES, shape, **{setting: CHANGES[setting]})
    if setting in family_of(plain.spec).unused_settings:
        assert changed.id == plain.id
    else:
        assert not all(map(np.array_equal, trained(plain).values(), trained(changed).values()))


def test_other_families_in_the_study_leave_its_runs_alone(shape):
    together = plan_on(IMAGES, {"net": shape} | {n: shape_of(n) for n in NAMES}, seeds=1)
    assert together.runs[0] == plan_on(IMAGES, {"net": shape}, seeds=1).runs[0]


def test_the_report_can_name_it_and_its_widths(shape):
    spec = run_on(IMAGES, shape).spec
    family = family_named(spec.model.family)
    assert family is family_of(spec)
    assert [FAMILIES[name].title for name in NAMES].count(family.title) == 1
    words = family.widths_in_words([str(width) for width in spec.widths])
    assert all(str(width) in words for width in spec.widths)
