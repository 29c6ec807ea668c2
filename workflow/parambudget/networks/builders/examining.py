"""What a user's network does: its behaviour, and the mistakes that would spoil a comparison."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.networks.builders.generic import count_parameters, seeded_for_building
from parambudget.networks.builders.own import build
from parambudget.records.datasets import Description
from parambudget.records.specs import Behaviour, RunSpec
from parambudget.records.streams import initial_values
from parambudget.system.errors import InputError
from parambudget.system.files import value_checksum

_PROBED_EXAMPLES = 3
_PROBED_OUTPUTS = 4
# Enough that a layer which is dropped at random, or an expert among many, gets its turn.
_PASSES = 8
_EXAMPLES_IN_A_PASS = 32
_MOST_NAMED = 4

_ONLY_MOVING = ("View", "Squeeze", "Unsqueeze", "Reshape", "Clone", "UnsafeView", "Alias", "ToCopy")
# The last operations that limit an output, as autograd names them.
_LIMITING = {"Sigmoid": "a sigmoid", "Tanh": "a tanh", "Relu": "a ReLU", "Softplus": "a softplus"}


def behaviour_of(spec: RunSpec, data: Description) -> Behaviour:
    """Build a spare network, and run it with weights from our own streams, which never change."""
    spec = replace(spec, seed=0)

    def drawn(number: int, *shape: int) -> Tensor:
        return torch.from_numpy(initial_values(spec, number, math.prod(shape))).view(shape)

    with seeded_for_building(spec), torch.no_grad():
        network = build(spec, data).eval()
        # Put back afterwards, since the code may share a layer between the networks that it builds.
        own = {tensor: tensor.clone() for tensor in network.parameters()}
        for number, tensor in enumerate(own):
            tensor.copy_(drawn(number, *tensor.shape) / math.sqrt(math.prod(tensor.shape[1:]) or 1))
        outputs = network(drawn(-1, _PROBED_EXAMPLES, data.inputs).float()).clone()
        for tensor, values in own.items():
            tensor.copy_(values)
    shapes = [(name, list(tensor.shape)) for name, tensor in network.state_dict().items()]
    rates = [
        each.p for each in network.modules() if isinstance(each, nn.modules.dropout._DropoutNd)
    ]
    values = outputs[:, :_PROBED_OUTPUTS].flatten().tolist()
    finite = (value if math.isfinite(value) else 0.0 for value in values)
    return Behaviour(value_checksum([shapes, rates, count_parameters(network)])[:16], (*finite,))


def require_registered(family: str, network: nn.Module, outputs: Tensor) -> None:
    """Refuse weights that decide the outputs, but that no optimiser would ever see."""
    known = {*network.parameters()}
    holders = {
        tensor: name
        for module in network.modules()
        for name, value in vars(module).items()
        if name not in ("_buffers", "_modules")
        for tensor in _tensors_in(value)
    }
    # Another tensor with a gradient may be made anew for each batch, as a first hidden state is.
    strays = [t for t in _leaves(outputs) - known if isinstance(t, nn.Parameter) or t in holders]
    if strays:
        names = sorted({f"“{holders[tensor]}”" for tensor in strays if tensor in holders})
        raise InputError(
            f"{family} uses weights{' in ' * bool(names)}{', '.join(names)} that are not among its "
            "`parameters()`, so they would be neither counted nor trained. Make every layer in "
            "`__init__`. Keep layers in an nn.ModuleList or nn.ModuleDict, not in a plain list or "
            "dict, and bare weights as nn.Parameter or in an nn.ParameterList."
        )


def _tensors_in(value: object) -> Iterator[Tensor]:
    inside = [*value.values()] if isinstance(value, dict) else value
    for item in inside if isinstance(inside, list | tuple) else [inside]:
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


def doubts_about(network: nn.Module, inputs: int, is_regression: bool) -> dict[str, str]:
    """Each kind of caution that a network calls for, with a text that follows its name."""
    batches = torch.randn(_PASSES, _EXAMPLES_IN_A_PASS, inputs)
    try:
        used = set(chain.from_iterable(_leaves(network.train()(batch)) for batch in batches))
        first, second = (network.eval()(batches[0]) for _ in range(2))
    except Exception:  # it may still take the real data; if not, its job names the cause
        return {}
    doubts = {
        "unused_layers": _unused(network, used),
        "limited_outputs": _limited(first, is_regression),
        "random_outputs": ""
        if torch.allclose(first, second, equal_nan=True)
        else "gives other outputs each time that it is tested, so its scores are too low and too "
        "noisy if that is dropout. Pass `training=self.training` to F.dropout, and keep layers in "
        "an nn.ModuleList.",
    }
    return {kind: text for kind, text in doubts.items() if text}


def _unused(network: nn.Module, used: set[Tensor]) -> str:
    unused = {n: t for n, t in network.named_parameters() if t.requires_grad and t not in used}
    if not (count := sum(map(Tensor.numel, unused.values()))):
        return ""
    layers = [f"“{layer}”" for layer in dict.fromkeys(n.rpartition(".")[0] or n for n in unused)]
    names = ", ".join(layers[:_MOST_NAMED]) + " and others" * (len(layers) > _MOST_NAMED)
    return (
        f"never uses {names} for its outputs. That is {count:,} of its "
        f"{count_parameters(network):,} parameters, which count in its budget but learn nothing. "
        "Remove them from the model, or call them in `forward`."
    )


def _limited(outputs: Tensor, is_regression: bool) -> str:
    node: Any = outputs.grad_fn
    while node and node.name().startswith(_ONLY_MOVING):
        node = node.next_functions[0][0]
    last = _LIMITING.get(node.name().partition("Backward")[0] if node else "")
    values = outputs.detach().double().numpy()
    if (values >= 0).all() and np.allclose(values.sum(1), 1, atol=1e-4):
        last = "a softmax"
    if not last:
        return ""
    why = (
        "the target is standardised, and lies on both sides of 0 and beyond 1"
        if is_regression
        else "the loss applies a softmax itself, so the network cannot grow confident"
    )
    return f"ends in {last}, but {why}. Its scores are likely too low. End it with a linear layer."
