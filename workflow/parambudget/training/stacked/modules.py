"""The forward pass of a stack of any torch module: one network, mapped over the runs' weights."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.func import functional_call, vmap
from torch.overrides import TorchFunctionMode

from parambudget.learners.builders.generic import generator_seed
from parambudget.learners.families import family_of
from parambudget.records.datasets import Description
from parambudget.records.specs import RunSpec
from parambudget.training.stacked.capacity import UnstackableError
from parambudget.training.stacked.stack import Batch, Layout, Stack

# For an operation without a stacked form, torch goes through the runs in turn, which is right too.
warnings.filterwarnings("ignore", "There is a performance drop because we have not yet implemented")

_PROBED_EXAMPLES = 3
CHANGES_TENSORS = "it changes its buffers or weights as it runs, as batch normalisation does"


class Modules:
    def __init__(self, specs: Sequence[RunSpec], data: Description, device: torch.device) -> None:
        self._network = _common_network(specs, data).to(device)
        self.layout = _layout_of(self._network)
        self._slots = _slots_of(self._network, [*self.layout.shapes, *self.layout.constants])
        self._device = next(self._network.parameters()).device
        self._generators: list[torch.Generator] = []

    def begin_epoch(self, specs: Sequence[RunSpec], number: int) -> None:
        """Each run draws what the reference engine would draw from torch's own generator."""
        self._generators = [
            torch.Generator(self._device).manual_seed(generator_seed(spec, number))
            for spec in specs
        ]

    def logits(self, stack: Stack, inputs: Tensor, batch: Batch | None = None) -> Tensor:
        if self._network.training != bool(batch):
            self._network.train(bool(batch))
        tensors = [*stack.trained.values(), *stack.constants.values()]
        versions = [tensor._version for tensor in tensors]
        rows = torch.arange(len(inputs), device=inputs.device)
        outputs: Tensor = vmap(self._of_one_run)(inputs, rows, *tensors, batch=batch)
        if versions != [tensor._version for tensor in tensors]:
            raise UnstackableError(CHANGES_TENSORS)
        return outputs.contiguous()

    def _of_one_run(
        self, inputs: Tensor, row: Tensor, *tensors: Tensor, batch: Batch | None
    ) -> Any:
        # `torch.func.functional_call` does the same, but looks for the slots anew at each step.
        for holder, key, number in self._slots:
            holder[key] = tensors[number]
        with _OwnDropout(self._generators, batch, row) if batch else nullcontext():
            outputs = self._network(inputs)
        if any(holder[key] is not tensors[number] for holder, key, number in self._slots):
            raise UnstackableError(CHANGES_TENSORS)
        return outputs


class _OwnDropout(TorchFunctionMode):
    """Gives each run's dropout that run's generator. `vmap` refuses any other random draw."""

    def __init__(self, generators: Sequence[torch.Generator], batch: Batch, row: Tensor) -> None:
        super().__init__()
        self._generators, self._batch, self._row = generators, batch, row

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is nn.functional.dropout:
            function = self._dropout
        return function(*args, **kwargs or {})

    def _dropout(
        self, input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
    ) -> Tensor:
        if not (training and 0 < p < 1):
            return nn.functional.dropout(input, p, training, inplace)
        length = len(self._batch.places)
        if not input.dim() or len(input) % length:
            raise UnstackableError("its dropout acts on a tensor whose first axis is not the batch")
        # To vmap, these draws would look like one for all runs, so they are made outside it.
        vmap_mode = torch._C.DispatchKeySet(torch._C.DispatchKey.FuncTorchVmapMode)
        with torch._C._DisableFuncTorch(), torch._C._ExcludeDispatchKeyGuard(vmap_mode):
            shape = len(self._generators), length, input.numel() // length
            kept = torch.ones(shape, dtype=input.dtype, device=input.device)
            counts = self._batch.counts.sum(dim=1).tolist()
            for own, count, generator in zip(kept, counts, self._generators, strict=True):
                if count == length:
                    own.bernoulli_(1 - p, generator=generator)
                elif count:  # The padding repeats the last example, with its mask.
                    own[count:] = own[:count].bernoulli_(1 - p, generator=generator)[-1]
        factors = kept.div_(1 - p).index_select(0, self._row[None]).view(input.shape)
        return input.mul_(factors) if inplace else input * factors


@torch.no_grad()
def _common_network(specs: Sequence[RunSpec], data: Description) -> nn.Module:
    """The first run's network, if it can stand for each other's once it has that one's weights."""
    family = family_of(specs[0])
    first = family.initial_network(specs[0], data).eval()
    attributes = family.attributes_of(first)
    probe = torch.arange(_PROBED_EXAMPLES * data.inputs).cos().view(_PROBED_EXAMPLES, -1)
    for spec in specs[1:]:
        own = family.initial_network(spec, data).eval()
        if not (
            _are_equal(family.attributes_of(own), attributes)
            and own(probe.clone()).equal(functional_call(first, _tensors_of(own), probe.clone()))
        ):
            raise UnstackableError("it differs from seed to seed in more than its stored weights")
    return first


def _are_equal(a: dict[str, Any], b: dict[str, Any]) -> bool:
    return a.keys() == b.keys() and all(np.array_equal(a[n], b[n], equal_nan=True) for n in a)


def _tensors_of(network: nn.Module) -> dict[str, Tensor]:
    return dict(network.named_parameters()) | dict(network.named_buffers())


def _slots_of(network: nn.Module, names: Sequence[str]) -> list[tuple[dict[str, Any], str, int]]:
    """Each dictionary and key under which a module holds one of these tensors, and its number."""
    tensors = _tensors_of(network)
    numbers = {tensors[name]: number for number, name in enumerate(names)}
    holders: list[dict[str, Any]] = [
        holder for module in network.modules() for holder in (module._parameters, module._buffers)
    ]
    return [
        (h, key, numbers[tensor]) for h in holders for key, tensor in h.items() if tensor in numbers
    ]


def _layout_of(network: nn.Module) -> Layout:
    stored: dict[str, Tensor] = network.state_dict(keep_vars=True)
    names = {tensor: name for name, tensor in _tensors_of(network).items()}
    trained = {n: tensor for n, tensor in enumerate(network.parameters()) if tensor.requires_grad}
    if any(t.dtype != torch.float32 or t.layout != torch.strided for t in trained.values()):
        raise UnstackableError("it has parameters that are not dense float32")
    hooks = [t._backward_hooks or t._post_accumulate_grad_hooks for t in trained.values()]
    if any(hooks) or any(m._backward_hooks or m._backward_pre_hooks for m in network.modules()):
        raise UnstackableError("it has hooks on its gradients")
    shapes = {names[tensor]: tuple(tensor.shape) for tensor in trained.values()}
    aliases = {name: names[tensor] for name, tensor in stored.items() if names[tensor] != name}
    constants = [name for name in stored if name not in shapes and name not in aliases]
    return Layout(shapes, list(trained), constants, aliases)
