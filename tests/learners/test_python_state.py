"""Users' models that change as they run, outside their `state_dict`."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from parambudget.learners.families import first_state, network_with
from parambudget.records.specs import by_network
from parambudget.records.streams import batch_order
from parambudget.store.outputs import read_predictions
from parambudget.store.runs import RunStore, run_id
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError
from parambudget.training.devices import Cpu
from parambudget.training.job import train_into_store
from tests.in_process import without_child_processes
from tests.learners.plans import SEQUENCES, plan_on, random_data, run_on

DATA = random_data(SEQUENCES)
MODEL = """
import collections, dataclasses, itertools, random
import numpy as np
import torch
from torch import nn

CALLS = [0]

class Schedule:
    def __init__(self, owner):
        self.owner, self.itself, self.done = owner, self, 0

SHARED = Schedule(None)

@dataclasses.dataclass(slots=True)
class Slots:
    done: int = 0

def web(count):
    nodes = [Schedule(None) for _ in range(count)]
    for node in nodes:
        node.owner = nodes[:]
    return nodes

class Net(nn.Module):
    def __init__(self, width, inputs, outputs, option=None):
        super().__init__()
        self.first, self.last = nn.Linear(inputs, width), nn.Linear(width, outputs)
        {start}

    def forward(self, x):
        h = self.first(x.flatten(1)).tanh()
        {change}
        return self.last(h * ({factor}))
"""
COUNTER = "self.step = 0", "self.step += self.training", "min(1, self.step / 20)"
BUFFER = "self.register_buffer('n', torch.zeros(()))"
STATEFUL = {
    "a counter": COUNTER,
    "one that counts tests too": ("self.step = 0", "self.step += 1", "1 + self.step / 20"),
    "one that acts late": ("self.step = 0", "self.step += self.training", "1 + (self.step > 9)"),
    "NumPy's numbers": ("self.t = np.float32(1)", "self.t = np.exp(-self.t)", "float(self.t)"),
    "an array": ("self.a = np.ones(2)", "self.a *= 0.99", "self.a[1]"),
    "a tensor": ("self.m = torch.zeros(width)", "self.m = self.m + h.detach().mean()", "self.m"),
    "an unsaved buffer": (
        "self.register_buffer('n', torch.ones(()), persistent=False)",
        "self.n = self.n * 0.99",
        "self.n",
    ),
    "one that is set once": ("pass", "self.sd = getattr(self, 'sd', h.detach().std())", "self.sd"),
    "an object": ("self.s = Schedule(self)", "self.s.done += 1", "1 / self.s.done"),
    "a shared dictionary": ("self.d = self.last.d = {1: 1}", "self.d[1] += 1", "self.last.d[1]"),
    "a window": ("self.w = collections.deque(maxlen=6)", "self.w.append(0.2)", "sum(self.w)"),
    "generators": (
        "self.g = np.random.default_rng(1), random.Random(2), np.random.RandomState(3), "
        "torch.Generator()",
        "n = sum(g.random() for g in self.g[:3]) + torch.rand(1, generator=self.g[3])",
        "n",
    ),
    "one that only training sets": (
        "self.sd = 1.0",
        "if self.training: self.sd = h.std().item()",
        "1 / self.sd",
    ),
    "a rate that follows a buffer": (
        f"{BUFFER}; self.t = 1.0",
        "if self.training: self.n += 1; self.t = 1 + self.n.item() / 9",
        "self.t",
    ),
    "one that first changes late": (
        f"{BUFFER}; self.t = 1.0",
        "self.n += self.training; self.t *= 0.7 if self.training and self.n % 7 == 0 else 1",
        "self.t",
    ),
    "a tensor that first changes late": (
        f"{BUFFER}; self.t = torch.ones(())",
        "self.n += self.training; self.t = self.t * (0.7 if self.training and self.n == 7 else 1)",
        "self.t",
    ),
    "a shared tensor": (
        "self.step = self.last.step = torch.zeros(())",
        "self.step += 1",
        "1 + (self.last.step > 7)",
    ),
    "a layer that is frozen later": (
        "self.step = 0",
        "self.step += self.training; self.step == 7 and self.first.requires_grad_(False)",
        "1",
    ),
    "slots": ("self.s = Slots()", "self.s.done += self.training", "1 + (self.s.done > 9)"),
    "a buffer that starts as None": (
        "self.register_buffer('sd', None)",
        "if self.sd is None: self.sd = h.detach().std()",
        "self.sd",
    ),
    "a view of the weights beside a counter": (
        "self.step, self.view = 0, self.first.bias.data",
        "self.step += 1",
        "self.view.clone() + self.step / 20",
    ),
}


@pytest.fixture
def run_of(tmp_path, monkeypatch):
    def run_of(start, change, factor, **training):
        Path("mine.py").write_text(MODEL.format(start=start, change=change, factor=factor))
        return run_on(SEQUENCES, {"family": "mine:Net", "budget": 500}, **training)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    with without_child_processes():
        yield run_of


def trained(run, folder, data=DATA):
    train_into_store([run], lambda _: data, store := RunStore(Path(folder)), Cpu())
    return store


def loaded_loss(store, run):
    network = network_with(read_weights(store, run.id), run.spec, DATA.description).eval()
    logits, labels = network(torch.from_numpy(DATA.test.inputs)), torch.from_numpy(DATA.test.labels)
    assert np.array_equal(logits.argmax(1), read_predictions(store, run.id)[0])
    return torch.nn.functional.cross_entropy(logits, labels).item()


@pytest.mark.parametrize("parts", STATEFUL.values(), ids=STATEFUL)
def test_more_epochs_give_a_fresh_runs_scores_and_the_loaded_network_gives_them_too(
    run_of, parts, capsys
):
    run = run_of(*parts, epochs=4)
    shorter = replace(run.spec, epochs=2)
    trained(replace(run, id=run_id(shorter), spec=shorter), "resumed")
    resumed, fresh = trained(run, "resumed"), trained(run, "fresh")
    assert capsys.readouterr().out.count("going on after epoch 2") == 1
    ours, expected = ([e.test for e in s.record(run.id).history] for s in (resumed, fresh))
    assert ours == expected
    assert loaded_loss(resumed, run) == pytest.approx(expected[-1].loss, rel=1e-5)


def test_an_annealed_network_trains_as_in_a_plain_loop(run_of):
    run = run_of(*COUNTER, epochs=3)
    stored = read_weights(trained(run, "runs"), run.id)
    network = network_with(
        first_state(run.spec, DATA.description).weights, run.spec, DATA.description
    )
    optimizer = torch.optim.Adam(network.parameters())
    inputs, labels = torch.from_numpy(DATA.train.inputs), torch.from_numpy(DATA.train.labels)
    for epoch in (1, 2, 3):
        for rows in torch.from_numpy(batch_order(run.spec, epoch, 50)).split(16):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs[rows]), labels[rows]).backward()
            optimizer.step()
    assert np.allclose(stored["first.weight"], network.first.weight.detach(), atol=1e-6)
    assert network_with(stored, run.spec, DATA.description).step == network.step == 12


@pytest.mark.parametrize("parts", [COUNTER, STATEFUL["one that first changes late"]])
def test_early_stopping_keeps_the_state_of_the_best_epoch(run_of, parts):
    run = run_of(*parts, epochs=30, patience=2, learning_rate=0.05)
    store = trained(run, "runs", replace(DATA, validation=DATA.test))
    record = store.record(run.id)
    assert record.kept is not record.history[-1]
    assert loaded_loss(store, run) == pytest.approx(record.kept.test.loss, rel=1e-5)


@pytest.mark.parametrize(
    "parts",
    [
        ("self.scale = 2", "pass", "self.scale"),
        ("nn.utils.weight_norm(self.first); nn.utils.spectral_norm(self.last)", "pass", "1"),
        ("self.nodes = web(12)", "pass", "1"),
        ("pass", "self.latest = h", "1"),
        ("self.register_buffer('n', torch.ones(()))", "self.n = self.n * 0.99", "self.n"),
        ("self.drop = nn.Dropout()", "h = self.drop(h)", "random.random()"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*weight_norm")
def test_a_model_without_such_state_keeps_its_id_and_a_plain_state_dict(run_of, parts):
    spec = (run := run_of(*parts)).spec
    weights = read_weights(trained(run, "runs"), run.id)
    assert not spec.keeps_state
    assert weights.keys() == network_with(weights, spec, DATA.description).state_dict().keys()


@pytest.mark.parametrize(
    "parts",
    [
        ("pass", "CALLS[0] += 1", "1 + CALLS[0] / 1000"),
        ("pass", "Net.step = getattr(Net, 'step', 0) + 1", "1 + Net.step / 1000"),
        ("self.s = SHARED", "self.s.done += self.training", "1 + self.s.done / 1000"),
        ("self.n = 0", "self.n += 1\n        if self.n == 1: self.f = torch.exp", "self.f(h)"),
        ("self.steps = itertools.count(1)", "pass", "1 / next(self.steps)"),
    ],
)
def test_state_that_cannot_be_saved_is_refused(run_of, parts):
    with pytest.raises(InputError, match=r"keeps state that cannot be saved .* `self\.step`"):
        run_of(*parts)


def test_true_and_the_two_kinds_of_one_make_three_networks(run_of):
    run_of("self.more = nn.Linear(width, width, len(repr(option)) < 4)", "h = self.more(h)", "1")
    values, model = {"a": True, "b": 1, "c": 1.0}, {"family": "mine:Net", "budget": 500}
    fixed = {name: model | {"arguments": {"option": value}} for name, value in values.items()}
    runs = plan_on(SEQUENCES, fixed, seeds=1).runs
    assert [repr(run.spec.model.options[0][1]) for run in runs] == ["True", "1", "1.0"]
    assert len({run.id for run in runs}) == len(by_network(runs)) == 3
    assert runs[0].spec.size != runs[1].spec.size

    tuning = {"arguments": {"option": [True, 1, 1.0, [1], [1.0]]}, "seeds": 1}
    (sweep,) = plan_on(SEQUENCES, {"a": model | {"tuning": tuning}}, seeds=1).datasets[0].sweeps
    assert len({trial.id for trial in sweep.trials}) == 5
