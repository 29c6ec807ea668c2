import numpy as np
import pytest
import torch
from torch import nn

from parambudget.inside.activity import ever_active, grams
from parambudget.learners.builders.layers import layers_of
from parambudget.learners.families import first_state, network_with
from tests.learners.plans import IMAGES, random_data, run_on

DATA = random_data(IMAGES, train=1500)  # more than one batch
INPUTS = torch.from_numpy(DATA.train.inputs)


def network_of(architecture, **training):
    spec = run_on(IMAGES, architecture, **training).spec
    return network_with(first_state(spec, DATA.description).weights, spec, DATA.description).eval()


def dead(network, inputs=INPUTS):
    active = ever_active(network, layers_of(network, inputs[:2]), inputs)
    return {layer: (~units).nonzero().flatten().tolist() for layer, units in active.items()}


@pytest.mark.parametrize(
    ("architecture", "training", "bias", "expected"),
    [
        ([6, 5], {"residual": True}, "2.bias", {1: [], 2: [1, 3]}),
        (
            {"family": "cnn", "depth": 2, "budget": 900},
            {},
            "1.convolution.bias",
            {1: [], 2: [1, 3]},
        ),
        (
            {"family": "transformer", "depth": 1, "budget": 2000},
            {},
            "1.feed_forward.1.bias",
            {2: [1, 3]},
        ),
        ([6, 5], {"activation": "tanh"}, "2.bias", {}),
    ],
)
def test_the_units_that_were_switched_off_are_dead(architecture, training, bias, expected):
    network = network_of(architecture, **training)
    network.state_dict()[bias][[1, 3]] = -1000
    assert dead(network) == expected


class Backwards(nn.Module):
    """Defined in another order than it runs, and with its ReLU as a function."""

    def __init__(self):
        super().__init__()
        self.last, self.first = nn.Linear(3, 2), nn.Linear(3, 3, bias=False)
        self.scale = nn.Parameter(torch.ones(()))
        nn.init.eye_(self.first.weight)

    def forward(self, x):
        return self.last(self.first(self.scale * x).relu())


def test_one_example_in_any_batch_keeps_a_unit_alive():
    inputs = -torch.ones(2500, 3)
    inputs[0, 0] = inputs[2499, 2] = 1e-20
    assert dead(Backwards(), inputs) == {1: [1]}


def test_layers_come_in_the_order_in_which_they_run_and_hold_every_parameter_once():
    wrapper = nn.Sequential(Backwards())
    for network, prefix in ((wrapper[0], ""), (wrapper, "0.")):
        layers = layers_of(network, torch.ones(2, 3))
        counts = [(layer.name, sum(p.numel() for p in layer.parameters)) for layer in layers]
        assert counts == [(f"{prefix}first", 10), (f"{prefix}last", 8)]


def test_a_representation_is_taken_after_the_norm_the_activation_and_the_shortcut():
    network, inputs = network_of([6, 6], residual=True, layer_norm=True), INPUTS[:30]
    with torch.no_grad():
        first = network[1](network[0](inputs))
        second = first + network[3](network[2](first))
    found = grams(network, layers_of(network, inputs), inputs)
    for gram, values in zip(found.values(), (first, second), strict=True):
        centred = (values - values.mean(dim=0)).numpy()
        np.testing.assert_allclose(gram, centred @ centred.T, atol=1e-4)


class Mixed(nn.Module):
    """Its units change axes, its examples come second, and a layer is called by keyword."""

    def __init__(self):
        super().__init__()
        self.spread, self.gru = nn.ConvTranspose1d(1, 5, 3), nn.GRU(5, 7)
        self.output = nn.Linear(7, 2)

    def values(self, x):
        first = self.spread(x[:, None]).permute(2, 0, 1).relu()
        return first, self.gru(first)[0].relu()

    def forward(self, x):
        return self.output(input=self.values(x)[1]).mean(dim=0)


def test_units_and_examples_are_found_along_any_axis():
    torch.manual_seed(0)
    network, inputs = Mixed().requires_grad_(False), INPUTS[:12, :10]  # 12 steps too
    network.spread.bias[2] = -1000
    values = network.values(inputs)
    assert dead(network, inputs) == {
        layer: (own.amax(dim=(0, 1)) == 0).nonzero().flatten().tolist()
        for layer, own in enumerate(values, start=1)
    }
    found = grams(network, layers_of(network, inputs), inputs)
    for gram, own in zip(found.values(), values, strict=True):
        centred = (own - own.mean(dim=1, keepdim=True)).transpose(0, 1).flatten(1).numpy()
        np.testing.assert_allclose(gram, centred @ centred.T, atol=1e-4)


def test_units_that_were_reshaped_away_are_not_guessed_at():
    layers = nn.Linear(252, 12), nn.Unflatten(1, (3, 4)), nn.ReLU(), nn.Flatten(), nn.Linear(12, 2)
    assert dead(nn.Sequential(*layers)) == {}
