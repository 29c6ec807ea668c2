"""Watching a trained network on examples: what each layer puts out, and which ReLUs fire."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from parambudget.inside.representations import Matrix, centred_gram
from parambudget.learners.builders.layers import Layer
from parambudget.records.datasets import EVALUATION_BATCH

_RELUS = {functional.relu, torch.relu, torch.relu_, Tensor.relu, Tensor.relu_}
# The functions whose results are units, each with the axis along which those units lie.
_AXIS_OF_UNITS: dict[object, int] = {
    **dict.fromkeys((torch.conv1d, torch.conv2d, torch.conv3d), 1),
    **dict.fromkeys((torch.conv_transpose1d, torch.conv_transpose2d, torch.conv_transpose3d), 1),
    **dict.fromkeys((functional.linear, functional.multi_head_attention_forward), -1),
    **dict.fromkeys((torch.gru, torch.lstm, torch.rnn_tanh, torch.rnn_relu), -1),
}


def grams(network: nn.Module, layers: Sequence[Layer], examples: Tensor) -> dict[int, Matrix]:
    """The Gram matrix of each hidden layer's output, taken where the next layer receives it.

    Layers are numbered from 1.
    """
    count, found = len(examples), {}
    other_shapes: dict[int, torch.Size] = {}

    def note_shape(number: int, given: Tensor) -> None:
        other_shapes[number] = given.shape

    def record(number: int, given: Tensor) -> None:
        # The examples need not be on the first axis: recurrent layers and attention put them
        # second. Their axis is the one whose size differed in a pass with another batch size.
        sizes = enumerate(zip(given.shape, other_shapes.get(number, ()), strict=False))
        axes = [axis for axis, (size, other) in sizes if size == count != other]
        if number > 1 and axes:
            found[number - 1] = centred_gram(given.movedim(axes[0], 0).reshape(count, -1).numpy())

    with _at_each_start(layers, note_shape):
        network(examples[[0] * (3 if count == 2 else 2)])
    with _at_each_start(layers, record):
        network(examples)
    return found


def ever_active(network: nn.Module, layers: Sequence[Layer], examples: Tensor) -> dict[int, Tensor]:
    """For each layer with a ReLU, whether each unit or channel is ever above zero."""
    watch = _ReluWatch()
    with _at_each_start(layers, watch.start_layer), watch:
        for batch in examples.split(EVALUATION_BATCH):
            network(batch)
    return {
        number: torch.cat(list(relus.values()))
        for number, relus in watch.active.items()
        if number not in watch.unclear
    }


class _ReluWatch(TorchFunctionMode):
    """Watches every ReLU. Unlike a hook on modules, it also sees one called as a function."""

    def __init__(self) -> None:
        super().__init__()
        self.active: dict[int, dict[tuple[int, int], Tensor]] = {}
        self.unclear: set[int] = set()  # Layers in which the axis of the units is ambiguous.
        self._layer, self._relus_in_layer = 0, 0
        self._axis, self._units = -1, 0  # Those of the latest call in `_AXIS_OF_UNITS`.

    def start_layer(self, number: int, _: Tensor) -> None:
        self._layer, self._relus_in_layer = number, 0

    def __torch_function__(
        self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None
    ) -> Any:
        result = func(*args, **kwargs or {})
        if func in _AXIS_OF_UNITS:
            made = result[0] if isinstance(result, tuple) else result
            self._axis = _AXIS_OF_UNITS[func]
            self._units = made.shape[self._axis]
        elif func in _RELUS and result.dim() > 1:
            self._note(result)
        return result

    def _note(self, outputs: Tensor) -> None:
        # The model may have moved the units to another axis, so look for one of their size.
        axes = [axis for axis in range(1, outputs.dim()) if outputs.shape[axis] == self._units]
        if outputs.dim() == 2 or outputs.shape[self._axis] == self._units:
            axes = [self._axis]
        if len(axes) != 1:
            self.unclear.add(self._layer)
            return
        units = (outputs > 0).movedim(axes[0], 0).flatten(1).any(dim=1)
        relus, key = self.active.setdefault(self._layer, {}), (self._relus_in_layer, len(units))
        relus[key] = relus.get(key, units) | units
        self._relus_in_layer += 1


@contextmanager
def _at_each_start(layers: Sequence[Layer], call: Callable[[int, Tensor], None]) -> Iterator[None]:
    """Call `call` with each layer's number and input, just before that layer runs."""

    def hook(number: int, _: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        call(number, next(filter(torch.is_tensor, (*args, *kwargs.values())), torch.zeros(())))

    handles = [
        layer.module.register_forward_pre_hook(partial(hook, number), with_kwargs=True)
        for number, layer in enumerate(layers, start=1)
    ]
    try:
        with torch.no_grad():
            yield
    finally:
        for handle in handles:
            handle.remove()
