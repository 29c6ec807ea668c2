"""What a trained network's layers do on examples."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from parambudget.families.layers import Layer
from parambudget.inside.spectra import Matrix, centred_gram
from parambudget.training.shapes import EVALUATION_BATCH

_RELUS = {functional.relu, torch.relu, torch.relu_, Tensor.relu, Tensor.relu_}
_CONVOLUTIONS = {functional.conv1d, functional.conv2d}


def grams(network: nn.Module, layers: Sequence[Layer], examples: Tensor) -> dict[int, Matrix]:
    """By hidden layer, from 1. Its representation is what the next layer is given."""
    found = {}

    def record(number: int, inputs: tuple[Any, ...]) -> None:
        # A user's model may pass on something other than a row for each example.
        if number > 1 and inputs and torch.is_tensor(inputs[0]) and len(inputs[0]) == len(examples):
            found[number - 1] = centred_gram(inputs[0].reshape(len(examples), -1).numpy())

    with _at_each_start(layers, record):
        network(examples)
    return found


def ever_active(network: nn.Module, layers: Sequence[Layer], examples: Tensor) -> dict[int, Tensor]:
    """By layer with a ReLU: for each unit or channel, whether it is ever above zero."""
    watch = _ReluWatch()
    with _at_each_start(layers, watch.start_layer), watch:
        for batch in examples.split(EVALUATION_BATCH):
            network(batch)
    return {number: torch.cat(list(relus.values())) for number, relus in watch.active.items()}


class _ReluWatch(TorchFunctionMode):
    """Unlike a hook on modules, it also sees a ReLU that is called as a function."""

    def __init__(self) -> None:
        super().__init__()
        self.active: dict[int, dict[tuple[int, int], Tensor]] = {}
        self._layer, self._relus_in_layer, self._axis_of_units = 0, 0, -1

    def start_layer(self, number: int, _: object) -> None:
        self._layer, self._relus_in_layer = number, 0

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        if func is functional.linear or func in _CONVOLUTIONS:
            self._axis_of_units = -1 if func is functional.linear else 1
        elif func in _RELUS and result.dim() > 1:
            units = (result > 0).movedim(self._axis_of_units, 0).flatten(1).any(dim=1)
            relus, key = self.active.setdefault(self._layer, {}), (self._relus_in_layer, len(units))
            relus[key] = relus.get(key, units) | units
            self._relus_in_layer += 1
        return result


@contextmanager
def _at_each_start(
    layers: Sequence[Layer], call: Callable[[int, tuple[Any, ...]], None]
) -> Iterator[None]:
    hooks = [
        layer.module.register_forward_pre_hook(lambda _, inputs, n=number: call(n, inputs))
        for number, layer in enumerate(layers, start=1)
    ]
    try:
        with torch.no_grad():
            yield
    finally:
        for hook in hooks:
            hook.remove()
