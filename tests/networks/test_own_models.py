"""Fitting runs in this process here. tests/workflow/test_families.py goes the whole way."""

import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch

from parambudget.networks.builders import fitting
from parambudget.networks.families import first_state, network_with
from parambudget.store.runs import RunStore
from parambudget.store.tensors import read_weights
from parambudget.system.errors import InputError
from parambudget.training.devices import open_device
from parambudget.training.job import train_into_store
from tests.in_process import without_child_processes
from tests.networks.plans import SEQUENCES, random_data, run_on

DATA = random_data(SEQUENCES)
HEAD = "import torch\nfrom torch import nn\n"
PLAIN = """
from mine_too import activation

def build(width, inputs, outputs):
    hidden = nn.Linear(inputs, width)
    return nn.Sequential(nn.Flatten(), hidden, activation(), nn.Linear(width, outputs))
"""
ODD = """
class Odd(nn.Module):
    def __init__(self, width, outputs):
        super().__init__()
        self.order = torch.randperm(15)
        self.frozen = nn.Conv1d(3, 3, 1).requires_grad_(False)
        self.output = nn.LazyLinear(outputs)
        self.gru = nn.LSTM(3, width, batch_first=True)
        self.attention = nn.MultiheadAttention(width, 4, batch_first=True)
        self.norm = nn.BatchNorm1d(width)

    def forward(self, x):
        x = self.gru(self.frozen(x[:, :, self.order]).mT)[0]
        return self.output(self.norm(self.attention(x, x, x, need_weights=False)[0].mean(1)))

def build(width, outputs):
    return Odd(width, outputs)
"""


@pytest.fixture
def run_of(tmp_path, monkeypatch):
    def run_of(source=None, batch_size=16, **shape):
        if source:
            Path("mine.py").write_text(HEAD + source)
        return run_on(
            SEQUENCES, {"family": "mine:build", "budget": 1000} | shape, batch_size=batch_size
        )

    monkeypatch.chdir(tmp_path)
    Path("mine_too.py").write_text("from torch.nn import ReLU as activation\n")
    with without_child_processes(), patch.object(fitting, "fit", wraps=fitting.fit) as run_of.fit:
        yield run_of


@pytest.mark.parametrize(("budget", "width"), [(52, 1), (1007, 20), (1008, 21), (100_000, 2041)])
def test_the_nearest_width_is_found(run_of, budget, width):
    spec = run_of(PLAIN, budget=budget).spec
    assert (spec.widths, spec.size.parameters) == ((width,), 49 * width + 3)


def test_an_edit_of_its_code_or_of_its_imports_gives_new_runs_and_a_comment_does_not(run_of):
    first = run_of(PLAIN)
    assert run_of(f"# A remark.\n{PLAIN}") == first
    assert run_of.fit.call_count == 1
    edited = run_of(PLAIN.replace("outputs))", "outputs), nn.Tanh())"))
    Path("mine_too.py").write_text("from torch.nn import Tanh as activation\n")
    assert len({first.id, edited.id, run_of(PLAIN).id}) == 3
    with pytest.raises(InputError, match=r"mine_too\.py is no longer the code of this run"):
        first_state(first.spec, DATA.description)


def test_an_odd_model_is_counted_trained_and_loaded_again(run_of, tmp_path):
    run, store = run_of(ODD, budget=2600), RunStore(tmp_path / "runs")
    assert run.spec.widths == (16,)
    lstm, attention, norm, output = 4 * 16 * (3 + 16 + 2), 4 * 16 * 17, 2 * 16, 17 * 3
    products = 15 * (3 * 3 + 4 * 16 * (3 + 16) + 4 * 16 * 16 + 2 * 15 * 16) + 16 * 3
    assert (run.spec.size.flops, run.spec.size.output_layer) == (2 * products, output)

    train_into_store([run], DATA, store, open_device("cpu"))
    record, before = store.record(run.id), torch.get_rng_state()
    assert record.parameters == lstm + attention + norm + output
    network = network_with(read_weights(store, run.id), record.spec, record.data).eval()
    logits, labels = network(torch.from_numpy(DATA.test.inputs)), torch.from_numpy(DATA.test.labels)
    loss = torch.nn.functional.cross_entropy(logits, labels).item()
    assert loss == pytest.approx(record.history[-1].test.loss, rel=1e-5)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_last_batch_that_it_cannot_take_is_refused_beforehand(run_of):
    run_of(PLAIN, batch_size=49)
    with pytest.raises(InputError, match=r"batches of 49 leave one\. Choose another batch_size"):
        run_of(ODD, batch_size=49)


def test_a_failure_during_training_names_the_users_line(run_of, tmp_path):
    run = run_of(
        ODD.replace("        x = self.gru", "        assert len(x) < 9\n        x = self.gru")
    )
    with pytest.raises(InputError, match=r"mine\.py, line 15 with AssertionError"):
        train_into_store([run], DATA, RunStore(tmp_path / "runs"), open_device("cpu"))


def test_a_process_that_outlives_an_edit_builds_the_code_of_the_run(run_of):
    before = run_of(PLAIN).spec
    weights = first_state(before, DATA.description).weights
    stale = {name: sys.modules[name] for name in ("mine", "mine_too")}
    Path("mine_too.py").write_text("from torch.nn import Tanh as activation\n")
    after = run_of().spec
    sys.modules.update(stale)
    assert isinstance(network_with(weights, after, DATA.description)[2], torch.nn.Tanh)


def test_the_width_may_have_another_name(run_of):
    source = PLAIN.replace("(width, inputs,", "(inputs, width,").replace("width", "units")
    assert run_of(source).spec.widths == (20,)


@pytest.mark.parametrize(
    ("source", "shape", "message"),
    [
        (PLAIN, {"family": "nowhere:build"}, "No module named 'nowhere'. Mend that"),
        (PLAIN, {"family": "mine:make"}, "has no attribute 'make'"),
        (PLAIN, {"depth": 2}, "unexpected keyword argument 'depth'"),
        ("def build(width, depth): pass", {}, "`depth` just if the study gives one"),
        (PLAIN, {"budget": 51}, "The smallest that works is 52."),
        ("def build(:", {}, "SyntaxError"),
        ("raise SystemExit(2)", {}, "line 3 with SystemExit"),
        ("def build(width): pass", {}, "returns NoneType"),
        ("def build(width): return nn.Linear(45, width)", {}, r"batch of shape \(3, 3, 15\)"),
        (PLAIN.replace("width, outputs))", "width, 2))"), {}, r"gives shape \(3, 2\) for 3"),
        (PLAIN.replace("    hidden", "    width = 2\n    hidden"), {}, "Let it grow"),
        (PLAIN.replace("    hidden", "    torch.manual_seed(0)\n    hidden"), {}, "every seed"),
    ],
)
def test_a_model_that_cannot_work_is_refused_with_its_name(run_of, source, shape, message):
    with pytest.raises(InputError, match=f"architectures.net cannot be built: .*{message}"):
        run_of(source, **shape)
