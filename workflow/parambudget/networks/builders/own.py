"""A user's own model: a function that builds an `nn.Module` for a width."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from parambudget.networks.builders.grids import Unflatten
from parambudget.records.datasets import Description
from parambudget.records.specs import Model, RunSpec
from parambudget.system.errors import InputError


def build(spec: RunSpec, data: Description) -> nn.Module:
    model, (width,) = spec.model, spec.widths
    module, _, name = model.family.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    network = function(**_arguments(function, width, model, data))
    if not isinstance(network, nn.Module):
        raise InputError(f"{model.family} returns {type(network).__name__}. Return an nn.Module.")
    if model.grid:
        network.register_forward_pre_hook(Unflatten(model.grid), prepend=True)
    if any(map(nn.parameter.is_lazy, network.state_dict(keep_vars=True).values())):
        network.eval()(torch.zeros(2, data.inputs))
    return network.train()


def _arguments(
    function: Callable[..., Any], width: int, model: Model, data: Description
) -> dict[str, Any]:
    signature = inspect.signature(function)
    named, options = signature.parameters, dict(model.options)
    offered = {
        "inputs": data.inputs,
        "shape": model.grid.shape if model.grid else (data.inputs,),
        "outputs": data.outputs,
    }
    others = (name for name in named if name not in (*offered, "depth"))
    arguments = {key: value for key, value in offered.items() if key in named} | options
    arguments["width" if "width" in named else next(others, "width")] = width
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(
            f"{model.family} cannot be called ({error}). It gets `width`, any of `inputs`, `shape` "
            "and `outputs` that it names, and `depth` just if the study gives one."
        ) from error
    return arguments
