"""What a user's network does: its behaviour, and the mistakes that would spoil a comparison."""

import math
from collections.abc import Iterator
from dataclasses import replace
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

_ONLY_MOVING = (
    *("View", "Squeeze", "Unsqueeze", "Reshape", "Clone", "UnsafeView", "Alias", "ToCopy"),
    *("Select", "Slice", "Permute", "Transpose"),
)
# The last operations that limit an output, as autograd names them.
_LIMITING = {
    **{"Softmax": "a softmax", "Sigmoid": "a sigmoid", "Tanh": "a tanh", "Relu": "a ReLU"},
    **{"Softplus": "a softplus", "Hardtanh": "a clipping", "Hardsigmoid": "a sigmoid"},
}
_RATES = ("p", "dropout", "drop_prob")  # attributes that act in training only


def behaviour_of(spec: RunSpec, data: Description) -> Behaviour:
    """Build a spare network, and run it with weights from our own streams, which never change."""
    spec = replace(spec, seed=0, split=0)

    def drawn(number: int, *shape: int) -> Tensor:
        return torch.from_numpy(initial_values(spec, number, math.prod(shape))).view(shape)

    with seeded_for_building(spec), torch.no_grad():
        network = build(spec, data).eval()
        trained = {n: tensor for n, tensor in network.named_parameters() if tensor.requires_grad}
        # Put back afterwards, since the code may share a layer between the networks that it builds.
        own = {tensor: tensor.clone() for tensor in trained.values()}
        # Scaled so that a change in the first layer still shows after many.
        for number, (name, tensor) in enumerate(trained.items()):
            values = drawn(number, *tensor.shape)
            if tensor.dim() > 1:
                tensor.copy_(values * math.sqrt(3 / max(1, math.prod(tensor.shape[1:]))))
            else:
                tensor.copy_(values / 10 + ("bias" not in name))
        try:
            batch = drawn(-1, _PROBED_EXAMPLES, data.inputs).float()
            outputs = network(batch)[:, :_PROBED_OUTPUTS].flatten().nan_to_num(0, 0, 0).tolist()
        except Exception:  # it takes only some weights, such as positive variances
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
    # Another tensor with a gradient may be made anew for each batch, as a first hidden state is.
    if strays := [t for t in leaves if isinstance(t, nn.Parameter) or t in holders]:
        names = sorted({f"“{holders[tensor]}”" for tensor in strays if tensor in holders})
        raise InputError(
            f"{family} uses weights{' in ' * bool(names)}{', '.join(names)} that are not among its "
            "`parameters()`, so they would be neither counted nor trained. Make every layer in "
            "`__init__`. Keep layers in an nn.ModuleList or nn.ModuleDict, not in a plain list or "
            "dict, and bare weights as nn.Parameter or in an nn.ParameterList."
        )
    return outputs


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
        with torch.no_grad():
            for tensor in network.parameters():  # a layer that starts at zero hides those before it
                if tensor.requires_grad and not tensor.any():
                    tensor.normal_(0, 0.1)
        limited = _limited(network.train()(batches[0]), is_regression)
        for batch in batches:
            outputs = network(batch)
            (outputs * torch.randn_like(outputs)).sum().backward()
        with torch.no_grad():
            first, again = (network.eval()(batches[0]) for _ in range(2))
            half = _EXAMPLES_IN_A_PASS // 2
            among_others = network(torch.cat([batches[1][:half], batches[0][half:]]))
    except Exception:  # it may still take the real data; if not, its job names the cause
        return {}
    doubts = {"limited_outputs": limited, "unused_layers": _unused(network)}
    if not torch.allclose(first, again, equal_nan=True):
        doubts["random_outputs"] = (
            "gives other outputs each time that it is tested, so its scores are too low and too "
            "noisy if that is dropout. Pass `training=self.training` to F.dropout, and keep layers "
            "in an nn.ModuleList."
        )
    elif not torch.allclose(first[half:], among_others[half:], 1e-3, 1e-4, equal_nan=True):
        doubts["mixed_examples"] = (
            "gives an example other outputs among other examples, so it works along the batch. "
            "Check `batch_first` of recurrent and attention layers, and each `dim`."
        )
    return {kind: text for kind, text in doubts.items() if text}


def _unused(network: nn.Module) -> str:
    """Name what got no gradient. A bias may have a true gradient of zero, as before a norm."""
    unused = {
        name: tensor
        for name, tensor in network.named_parameters()
        if tensor.requires_grad
        and (tensor.grad is None or (tensor.dim() > 1 and not tensor.grad.to_dense().any()))
    }
    if not (count := sum(map(Tensor.numel, unused.values()))):
        return ""
    in_use = {
        name.rpartition(".")[0] for name, _ in network.named_parameters() if name not in unused
    }
    parts = (
        name if (layer := name.rpartition(".")[0]) in in_use else layer or name for name in unused
    )
    layers = [f"“{part}”" for part in dict.fromkeys(parts)]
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
    if is_regression and not values.any() and node and node.name().startswith("LogSoftmax"):
        last = "a log-softmax, which makes a single output 0"
    if not last:
        return ""
    why = (
        "the target is standardised, and lies on both sides of 0 and beyond 1"
        if is_regression
        else "the loss applies a softmax itself, so the network cannot grow confident"
    )
    return f"ends in {last}, but {why}. Its scores are likely too low. End it with a linear layer."
