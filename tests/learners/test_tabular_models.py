"""A user's network that takes `columns` or `train_inputs`, or has a loss of its own."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

import parambudget
from parambudget.composition import read_inputs
from parambudget.learners.families import first_state, network_with
from parambudget.planning.planner import make_plan
from parambudget.records.streams import batch_order
from parambudget.report.methods_paragraph import methods_paragraph
from parambudget.store.outputs import read_outputs
from parambudget.store.runs import RunStore
from parambudget.study.model import Study
from parambudget.system.errors import InputError
from parambudget.system.layout import STORE
from tests.data.own.tables import fruit
from tests.in_process import trained_study, without_child_processes
from tests.samples import CHECKOUT

MODEL = """
import torch
from torch import nn

class Net(nn.Module):
    def __init__(self, width, inputs, outputs, columns, train_inputs):
        super().__init__()
        self.numbers, self.categories = columns.numbers, columns.categories
        self.seen = train_inputs[:, 0].unique()  # of another length on each split
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, outputs))
        # more

    def forward(self, x):
        return self.layers(x - self.seen.mean())

    def loss(self, x, y):
        return nn.functional.cross_entropy(self(x), y, label_smoothing=0.3)
"""
BROADCAST = "relu((self(x)[:, :1] - y) ** 2).mean()"
STUDY = {
    "dataset": {"path": "fruit.csv", "target": "kind"},
    "architectures": {"net": {"family": "mine:Net", "budget": 63, "label": "centred MLP"}},
    "splits": 2,
    "training": {"epochs": 2, "patience": 2, "optimizer": "sgd", "learning_rate": 0.1},
}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fruit().to_csv("fruit.csv", index=False)
    Path("mine.py").write_text(MODEL)
    with without_child_processes():
        yield


def test_it_gets_its_columns_and_own_rows_and_is_trained_on_its_loss():
    plan = trained_study(
        **STUDY | {"training": STUDY["training"] | {"epochs": 1, "batch_size": 16}}
    )
    results, run = parambudget.load(plan.folder.path), plan.runs[1]
    network, data = results.model(run.id), results.data(split=1)
    x, y = (torch.from_numpy(each[~data.is_validation]) for each in (data.x_train, data.y_train))
    assert (network.numbers, network.categories) == ([0, 1], [[2], [3, 4, 5]])
    assert network.seen.equal(x[:, 0].unique())

    sizes = RunStore(STORE).record(run.id).data
    textbook = network_with(first_state(run.spec, sizes, x.numpy()).weights, run.spec, sizes)
    optimizer = torch.optim.SGD(textbook.parameters(), 0.1)
    for batch in torch.from_numpy(batch_order(run.spec, 1, len(y))).split(16):
        optimizer.zero_grad()
        torch.nn.CrossEntropyLoss(label_smoothing=0.3)(textbook(x[batch]), y[batch]).backward()
        optimizer.step()
    torch.testing.assert_close(network.state_dict(), textbook.state_dict())
    methods = "".join(map(str, methods_paragraph(read_inputs(plan.folder))))
    assert "net (centred MLP)" in methods
    assert "for net, the model's own loss" in methods


def test_a_resumed_run_keeps_what_it_took_from_its_rows():
    def outputs(*lengths):
        shutil.rmtree(STORE, ignore_errors=True)
        for epochs in lengths:
            training = STUDY["training"] | {"epochs": epochs}
            run = trained_study(**STUDY | {"training": training, "splits": 1, "seeds": 1}).runs[0]
        return read_outputs(RunStore(STORE), run.id, RunStore(STORE).record(run.id)).outputs

    assert np.array_equal(outputs(1, 2), outputs(2))


@pytest.mark.parametrize(
    ("old", "new", "settings", "message"),
    [
        (
            "# more",
            "self.forward = lambda x: self.layers(x - train_inputs[0])",
            {},
            "cannot be sto",
        ),
        ("self(x), y", "x, y", {}, "has a method `loss` that gives no single number with a grad"),
        (
            "self(x), y, label_smoothing=0.3)",
            "x, y) + self.layers[0].weight.norm()",
            {},
            "its own ex",
        ),
        ("cross_entropy(self(x), y, label_smoothing=0.3)", BROADCAST, {}, "with its own example"),
        (
            "self.seen.mean()",
            "(x[:, :1] @ self.seen[None]).mean(1)[:, None]",
            {},
            "so it has no fixed size",
        ),
        ("loss(self, x, y)", "loss(self, outputs)", {}, r"called as `loss\(x, y\)`"),
        ("", "", {"training": {"class_weights": "balanced"}}, "`class_weights` cannot reach"),
    ],
)
def test_what_would_silently_go_wrong_is_refused(old, new, settings, message):
    Path("mine.py").write_text(MODEL.replace(old, new))
    with pytest.raises(InputError, match=message):
        make_plan(Study.model_validate({"name": "a"} | STUDY | settings))


def test_a_criterion_named_loss_and_weights_that_only_the_loss_uses_are_no_mistakes():
    decoder = MODEL.replace("# more", "self.decoder = nn.Linear(outputs, inputs)")
    decoder = decoder.replace("=0.3)", "=0.3) + (self.decoder(self(x)) - x).square().mean()")
    criterion = MODEL.partition("    def loss")[0].replace("# more", "self.loss = nn.L1Loss()")
    for code, has_loss in ((decoder, True), (criterion, False)):
        Path("mine.py").write_text(code)
        plan = make_plan(Study.model_validate({"name": "a"} | STUDY))
        assert plan.runs[0].spec.model.has_loss == has_loss


def test_the_example_trains_the_published_packages_on_a_table_with_few_values():
    fruit().assign(weight=np.arange(60) % 4, größe=np.arange(60) % 7).to_csv(
        "fruit.csv", index=False
    )
    shutil.copy(CHECKOUT / "config/studies/embeddings.py", ".")
    small = {"depth": 1, "budget": 400, "arguments": {"bins": 12, "size": 2}}
    architectures = {name: small | {"family": f"embeddings:{name}"} for name in ("mlp", "TabM")}
    architectures["TabM"]["arguments"] = small["arguments"] | {"members": 3}
    plan = trained_study(**STUDY | {"architectures": architectures, "splits": 1, "seeds": 1})
    results, store = parambudget.load(plan.folder.path), RunStore(STORE)
    for run in plan.runs:
        outputs = results.model(run.id)(torch.from_numpy(results.data().x_test)).detach().numpy()
        stored = read_outputs(store, run.id, store.record(run.id)).outputs
        assert outputs == pytest.approx(stored, abs=1e-6)
    assert np.exp(outputs).sum(axis=1) == pytest.approx(1, abs=1e-5)  # TabM's mean probabilities
