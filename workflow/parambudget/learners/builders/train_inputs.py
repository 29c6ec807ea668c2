"""A user's network that starts from its training rows, as with bins at their quantiles.

Only a run's first weights come from those rows. Engines and `load` build the network on made-up
rows and load the weights into it, so they need no data.
"""

import torch
from torch import Tensor, nn

from parambudget.learners.builders.generic import count_parameters, on_the_host, seeded_for_building
from parambudget.learners.builders.measuring import measured_size
from parambudget.learners.builders.own import build, woken
from parambudget.learners.builders.python_state import python_state
from parambudget.learners.interface import Family
from parambudget.records.datasets import Array, Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import RunSpec
from parambudget.system.errors import InputError

_COMPARED_ROWS = 256
_FLOPS_TOLERANCE = 0.01


def weights_from(train_inputs: Array, spec: RunSpec, data: Description, family: Family) -> Arrays:
    """The initial weights, with whatever else the network has taken from these rows."""
    with seeded_for_building(spec):
        stand_in = family.build(spec, data)
    with seeded_for_building(spec):
        network = build(spec, data, torch.tensor(train_inputs))
    counts = count_parameters(network), count_parameters(stand_in)
    if counts[0] != counts[1]:
        raise InputError(
            f"{spec.model.family} has {counts[0]:,} parameters on these `train_inputs`, and "
            f"{counts[1]:,} on others, so it has no fixed budget. Let its sizes be the same for "
            "any values, as with a fixed number of bins."
        )
    state = python_state(network)
    weights = on_the_host(network.state_dict()) | state
    with seeded_for_building(spec):
        batch = torch.tensor(train_inputs[:_COMPARED_ROWS])
        planned = measured_size(stand_in, batch).flops
        is_whole = _is_carried_over(woken(network), stand_in, state, batch, family)
        flops = measured_size(network, batch).flops
    if abs(flops - planned) > _FLOPS_TOLERANCE * planned:
        raise InputError(
            f"{spec.model.family} takes {flops:,} FLOPs with these `train_inputs`, and "
            f"{planned:,} with others, so it has no fixed size. Let it keep a fixed number of "
            "rows."
        )
    if not is_whole:
        raise InputError(
            f"{spec.model.family} keeps something of its `train_inputs` that cannot be stored "
            "with its weights, as in a closure or a library's object. Keep it in a buffer or an "
            "attribute of the module."
        )
    return weights


@torch.no_grad()
def _is_carried_over(
    network: nn.Module, stand_in: nn.Module, state: Arrays, batch: Tensor, family: Family
) -> bool:
    try:
        family.load(stand_in, on_the_host(network.state_dict()) | state)
    except RuntimeError:  # The two differ in the names or shapes of their tensors.
        return False
    outputs = []
    for each in (network, stand_in):
        torch.manual_seed(0)
        outputs.append(each.eval()(batch))
    return torch.allclose(outputs[0], outputs[1], atol=1e-6, equal_nan=True)
