"""Early stopping, schedules and class weights, in every engine."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.utils.class_weight import compute_class_weight
from torch.nn.functional import cross_entropy
from torch.optim import lr_scheduler

from parambudget.learners.families import network_with
from parambudget.learners.mlp import random_weights
from parambudget.records.datasets import Dataset, Split
from parambudget.records.histories import kept_epoch
from parambudget.records.streams import batch_order
from parambudget.training.steps import learning_rates
from tests.learners.plans import SEQUENCES, random_data
from tests.samples import make_spec
from tests.training.engines import FAST_PATHS, STACKED, trained

SPEC = make_spec(widths=(20,), activation="tanh", batch_size=16, epochs=30, patience=3)


@pytest.fixture(scope="module")
def noisy():
    """Unequal classes that are learnt a little, and then overfitted."""
    data, random = random_data(SEQUENCES, 90, 60), np.random.default_rng(1)

    def part(count):
        inputs = random.normal(size=(count, 45)).astype(np.float32)
        return Split(inputs, np.digitize(inputs[:, :3].sum(1) + random.normal(size=count), [1, 2]))

    return Dataset(data.description, part(90), part(60), part(70))


def textbook(spec, data, optimizer):
    """Returns the validation losses, and the network of the best epoch."""
    model = network_with(random_weights(spec, data.description), spec, data.description)
    steps, total = optimizer(model.parameters()), spec.epochs * 6
    rising = round(spec.warmup * total)
    phases = [
        lr_scheduler.LinearLR(steps, 1 / rising, total_iters=rising - 1),
        lr_scheduler.CosineAnnealingLR(steps, total - rising),
    ]
    schedule = lr_scheduler.SequentialLR(steps, phases, [rising])
    weights = compute_class_weight("balanced", classes=np.arange(3), y=data.train.labels)

    def loss(part, rows):
        outputs, labels = model(torch.tensor(part.inputs[rows])), torch.tensor(part.labels[rows])
        summed = cross_entropy(outputs, labels, torch.tensor(weights).float(), reduction="sum")
        return summed / len(labels)

    losses, waited = [], 0
    while waited < spec.patience:
        for batch in torch.from_numpy(batch_order(spec, len(losses) + 1, 90)).split(16):
            steps.zero_grad()
            loss(data.train, batch).backward()
            steps.step()
            schedule.step()
        losses.append(loss(data.validation, slice(None)).item())
        waited += 1
        if losses[-1] == min(losses):
            best, waited = copy.deepcopy(model), 0
    return losses, best


@pytest.mark.parametrize("kind", ["reference", *FAST_PATHS], indirect=True)
@pytest.mark.parametrize(
    ("name", "theirs", "settings"),
    [
        ("adamw", torch.optim.AdamW, {"weight_decay": 0.5}),
        ("sgd", torch.optim.SGD, {"momentum": 0.8}),
    ],
)
def test_a_run_stops_where_a_textbook_loop_does_and_keeps_its_best_epoch(
    kind, noisy, name, theirs, settings
):
    rate = 0.01 if name == "adamw" else 0.1
    course = {"schedule": "cosine", "warmup": 0.1, "class_weights": "balanced"}
    spec = replace(SPEC, optimizer=name, learning_rate=rate, **course, **settings)
    (outcome,) = trained(kind, [spec], noisy)
    losses, best = textbook(spec, noisy, lambda tensors: theirs(tensors, rate, **settings))

    assert 3 + 3 < len(losses) < spec.epochs
    assert [e.validation.loss for e in outcome.history] == pytest.approx(losses, rel=1e-4)
    for tensor, expected in best.state_dict().items():
        np.testing.assert_allclose(outcome.weights[tensor], expected, atol=1e-4)
    kept = outcome.history[kept_epoch(outcome.history) - 1]
    for score, part in ((kept.train, noisy.train), (kept.test, noisy.test)):
        outputs = best(torch.tensor(part.inputs))
        assert score.loss == pytest.approx(
            cross_entropy(outputs, torch.tensor(part.labels)).item(), 1e-4
        )
    assert outcome.outputs.argmax(1).tolist() == outputs.argmax(1).tolist()


@pytest.mark.parametrize("kind", ["lanes", *STACKED], indirect=True)
def test_each_run_of_a_stack_stops_at_its_own_epoch(kind, noisy):
    specs = [replace(SPEC, learning_rate=0.005, seed=seed) for seed in range(4)]
    together = trained(kind, specs, noisy)
    assert len({len(outcome.history) for outcome in together}) > 1
    for spec, ours in zip(specs, together, strict=True):
        (alone,) = trained("matrices", [spec], noisy)
        assert len(ours.history) == len(alone.history)
        np.testing.assert_allclose(ours.outputs, alone.outputs, atol=1e-4)
        np.testing.assert_allclose(ours.weights["0.weight"], alone.weights["0.weight"], atol=1e-4)


@pytest.mark.parametrize(
    ("course", "rates"),
    [
        ({"warmup": 0.5}, [1 / 2, 1, 1, 1]),
        ({"warmup": 1.0, "schedule": "cosine"}, [1 / 4, 2 / 4, 3 / 4, 1]),
        ({"warmup": 0.25, "schedule": "cosine"}, [1, 1, 3 / 4, 1 / 4]),
    ],
)
def test_the_rates_are_those_worked_out_by_hand_and_go_on_past_the_end(course, rates):
    spec = make_spec(epochs=2, batch_size=6, learning_rate=1, **course)
    found = [rate for epoch in (1, 2, 3) for rate in learning_rates(spec, epoch, 10)]
    assert found == pytest.approx(rates + rates[-1:] * 2)
