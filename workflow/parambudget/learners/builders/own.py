"""A user's own model: a function that builds an `nn.Module` for a width."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from parambudget.learners.builders.grids import Unflatten
from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import Model, RunSpec
from parambudget.system.errors import InputError


def build(spec: RunSpec, data: Description) -> nn.Module:
    model, function = spec.model, _function(spec.model)
    network = function(**_arguments(function, spec.widths, model, data))
    if not isinstance(network, nn.Module):
        raise InputError(f"{model.family} returns {type(network).__name__}. Return an nn.Module.")
    if model.grid:
        network.register_forward_pre_hook(Unflatten(model.grid), prepend=True)
    if any(map(nn.parameter.is_lazy, network.state_dict(keep_vars=True).values())):
        network.eval()(torch.zeros(2, data.inputs))
    return network.train()


def make_room_for_buffers(network: nn.Module, weights: Arrays) -> None:
    """Give each buffer its stored shape. A model may set that only in its first forward pass."""
    device = next(network.parameters()).device
    for path, module in network.named_modules():
        for name, buffer in module._buffers.items():
            stored = weights.get(f"{path}.{name}" if path else name)
            if stored is not None and (buffer is None or buffer.shape != stored.shape):
                module._buffers[name] = torch.tensor(stored, device=device)


def _function(model: Model) -> Callable[..., Any]:
    module, _, name = model.family.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    return function


def has_second_width(model: Model) -> bool:
    """Whether the function takes `width`, and also `second_width` without a default."""
    named = inspect.signature(_function(model)).parameters
    second = named.get("second_width")
    return "width" in named and second is not None and second.default is second.empty


def _arguments(
    function: Callable[..., Any], widths: tuple[int, ...], model: Model, data: Description
) -> dict[str, Any]:
    signature = inspect.signature(function)
    named = signature.parameters
    options = {name: list(v) if isinstance(v, tuple) else v for name, v in model.options}
    offered = {
        "inputs": data.inputs,
        "shape": model.grid.shape if model.grid else (data.inputs,),
        "outputs": data.outputs,
    }
    others = (name for name in named if name not in (*offered, *options, "depth"))
    arguments = {key: value for key, value in offered.items() if key in named} | options
    arguments["width" if "width" in named else next(others, "width")] = widths[0]
    if len(widths) > 1:
        arguments["second_width"] = widths[1]
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{model.family} cannot be called ({error}). It gets `width`, any of `inputs`, `shape` "
            "and `outputs` that it names, and the `depth` and `arguments` that the study gives."
        ) from error
    return arguments
