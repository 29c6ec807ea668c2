import math

import numpy as np
import pytest
import torch
from scipy import stats

from parambudget.learners.builders.generic import count_parameters
from parambudget.learners.builders.mlp import build_network
from parambudget.learners.mlp import random_weights
from parambudget.records.streams import batch_order, initial_values, splitmix64
from tests.samples import MNIST_DESCRIPTION, make_spec


def network_of(**changes):
    spec = make_spec(**changes)
    return build_network(spec, MNIST_DESCRIPTION, random_weights(spec, MNIST_DESCRIPTION))


@pytest.mark.parametrize(
    ("widths", "published"),
    [
        ((127,), 100_975),
        ((110, 85), 96_645),
        ((105, 80, 50), 95_465),
        ((95, 75, 60, 50), 89_895),
        ((90, 70, 60, 50, 40), 86_780),
    ],
)
def test_the_counts_are_the_papers(widths, published):
    network = network_of(widths=widths)
    assert count_parameters(network) == published


def test_the_default_initialisation_is_distributed_like_pytorchs():
    torch.manual_seed(0)
    ours = network_of(widths=(2000,))
    theirs = torch.nn.Sequential(torch.nn.Linear(784, 2000), torch.nn.Linear(2000, 10))
    for a, b in zip(ours.parameters(), theirs.parameters(), strict=True):
        a, b = (tensor.detach().flatten()[:20_000].numpy() for tensor in (a, b))
        assert stats.ks_2samp(a, b).pvalue > 1e-3


def test_he_uniform_follows_the_printed_formula_for_biases_too():
    network = network_of(widths=(500,), init="he_uniform")
    for tensor, fan_in in [
        (network[0].weight, 784),
        (network[0].bias, 784),
        (network[2].weight, 500),
    ]:
        bound = math.sqrt(6 / fan_in)
        uniform = stats.uniform(-bound, 2 * bound)
        assert stats.kstest(tensor.detach().flatten().numpy(), uniform.cdf).pvalue > 1e-3


def test_splitmix64_gives_its_published_outputs():
    expected = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert splitmix64(np.array(1234567), np.arange(1, 4)).view(np.uint64).tolist() == expected


def test_a_seed_means_the_same_weights_and_orders_in_every_release():
    assert batch_order(make_spec(), 1, 10).tolist() == [7, 8, 5, 2, 4, 0, 9, 3, 1, 6]
    assert initial_values(make_spec(), 0, 2).tolist() == [0.22213292846563082, 0.367226263532374]


def test_seed_network_and_epoch_each_change_the_order():
    orders = [
        batch_order(make_spec(), 1, 5000),
        batch_order(make_spec(), 2, 5000),
        batch_order(make_spec(seed=1), 1, 5000),
        batch_order(make_spec(widths=(12, 10)), 1, 5000),
        np.argsort(initial_values(make_spec(), 1, 5000)),
    ]
    assert all(sorted(order) == list(range(5000)) for order in orders)
    assert np.abs(np.corrcoef(orders) - np.eye(5)).max() < 0.06


def test_one_network_shares_its_streams_across_settings():
    other = make_spec(init="he_uniform", learning_rate=0.1, epochs=9, data="x", code="y")
    assert np.array_equal(batch_order(make_spec(), 1, 99), batch_order(other, 1, 99))
    assert np.array_equal(initial_values(make_spec(), 0, 99), initial_values(other, 0, 99))
