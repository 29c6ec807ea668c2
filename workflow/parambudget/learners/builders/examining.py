"""Probing a user's network: the function that it computes, and the weights that it uses."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from parambudget.learners.builders.generic import seeded_for_building
from parambudget.learners.builders.own import as_inputs, build
from parambudget.records.datasets import Description
from parambudget.records.specs import Behaviour, RunSpec
from parambudget.records.streams import initial_values
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum

_PROBED_EXAMPLES = 3
_PROBED_OUTPUTS = 4
# The usual attributes for a dropout rate. Dropout is off in a probe, so the outputs miss it.
_RATES = ("p", "dropout", "drop_prob")


def behaviour_of(spec: RunSpec, data: Description) -> Behaviour:
    """Record a network's tensors and outputs, to notice if the same code later builds another.

    It runs a spare copy. Its weights and inputs come from the package's own random streams, which
    no library's upgrade changes.
    """
    spec = replace(spec, seed=0, split=0)

    def drawn(number: int, *shape: int) -> Tensor:
        return torch.from_numpy(initial_values(spec, number, math.prod(shape))).view(shape)

    with seeded_for_building(spec), torch.no_grad():
        network = build(spec, data).eval()
        trained = {n: tensor for n, tensor in network.named_parameters() if tensor.requires_grad}
        # The weights are put back afterwards, since the user's networks may share a layer.
        own = {tensor: tensor.clone() for tensor in trained.values()}
        # The scales keep a change in the first layer visible in the outputs of a deep network.
        for number, (name, tensor) in enumerate(trained.items()):
            values = drawn(number, *tensor.shape)
            if tensor.dim() > 1:
                tensor.copy_(values * math.sqrt(3 / max(1, math.prod(tensor.shape[1:]))))
            elif "bias" in name:
                tensor.copy_(values / 10)
            else:
                tensor.copy_(values / 10 + 1)
        try:
            batch = drawn(-1, _PROBED_EXAMPLES, data.inputs).float()
            scores = network(as_inputs(batch, spec.model, data.outputs))
            scores = scores[:, -1] if spec.model.context else scores
            outputs = scores[:, :_PROBED_OUTPUTS].flatten().nan_to_num(0, 0, 0).tolist()
        except Exception:  # A model may accept only some weights, such as positive variances.
            outputs = []
        for tensor, values in own.items():
            tensor.copy_(values)
    shapes = [(name, list(tensor.shape)) for name, tensor in network.state_dict().items()]
    rates = (getattr(module, name, None) for module in network.modules() for name in _RATES)
    tensors = [shapes, list(trained), [rate for rate in rates if isinstance(rate, float) and rate]]
    return Behaviour(value_checksum(tensors)[:16], tuple(outputs))


def registered_outputs(family: str, network: nn.Module, batch: Tensor) -> Any:
    """Run a network, and refuse weights that decide its outputs but that no optimiser would see."""
    holders = {
        tensor: name
        for module in network.modules()
        for name, value in vars(module).items()
        if name not in ("_buffers", "_modules")
        for tensor in _tensors_in(value)
    }
    outputs = network(batch)
    leaves = _leaves(outputs) - {*network.parameters()} if torch.is_tensor(outputs) else set()
    # Other leaves are harmless: they are made anew for each batch, like an RNN's first state.
    if strays := [t for t in leaves if isinstance(t, nn.Parameter) or t in holders]:
        names = sorted({f"“{holders[tensor]}”" for tensor in strays if tensor in holders})
        where = f" in {', '.join(names)}" if names else ""
        raise InputError(
            f"{family} uses weights{where} that are not among its "
            "`parameters()`, so they would be neither counted nor trained. Make every layer in "
            "`__init__`. Keep layers in an nn.ModuleList or nn.ModuleDict, not in a plain list or "
            "dict, and bare weights as nn.Parameter or in an nn.ParameterList."
        )
    return outputs


def _tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, dict):
        value = list(value.values())
    for item in value if isinstance(value, list | tuple) else [value]:
        if isinstance(item, nn.Module):
            yield from item.parameters()
        elif isinstance(item, Tensor):
            yield item


def _leaves(outputs: Tensor) -> set[Tensor]:
    """The tensors that a backward pass from these outputs would give a gradient."""
    seen: set[Any] = set()
    waiting: list[Any] = [outputs.grad_fn]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += (earlier for earlier, _ in node.next_functions)
    return {node.variable for node in seen if hasattr(node, "variable")}
