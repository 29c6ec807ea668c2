"""Trying out whether a user's network can go on in another process, as after a checkpoint."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.networks.builders.generic import seed_generators, seeded_for_building
from parambudget.networks.builders.mistakes import woken
from parambudget.networks.builders.own import build
from parambudget.networks.builders.python_state import python_state
from parambudget.networks.own import UsersModel
from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.system.errors import InputError

_EARLIER_STEPS = 3
_OUTPUTS = ("in training", "in a test")


def keeps_state(spec: RunSpec, data: Description) -> bool:
    """Whether a network needs Python state besides its weights. Refuse one that needs still more.

    An attribute that each pass overwrites, as with the latest attention weights, is no such state.
    """
    family = UsersModel()

    def step(network: nn.Module, number: int) -> Arrays:
        """The outputs for a batch, and the Python state that the network is left with."""
        seed_generators(spec, number)
        batch = torch.empty(spec.batch_size, data.inputs).uniform_(-1, 1)
        trained: Tensor = network.train()(batch)
        trained.sum().backward()
        with torch.no_grad():
            tested: Tensor = network.eval()(batch)
        outputs = (each.detach().double().numpy() for each in (trained, tested))
        return dict(zip(_OUTPUTS, outputs, strict=True)) | python_state(network)

    def resumed(weights: Arrays) -> Arrays:
        with seeded_for_building(spec):
            network = build(spec, data)
            family.load(network, weights)
            return step(network, _EARLIER_STEPS + 1)

    with seeded_for_building(spec):
        network = woken(build(spec, data))
        for number in range(1, _EARLIER_STEPS + 1):
            step(network, number)
        weights = family.weights_of(network, spec)
        with_state = family.weights_of(network, replace(spec, keeps_state=True))
        expected = step(network, _EARLIER_STEPS + 1)
    if _are_equal(resumed(weights), expected):
        return False
    carried = resumed(with_state)
    if not all(np.array_equal(carried[name], expected[name], equal_nan=True) for name in _OUTPUTS):
        raise InputError(
            f"{spec.model.family} keeps state that cannot be saved with its weights, as in a "
            "global variable, a class attribute, a closure or an iterator. Its runs could be "
            "neither resumed nor loaded. Keep counters and generators in attributes of the module, "
            "such as `self.step`."
        )
    return True


def _are_equal(a: Arrays, b: Arrays) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[n], b[n], equal_nan=True) for n in a)
