import numpy as np
import pytest
import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils.data import DataLoader, TensorDataset

from parambudget.learners.families import first_state
from parambudget.learners.mlp import random_weights
from parambudget.records.streams import batch_order
from parambudget.training.descent import Descent
from parambudget.training.reference import ReferenceEngine
from tests.learners.plans import IMAGES, random_data, run_on
from tests.samples import make_spec
from tests.training.engines import ON_A_GPU, trained


@pytest.fixture
def steps(monkeypatch):
    """The weights after every step of the engine or of an optimiser."""
    seen = []

    def record(optimizer, *_):
        seen.append(nn.utils.parameters_to_vector(optimizer.param_groups[0]["params"]).detach())

    def update(engine, rate, plain=ReferenceEngine.update):
        plain(engine, rate)
        seen.append(nn.utils.parameters_to_vector(engine.network.parameters()).detach())

    monkeypatch.setattr(ReferenceEngine, "update", update)
    with register_optimizer_step_post_hook(record):
        yield seen


def textbook(spec, data):
    model = nn.Sequential(
        nn.Linear(784, 12), nn.ReLU(), nn.Linear(12, 9), nn.ReLU(), nn.Linear(9, 10)
    )
    weights = random_weights(spec, data.description)
    model.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    optimizer, criterion = torch.optim.Adam(model.parameters(), lr=3e-3), nn.CrossEntropyLoss()
    train_set, test_set = (
        TensorDataset(torch.tensor(part.inputs), torch.tensor(part.labels))
        for part in (data.train, data.test)
    )

    def one_pass(loader, learning):
        loss_sum, correct = 0.0, 0
        for inputs, labels in loader:
            outputs = model(inputs)
            loss = criterion(outputs, labels)
            if learning:
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            loss_sum += loss.item() * len(labels)
            correct += (outputs.argmax(1) == labels).sum().item()
            if learning:
                curve.append(correct)
        return pytest.approx(loss_sum / len(loader.dataset)), correct / len(loader.dataset)

    history, curve = [], []
    for epoch in range(1, 5):
        order = batch_order(spec, epoch, len(train_set)).tolist()
        running = one_pass(DataLoader(train_set, 64, sampler=order), True)
        history.append(
            [running, *(one_pass(DataLoader(s, 100), False) for s in (test_set, train_set))]
        )
    return history, curve, model(test_set.tensors[0]).argmax(1)


@pytest.mark.parametrize("init", ["pytorch", "he_uniform"])
def test_training_matches_a_textbook_loop_step_for_step(small_data, steps, init):
    spec = make_spec(init=init, learning_rate=3e-3)
    (outcome,) = trained("reference", [spec], small_data)
    history, curve, predictions = textbook(spec, small_data)

    assert len(steps) == 2 * 4 * 8
    assert torch.equal(torch.stack(steps[:32]), torch.stack(steps[32:]))
    history[2][2] = None  # full passes follow epochs 1, 2 and the last
    scores = [(epoch.running, epoch.test, epoch.train) for epoch in outcome.history]
    assert [[s and (s.loss, s.accuracy) for s in epoch] for epoch in scores] == history
    assert [correct for epoch in outcome.history for correct in epoch.curve.correct] == curve
    assert outcome.outputs.argmax(1).tolist() == predictions.tolist()


@pytest.mark.parametrize("dtype", [torch.float64, torch.cfloat])
@pytest.mark.parametrize(
    ("name", "theirs", "settings"),
    [
        ("sgd", torch.optim.SGD, {}),
        ("sgd", torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}),
        ("adam", torch.optim.Adam, {"weight_decay": 0.1}),
        ("adamw", torch.optim.AdamW, {"weight_decay": 3.0}),
    ],
)
def test_descent_gives_the_bits_of_torchs_classes_also_when_resumed(name, theirs, settings, dtype):
    torch.manual_seed(0)
    spec = make_spec(optimizer=name, learning_rate=0.01, **settings)
    ours = [torch.randn(37, 3), torch.randn(()), torch.randn(9, dtype=dtype)]
    expected = [tensor.clone() for tensor in ours]
    descent, optimizer = Descent(spec, ours, {}), theirs(expected, 0.01, **settings)
    for step in range(12):
        descent = Descent(spec, ours, descent.state()) if step % 3 == 0 else descent
        descent.zero_grad()
        optimizer.zero_grad()
        # As in a mixture of experts, a step may reach only some tensors, or none.
        for a, b in list(zip(ours, expected, strict=True))[: step % 4]:
            a.grad = torch.randn_like(a)
            b.grad = a.grad.clone()
        descent.step(0.01)
        optimizer.step()
        assert all(map(torch.equal, ours, expected))
    stored = optimizer.state_dict()["state"]
    assert {key: array.tolist() for key, array in descent.state().items()} == {
        f"{n}.{kind}": tensor.tolist() for n in stored for kind, tensor in stored[n].items()
    }


@pytest.mark.parametrize("kind", ["stand-in", pytest.param("cuda", marks=ON_A_GPU)], indirect=True)
def test_a_gpu_trains_attention_without_the_fused_kernels_and_so_repeats_itself(kind):
    spec = run_on(IMAGES, {"family": "transformer", "depth": 1, "budget": 2000}).spec
    data, weights = random_data(IMAGES), []
    for _ in range(2):
        state = first_state(spec, data.description)
        engine = ReferenceEngine(spec, state, data, torch.device("cuda"))
        with torch.profiler.profile(acc_events=True) as profile:
            engine.train_epoch(1)
        weights.append(engine.weights(0))
    kernels = {event.name for event in profile.events() if "::_scaled_dot" in event.name}
    assert kernels == {"aten::_scaled_dot_product_attention_math"}
    np.testing.assert_equal(*weights)
