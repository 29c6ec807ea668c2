"""Checking that a user's network can be saved and resumed, as it is after a checkpoint."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from parambudget.learners.builders.generic import on_the_host, seed_generators, seeded_for_building
from parambudget.learners.builders.own import as_inputs, woken
from parambudget.learners.builders.python_state import are_equal, python_state
from parambudget.learners.own import UsersModel
from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.system.errors import InputError

_EARLIER_STEPS = 3
_OUTPUTS = ("as it is loaded", "in training", "in a test")


def keeps_state(spec: RunSpec, data: Description) -> bool:
    """Whether a network needs Python state besides its weights.

    The network trains a few steps, and a new copy must then take the next step just as it does:
    first from the weights alone, and then with the Python state too. If neither works, the model is
    refused. An attribute that each pass overwrites, such as the latest attention weights, does not
    count as state.
    """
    family, with_state = UsersModel(), replace(spec, keeps_state=True)

    def built() -> nn.Module:
        seed_generators(spec, 0)
        return family.build(spec, data)

    def resumed(weights: Arrays) -> Arrays:
        try:
            family.load(network := built(), weights)
            return _last_step(network, spec, data)
        except Exception:  # The original can take this step, so the copy lacks some state.
            return {}

    with seeded_for_building(spec):
        network = woken(built())
        first_weights = on_the_host(network.state_dict())
        is_built_alike = are_equal(python_state(network), python_state(built()))
        of_a_first_run = resumed(first_weights)
        for number in range(1, _EARLIER_STEPS + 1):
            _step(network, number, spec, data)
        plain, carried = on_the_host(network.state_dict()), family.weights_of(network, with_state)
        expected = _last_step(network, spec, data)
        # State leaks if training one network changes the next, as a shared schedule would.
        leaks = is_built_alike and not _have_same_outputs(resumed(first_weights), of_a_first_run)
        if not leaks and are_equal(resumed(plain), expected):
            return False
        if not leaks and _have_same_outputs(resumed(carried), expected):
            return True
    raise InputError(
        f"{spec.model.family} keeps state that cannot be saved with its weights, as in a global "
        "variable, a class attribute, a closure, an iterator or a library's object. Its runs could "
        "be neither resumed nor loaded. Make such state in `__init__`, and keep it in attributes "
        "of the module, such as `self.step`."
    )


def _step(network: nn.Module, number: int, spec: RunSpec, data: Description) -> list[Tensor]:
    """The outputs for a batch in training, and then in a test."""
    batch = _batch(number, spec, data)
    trained = network.train()(batch)
    trained.sum().backward()
    with torch.no_grad():
        return [trained.detach(), network.eval()(batch)]


def _last_step(network: nn.Module, spec: RunSpec, data: Description) -> Arrays:
    """The outputs and state of one more step. It tests first, as training may set lost state."""
    with torch.no_grad():
        outputs = [network.eval()(_batch(_EARLIER_STEPS + 1, spec, data))]
    outputs += _step(network, _EARLIER_STEPS + 2, spec, data)
    arrays = (each.double().numpy() for each in outputs)
    return dict(zip(_OUTPUTS, arrays, strict=True)) | python_state(network)


def _batch(number: int, spec: RunSpec, data: Description) -> Tensor:
    seed_generators(spec, number)
    values = torch.empty(spec.batch_size, data.inputs).uniform_(-1, 1)
    return as_inputs(values, spec.model, data.outputs)


def _have_same_outputs(a: Arrays, b: Arrays) -> bool:
    def outputs(step: Arrays) -> Arrays:
        return {name: step[name] for name in _OUTPUTS if name in step}

    return are_equal(outputs(a), outputs(b))
