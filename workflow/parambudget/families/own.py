"""A user's own model: a function that builds an `nn.Module` for a width."""

import importlib
import inspect
from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from parambudget.data.dataset import Description
from parambudget.errors import InputError
from parambudget.families.inputs import Unflatten
from parambudget.families.spec import FamilySpec


def build(spec: FamilySpec, data: Description) -> nn.Module:
    model, (width,) = spec.model, spec.widths
    module, _, name = model.family.partition(":")
    function: Callable[..., Any] = getattr(importlib.import_module(module), name)
    named = inspect.signature(function).parameters
    offered = {
        "inputs": data.inputs,
        "shape": model.grid.shape if model.grid else (data.inputs,),
        "outputs": data.outputs,
        "width": width,
    }
    arguments = {key: value for key, value in offered.items() if key in named} | dict(model.options)
    network = function(**arguments) if "width" in named else function(width, **arguments)
    if not isinstance(network, nn.Module):
        raise InputError(f"{model.family} returns {type(network).__name__}. Return an nn.Module.")
    if model.grid:
        network.register_forward_pre_hook(Unflatten(model.grid), prepend=True)
    if any(map(nn.parameter.is_lazy, network.state_dict(keep_vars=True).values())):
        network.eval()(torch.zeros(2, data.inputs))
    return network.train()
