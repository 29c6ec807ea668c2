"""An MLP beside a user's own model on generated data, and looking inside them afterwards."""

import pytest
import torch
from torch.nn.functional import cross_entropy

import parambudget
from parambudget.data.generators import hierarchy
from parambudget.study.datasets import Hierarchy
from tests.in_process import page_of

DATA = {"name": "hierarchy", "train_examples": 200, "test_examples": 50}
STUDY = {
    "dataset": DATA,
    "architectures": {
        "mlp": {"depth": 2, "budget": 300},
        "mine": {"family": "my_models:build", "budget": 300},
    },
    "seeds": 1,
    "training": {"epochs": 2},
}
MODEL = """
from torch import nn
from my_parts import Activation

print("A remark of the user's")

def build(width, shape, outputs):
    layers = [nn.Conv1d(shape[0], width, 2, 2), Activation(), nn.Flatten()]
    layers[0].bias.data[:3] = -100
    return nn.Sequential(*layers, nn.Linear(4 * width, outputs))
"""


def test_looking_inside_later_trains_nothing_and_an_edit_outdates_that_model_alone(
    fresh, monkeypatch
):
    (fresh.root / "my_models.py").write_text(MODEL)
    (fresh.root / "src").mkdir()
    (fresh.root / "src/my_parts.py").write_text("from torch.nn import ReLU as Activation")
    monkeypatch.setenv("PYTHONPATH", "src")
    monkeypatch.syspath_prepend(fresh.root / "src")
    fresh.write_study(**STUDY)
    assert fresh.attempt("tables").trained == {("mlp", 0), ("mine", 0)}
    before = fresh.table("runs")
    assert before["flops"][1] == 2 * (4 * 2 * 4 * 12 + 4 * 12 * 4)

    fresh.write_study(**STUDY, inside=["gradients", "units", "similarity"])
    outcome = fresh.attempt("tables")
    assert (outcome.status, outcome.jobs["replay"], "train" in outcome.jobs) == (0, 1, False), (
        outcome.output
    )
    assert fresh.table("runs").equals(before)
    assert fresh.table("gradients")["exact_replay"].all()
    assert fresh.table("similarity")["between"].tolist() == ["layers", *["architectures"] * 2]

    units = fresh.table("units").iloc[-1]
    assert (units["relu_units"], units["dead_units"]) == (12, 3)

    network = parambudget.load(fresh.folder).model(before["run"][1])
    test = hierarchy(Hierarchy(**DATA)).data.test
    logits, labels = network(torch.from_numpy(test.inputs)), torch.from_numpy(test.labels)
    assert cross_entropy(logits, labels).item() == pytest.approx(before["test_loss"][1])

    page = page_of(fresh.root, "trial")
    assert page.partition("Inside the networks</h2>")[2].partition("<h2")[0].count("<img") == 6
    for words in ("Against parameters and compute", "bit for bit", "Code of my_models"):
        assert words in page
    assert fresh.jobs_due("tables") == {}

    fresh.edit("src/my_parts.py", "ReLU", "Tanh")
    assert fresh.jobs_due("tables")["train"] == 1
