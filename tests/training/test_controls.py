"""The controls, against PyTorch's own modules and optimisers."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from parambudget.learners.builders.generic import count_parameters
from parambudget.learners.builders.mlp import build_network, dropout_factors
from parambudget.learners.mlp import random_weights
from parambudget.records.datasets import Dataset, Scaling, Split
from parambudget.records.streams import batch_order, dropout_key
from parambudget.tasks import REGRESSION
from tests.samples import make_spec
from tests.training.engines import start, state_of, trained


def network(data, **settings):
    spec = make_spec(**settings)
    return build_network(spec, data.description, random_weights(spec, data.description))


def test_a_residual_normalised_network_is_the_one_in_the_manual(small_data):
    ours = network(small_data, widths=(6, 8, 5), residual=True, layer_norm=True, activation="gelu")
    linear = [module for module in ours if isinstance(module, nn.Linear)]

    def block(layer, values):
        sums = linear[layer](values)
        return functional.gelu(functional.layer_norm(sums, sums.shape[1:]))

    inputs = torch.from_numpy(small_data.test.inputs)
    first = block(0, inputs)
    second = block(1, first) + torch.cat([first, torch.zeros(len(first), 2)], dim=1)
    third = block(2, second) + second[:, :5]
    assert torch.equal(ours(inputs), linear[3](third))
    assert count_parameters(ours) == 785 * 6 + 7 * 8 + 9 * 5 + 6 * 10 + 2 * (6 + 8 + 5)


def test_dropout_keeps_the_mean_and_draws_anew_for_each_example_and_epoch():
    spec = make_spec(widths=(300, 200), dropout=0.25)
    first, second = (
        torch.cat(
            dropout_factors(
                spec.widths,
                torch.tensor(spec.dropout, dtype=torch.float64),
                torch.tensor(dropout_key(spec, n)),
                torch.arange(400),
            ),
            1,
        )
        for n in (1, 2)
    )
    assert first.unique().tolist() == pytest.approx([0, 4 / 3])
    assert first.mean().item() == pytest.approx(1, abs=0.005)
    for a, b in [(first, second), (first[1:], first[:-1]), (first[:, 1:], first[:, :-1])]:
        assert abs(np.corrcoef(a.flatten(), b.flatten())[0, 1]) < 0.01


def test_dropout_changes_training_but_not_scoring_and_resumes_exactly(small_data):
    spec = make_spec(dropout=0.5)
    with_it, without = (start("reference", [s], small_data) for s in (spec, make_spec()))
    assert with_it.score_test() == without.score_test()
    assert with_it.train_epoch(1)[0].running.loss > without.train_epoch(1)[0].running.loss
    resumed = start("reference", [spec], small_data, [state_of(with_it)])
    assert resumed.train_epoch(2)[0].running == with_it.train_epoch(2)[0].running


@pytest.mark.parametrize("kind", ["reference", "matrices", "lanes"])
@pytest.mark.parametrize(
    ("optimizer", "theirs", "settings"),
    [
        ("sgd", torch.optim.SGD, {"momentum": 0.9, "weight_decay": 0.1}),
        ("adam", torch.optim.Adam, {"weight_decay": 0.1}),
        ("adamw", torch.optim.AdamW, {"weight_decay": 3.0}),
    ],
)
def test_a_regression_matches_a_textbook_loop(small_data, kind, optimizer, theirs, settings):
    parts = (small_data.train, small_data.test)
    data = Dataset(
        replace(small_data.description, classes=(), target=Scaling(4.5, 3)),
        *(Split(part.inputs, (part.labels.astype(np.float32) - 4.5) / 3) for part in parts),
    )
    spec = make_spec(epochs=2, optimizer=optimizer, activation="tanh", **settings)
    (outcome,) = trained(kind, [spec], data)

    model = network(data, activation="tanh")
    steps = theirs(model.parameters(), lr=1e-3, **settings)
    inputs, targets = torch.from_numpy(data.train.inputs), torch.from_numpy(data.train.labels)
    for epoch in (1, 2):
        for batch in torch.from_numpy(batch_order(spec, epoch, 500)).split(64):
            steps.zero_grad()
            functional.mse_loss(model(inputs[batch])[:, 0], targets[batch]).backward()
            steps.step()
    predicted = model(torch.from_numpy(data.test.inputs))[:, 0].detach().numpy()
    np.testing.assert_allclose(outcome.outputs[:, 0], predicted, atol=1e-4)
    rmse = np.sqrt(np.mean((4.5 + 3 * predicted - small_data.test.labels) ** 2))
    assert REGRESSION.reported(outcome.history[-1].test, data.description)["rmse"] == pytest.approx(
        rmse, rel=1e-4
    )
