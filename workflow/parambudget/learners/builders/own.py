"""A user's own model: a function that builds an `nn.Module` for a width."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from parambudget.learners.builders.grids import Unflatten
from parambudget.learners.user_code import function_of, given_arguments
from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays
from parambudget.records.specs import Model, RunSpec
from parambudget.records.streams import splitmix64
from parambudget.system.errors import InputError

_STAND_IN_ROWS = 1000


@dataclass(frozen=True)
class Columns:
    """What a function gets as `columns`: positions among a table's inputs."""

    numbers: list[int]
    categories: list[list[int]]  # the indicators of each

    @classmethod
    def of(cls, indicators: tuple[int, ...], inputs: int) -> "Columns":
        columns, position = cls([], []), 0
        for count in indicators or (0,) * inputs:
            if count:
                columns.categories.append(list(range(position, position + count)))
            else:
                columns.numbers.append(position)
            position += count or 1
        return columns


def build(spec: RunSpec, data: Description, train_inputs: Tensor | None = None) -> nn.Module:
    """Without `train_inputs`, a function that takes them gets made-up rows."""
    model, function = spec.model, function_of(spec.model)
    if hasattr(function, "fit") and not hasattr(function, "forward"):
        raise InputError(f"{model.family} is an estimator. Remove its `budget` and any `depth`.")
    arguments = _arguments(function, spec.widths, model, data)
    if model.takes_train_inputs:
        rows = made_up_rows(model, data.inputs) if train_inputs is None else train_inputs
        arguments["train_inputs"] = shaped(rows, model)
    network = function(**arguments)
    if not isinstance(network, nn.Module):
        raise InputError(f"{model.family} returns {type(network).__name__}. Return an nn.Module.")
    if model.grid:
        network.register_forward_pre_hook(Unflatten(model.grid), prepend=True)
    if any(map(nn.parameter.is_lazy, network.state_dict(keep_vars=True).values())):
        network.eval()(as_inputs(torch.zeros(2, data.inputs), model, data.outputs))
    return network.train()


def made_up_rows(model: Model, inputs: int, seed: int = 0) -> Tensor:
    """Rows like a table's, from no generator that a model might draw its weights from."""
    draws = splitmix64(np.array(seed), np.arange(_STAND_IN_ROWS * inputs)) / 2.0**62
    rows = torch.from_numpy(draws).float().view(-1, inputs)
    for indicators in Columns.of(model.columns or (), inputs).categories:
        own = rows[:, indicators]
        is_set = own == own.amax(dim=1, keepdim=True) if indicators[1:] else own > 0
        rows[:, indicators] = is_set.float()
    return rows


def as_inputs(values: Tensor, model: Model, outputs: int) -> Tensor:
    """Made-up numbers as a batch to examine a network with. A language model gets symbols."""
    return (1000 * values).long() % outputs if model.context else values


def shaped(rows: Tensor, model: Model) -> Tensor:
    """Flat examples as a network's `forward` gets them."""
    return Unflatten(model.grid)(None, (rows,)) if model.grid else rows


def woken(network: nn.Module) -> nn.Module:
    """A layer that starts at zero would hide those before it."""
    with torch.no_grad():
        for tensor in network.parameters():
            if tensor.requires_grad and not tensor.any():
                tensor.normal_(0, 0.1)
    return network.train()


def own_loss(network: nn.Module) -> Callable[[Tensor, Tensor], Tensor] | None:
    """A method `loss`. A criterion that is merely kept under that name does not count."""
    loss = getattr(network, "loss", None)
    return loss if inspect.ismethod(loss) else None


def with_what_it_takes(model: Model, columns: tuple[int, ...]) -> Model:
    """Note whether the function takes `columns` or `train_inputs`, which change a run's id."""
    named = inspect.signature(function_of(model)).parameters

    def takes(name: str) -> bool:
        is_open = name in named and name not in dict(model.options)
        return is_open and (named[name].default is None or named[name].default is named[name].empty)

    has_rows = takes("train_inputs")
    if model.context and (has_rows or takes("columns")):
        raise InputError(f"{model.family} takes `train_inputs` or `columns`, which a text lacks.")
    return replace(
        model,
        columns=columns if takes("columns") or has_rows else None,
        takes_train_inputs=has_rows,
    )


def make_room_for_buffers(network: nn.Module, weights: Arrays) -> None:
    """Give each buffer its stored shape. A model may set that only in its first forward pass."""
    device = next(network.parameters()).device
    for path, module in network.named_modules():
        for name, buffer in module._buffers.items():
            stored = weights.get(f"{path}.{name}" if path else name)
            if stored is not None and (buffer is None or buffer.shape != stored.shape):
                module._buffers[name] = torch.tensor(stored, device=device)


def has_second_width(model: Model) -> bool:
    """Whether the function takes `width`, and also `second_width` without a default."""
    named = inspect.signature(function_of(model)).parameters
    second = named.get("second_width")
    return "width" in named and second is not None and second.default is second.empty


def _arguments(
    function: Callable[..., Any], widths: tuple[int, ...], model: Model, data: Description
) -> dict[str, Any]:
    signature = inspect.signature(function)
    named = signature.parameters
    options = given_arguments(model)
    if model.context and (taken := sorted(options.keys() & {"symbols", "context"})):
        raise InputError(
            f"`{taken[0]}` is passed by parambudget itself. Remove it from `arguments`."
        )
    offered: dict[str, object] = {
        "inputs": data.inputs,
        "shape": model.grid.shape if model.grid else (data.inputs,),
        "outputs": data.outputs,
    }
    if model.context:
        offered |= {"symbols": data.outputs, "context": model.context}
    if model.columns is not None:
        offered["columns"] = Columns.of(model.columns, data.inputs)
    if model.takes_train_inputs:
        offered["train_inputs"] = None  # `build` fills them in.
    others = (name for name in named if name not in (*offered, *options, "depth"))
    arguments = {key: value for key, value in offered.items() if key in named} | options
    arguments["width" if "width" in named else next(others, "width")] = widths[0]
    if len(widths) > 1:
        arguments["second_width"] = widths[1]
    try:
        signature.bind(**arguments)
    except TypeError as error:
        names = "`inputs`, `shape`, `outputs`, `columns` and `train_inputs`"
        raise InputError(
            f"{model.family} cannot be called ({error}). It gets `width`, any of "
            f"{'`symbols` and `context`' if model.context else names} that it names, and the "
            "`depth` and `arguments` that the study gives."
        ) from error
    return arguments
