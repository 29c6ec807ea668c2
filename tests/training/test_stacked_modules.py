"""Stacks of any torch module: which models get one, and that their runs stay what they are."""

import math
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from parambudget.inside.gradients import replay
from parambudget.learners.families import first_state
from parambudget.records.datasets import Dataset, Description, Grid, Scaling, Split
from parambudget.records.specs import NO_OBSTACLES, by_stack
from parambudget.store.runs import RunStore, run_id
from parambudget.store.tensors import read_weights
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store
from parambudget.training.stacked.capacity import obstacles_of
from parambudget.training.stacked.engine import StackedEngine
from tests.in_process import without_child_processes
from tests.learners.plans import IMAGES, plan_on, run_on
from tests.training.engines import STACKED, start, state_of
from tests.training.test_agreement import assert_close, assert_same_score, assert_same_updates

MODEL = """
import random
import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

class Net(nn.Module):
    def __init__(self, width, inputs, outputs):
        super().__init__()
        self.value, self.gate = nn.Linear(inputs, width), nn.Linear(inputs, width)
        self.last = nn.Linear(width, outputs)
        {built}

    def forward(self, x):
        x = x.flatten(1)
        h = self.value(x) * self.gate(x).sigmoid()
        {run}
        return self.last(h)
"""
DROPOUT = "self.drop = nn.Dropout(0.3)", "h = F.dropout(self.drop(h).tanh(), 0.1, self.training)"
STACKABLE = {
    "dropout": DROPOUT,
    "frozen": ("self.value.requires_grad_(False)", "pass"),
    "tied": ("self.gate.weight = self.value.weight; self.again = self.last", "pass"),
    "random buffer": ("self.register_buffer('shift', torch.randn(width))", "h = h + self.shift"),
    "fixed tensor": ("self.shift = torch.linspace(0, 1, width)", "h = h + self.shift"),
    "forward hook": ("self.gate.register_forward_hook(lambda m, i, o: 2 * o)", "pass"),
    "embedding": ("self.rows = nn.Embedding(2, 1)", "h = h + self.rows((x[:, 0] > 0).long())"),
    "layer scale": ("self.scale = nn.Parameter(torch.ones(()))", "h = h * self.scale"),
}
UNSTACKABLE = [
    ("self.norm = nn.BatchNorm1d(width)", "h = self.norm(h)", "changes its buffers"),
    ("pass", "h = h - 1e-6 * self.training * h.mean(0)", "mixes the examples"),
    ("pass", "h = h * len(h) / 32", "other results"),
    ("self.steps = 0", "self.steps += 1", "changes its attributes"),
    ("pass", "h = h + self.training * torch.rand_like(h)", "draws random numbers"),
    ("pass", "h = h * (np.random.rand() > 1e-9)", "draws random numbers"),
    ("pass", "h = h * (random.random() > 1e-9)", "draws random numbers"),
    ("pass", "h = F.dropout(h.T, 0.5, self.training).T", "first axis is not the batch"),
    ("self.idle = nn.Parameter(torch.ones(1))", "pass", "get no gradient"),
    ("self.z = nn.Parameter(torch.ones(1) * 1j)", "h = h * self.z.abs()", "not dense float32"),
    (
        "self.rows = nn.Embedding(2, width, sparse=True)",
        "h = h + self.rows((x[:, 0] > 0).long())",
        "sparse one",
    ),
    (  # No input of the trial reaches the padding.
        "self.rows = nn.Embedding(2, width, padding_idx=0)",
        "h = h + self.rows((x[:, 0] != 0.123).long())",
        "padding_idx",
    ),
    ("pass", "h = h + (x[:, :1] == 0) * len(h)", "other results"),
    ("self.last.weight.register_hook(lambda g: g.clamp(-99, 99))", "pass", "hooks"),
    ("self.last.register_full_backward_hook(lambda *_: None)", "pass", "hooks"),
    ("pass", "h.requires_grad and h.register_hook(lambda g: g.clamp(-99, 99))", "hooks"),
    ("pass", "with torch.no_grad(): self.last.weight.clamp_(-99, 99)", "changes its buffers or"),
    ("pass", "h = h / 2 if h.max() > 1e9 else h", "branches on the values"),
    ("self.order = torch.randperm(width)", "h = h[:, self.order]", "differs from seed to seed"),
    ("s = torch.randn(width); self.f = lambda h: h + s", "h = self.f(h)", "differs from seed to"),
]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    with without_child_processes():
        yield


def own_run(built="pass", run="pass", grid=None, **training):
    Path("stackee.py").write_text(MODEL.format(built=built, run=run))
    return run_on(grid, {"family": "stackee:Net", "budget": 498 if grid else 680}, **training)


def data_of(examples, inputs=5, is_regression=False):
    random = np.random.default_rng(examples)

    def part(count):
        values = random.normal(size=(count, inputs)).astype(np.float32)
        return Split(
            values, values[:, 0].copy() if is_regression else random.integers(3, size=count)
        )

    description = Description(examples, 4 * examples, inputs, (0, 1, 2), None)
    if is_regression:
        description = replace(description, classes=(), target=Scaling(0, 1))
    return Dataset(description, part(examples), part(4 * examples), part(examples // 3))


def assert_like_the_reference(kind, spec, data):
    specs = [replace(spec, seed=seed) for seed in range(3)]
    firsts = [first_state(own, data.description) for own in specs]
    alone = [start("reference", [own], data, [s]) for own, s in zip(specs, firsts, strict=True)]
    for reference in alone:
        reference.train_epoch(1)
    engine = start(kind, specs, data, list(map(state_of, alone)))
    results = zip(alone, engine.train_epoch(2), engine.score_test(), strict=True)
    for member, (reference, updates, score) in enumerate(results):
        assert_same_updates(updates, *reference.train_epoch(2))
        assert_same_score(score, *reference.score_test())
        assert_close(engine.weights(member), reference.weights(0), 1e-3, floor=1e-5)
        assert_close(engine.optimizer_state(member), reference.optimizer_state(0), 1e-3, 1e-6)


@pytest.mark.parametrize("kind", STACKED, indirect=True)
@pytest.mark.parametrize("name", STACKABLE)
def test_a_stack_goes_on_as_the_reference_engine_would(kind, name):
    if (kind, name) == ("cuda", "dropout"):
        pytest.skip("a GPU's generator draws other masks")
    spec = own_run(*STACKABLE[name], optimizer="adamw", weight_decay=0.1).spec
    assert spec.obstacles == NO_OBSTACLES
    assert_like_the_reference(kind, spec, data_of(49))


@pytest.mark.parametrize("kind", STACKED, indirect=True)
@pytest.mark.parametrize("family", ["cnn", "transformer"])
def test_so_does_a_stack_of_a_built_in_family(kind, family):
    shape = {"family": family, "depth": 2, "budget": 2000}
    settings = {"activation": "tanh", "optimizer": "sgd", "momentum": 0.9, "layer_norm": True}
    spec = run_on(IMAGES, shape, dropout=0 if kind == "cuda" else 0.2, **settings).spec
    assert spec.is_stacked(on_gpu=True)
    assert_like_the_reference(kind, spec, data_of(40, math.prod(IMAGES.shape)))


@pytest.mark.parametrize(("built", "run", "reason"), UNSTACKABLE)
def test_a_model_that_a_stack_would_change_is_kept_out_with_the_reason(built, run, reason):
    spec = own_run(built, run).spec
    assert reason in spec.obstacles.on_cpu
    assert (spec.is_stacked(on_gpu=False), spec.is_stacked(on_gpu=True)) == (False, False)


@pytest.mark.parametrize(
    ("built", "run"),
    [
        ("self.heat = nn.Parameter(torch.ones(()))", "h = h * self.heat.sigmoid()"),
        ("self.mix = nn.Conv1d(1, 1, 3, padding=1)", "h = self.mix(h[:, None])[:, 0]"),
    ],
)
def test_a_model_whose_rounding_would_depend_on_its_stack_gets_one_on_a_gpu_alone(built, run):
    spec = own_run(built, run).spec
    assert "would depend on the other runs" in spec.obstacles.on_cpu
    assert (spec.is_stacked(on_gpu=False), spec.is_stacked(on_gpu=True)) == (False, True)


def test_large_steps_and_long_epochs_stay_with_the_reference_engine_on_the_cpu():
    own_run()
    (arm,) = plan_on(None, {"net": {"family": "stackee:Net", "budget": 680}}).arms
    assert obstacles_of(arm.network, 64, 6000) == NO_OBSTACLES
    assert "too large" in obstacles_of(arm.network, 4096, 6000).on_cpu
    assert "over 100 batches" in obstacles_of(arm.network, 64, 80_000).on_cpu
    assert not obstacles_of(arm.network, 4096, 10**7).on_gpu


def variant(run, **changes):
    spec = replace(run.spec, **changes)
    return replace(run, id=run_id(spec), spec=spec)


def stored(runs, folder, device="cpu", is_regression=False, inputs=5):
    """The data of a run has as many examples as its split's number says."""
    store = RunStore(Path(folder))

    def data(spec):
        return data_of(int(spec.data) if spec.split else 70, inputs, is_regression)

    train_into_store(runs, data, store, open_device(device))
    return store


def bits(store, run):
    history = [replace(epoch, seconds=0) for epoch in store.record(run.id).history]
    return history, {name: a.tobytes() for name, a in read_weights(store, run.id).items()}


def engines(store, run):
    return [environment.engine.split()[0] for environment in store.record(run.id).environments]


@pytest.mark.parametrize(
    ("family", "optimizer"), [("own", "adam"), ("own", "sgd"), ("transformer", "adamw")]
)
def test_on_the_cpu_a_runs_bits_depend_on_no_other_run_and_no_interruption(family, optimizer):
    settings = {"optimizer": optimizer, "batch_size": 20, "epochs": 6, "learning_rate": 0.02}
    # Products of 3 inputs and 45 units are among those that MKL may round by their address.
    first, inputs = own_run(*DROPOUT, Grid(1, (3,)), **settings), 3
    if family == "transformer":
        shape = {"family": family, "depth": 1, "budget": 1500, "patch": 7}
        first, inputs = run_on(IMAGES, shape, dropout=0.2, **settings), math.prod(IMAGES.shape)
    first = variant(first, patience=2)
    neighbours = [
        {"data": "131", "split": 1, "weight_decay": 0.1, "momentum": 0.9 * (optimizer == "sgd")},
        {"learning_rate": 1e30},
        {"data": "21", "split": 2, "class_weights": "balanced", "schedule": "cosine"},
        *({"seed": seed, "epochs": 1 + seed % 6} for seed in range(1, 33)),
    ]
    runs = [*(variant(first, **changes) for changes in neighbours), first]
    assert len(by_stack(runs)) == 1
    together = stored(runs, "together", inputs=inputs)
    assert together.record(runs[1].id).status == "diverged"
    assert engines(together, first) == ["stacked"]
    stored([variant(first, epochs=1)], "apart", inputs=inputs)
    for some in ([first], runs[:1], runs[2:5], runs[-2:-1]):
        apart = stored(some, "apart", inputs=inputs)
        assert [bits(apart, run) for run in some] == [bits(together, run) for run in some]


def test_a_single_output_keeps_its_bits_too():
    Path("stackee.py").write_text(MODEL.format(built="pass", run="pass"))
    first = plan_on(None, {"net": {"family": "stackee:Net", "budget": 680}}, classes=1).runs[0]
    runs = [variant(first, seed=seed, epochs=2) for seed in range(5)]
    together = stored(runs, "together", is_regression=True)
    for run in runs:
        assert bits(stored([run], "apart", is_regression=True), run) == bits(together, run)


@pytest.mark.parametrize("kind", STACKED[1:], indirect=True)
def test_a_gpu_stacks_a_users_runs_and_the_cpu_goes_on_from_them(kind, capsys):
    runs = [variant(own_run(), seed=seed) for seed in range(3)]
    stored(runs, "runs", "cuda:0")
    assert "net, 3 seeds: epoch 2/2" in capsys.readouterr().out
    longer = variant(runs[2], epochs=3)
    store = stored([longer], "runs")
    assert engines(store, longer) == ["stacked", "stacked"]
    expected = read_weights(stored([longer], "whole"), longer.id)
    assert_close(read_weights(store, longer.id), expected, 1e-3)


def test_if_a_stack_fails_the_run_that_causes_it_goes_on_with_the_reference_engine(monkeypatch):
    first, train_epoch = own_run(*DROPOUT), StackedEngine.train_epoch
    runs = [variant(first, seed=seed) for seed in range(4)]
    expected = stored(runs, "sound")

    def failing(engine, number):
        if number == 2 and runs[1].spec in engine._specs:
            raise RuntimeError("a surprise")
        return train_epoch(engine, number)

    monkeypatch.setattr(StackedEngine, "train_epoch", failing)
    store, culprit = stored(runs, "runs"), runs.pop(1)
    assert engines(store, culprit) == ["stacked", "reference"]
    assert_close(read_weights(store, culprit.id), read_weights(expected, culprit.id), 1e-3)
    assert [bits(store, run) for run in runs] == [bits(expected, run) for run in runs]


def test_a_replay_of_one_run_ends_at_the_weights_that_its_stack_stored(capsys):
    first = own_run(*DROPOUT)
    store = stored([variant(first, seed=1), first, variant(first, seed=2)], "runs")
    replay([first], lambda _: data_of(70), store, open_device("cpu"))
    assert "replayed, to the stored weights" in capsys.readouterr().out


def test_a_stack_leaves_torchs_own_generator_alone():
    spec, data = own_run(*DROPOUT).spec, data_of(40)
    engine = start("stacked", [spec], data, [first_state(spec, data.description)])
    before = torch.get_rng_state()
    engine.train_epoch(1)
    assert torch.get_rng_state().equal(before)
