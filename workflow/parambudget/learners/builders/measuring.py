"""The size of a user's network, found by running it."""

import re
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import flop_registry

from parambudget.learners.builders.layers import Layer, layers_of, normalising
from parambudget.learners.builders.tracing import Operations
from parambudget.records.specs import Size

_POSITIONS = re.compile("(^|_)(pos|w?pe($|_))|emb")  # the usual names of a bare table of them


def measured_size(network: nn.Module, batch: Tensor, symbols: int = 0) -> Size:
    """Measure a network by running it. Only a language model has `symbols`."""
    norms, layers = normalising(network), layers_of(network, batch)
    first, *later = (
        sum(tensor.numel() for tensor in layer.parameters if tensor not in norms)
        for layer in layers
    )
    kept: list[int] = []
    flops: list[int] = []

    def keep(tensor: Tensor) -> Tensor:
        is_weight = any(isinstance(each, nn.Parameter) for each in (tensor, tensor._base))
        kept.append(0 if is_weight else tensor.numel())
        return tensor

    def count(operation: Any, args: Any, kwargs: Any, result: Any) -> None:
        if formula := flop_registry.get(getattr(operation, "overloadpacket", operation)):
            flops.append(formula(*args, **kwargs, out_val=result))

    # The counter does not see into the fused kernels of attention and of recurrent layers.
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        sdpa_kernel(SDPBackend.MATH),
        torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor),
        Operations(count),
    ):
        network.train()(batch)
    return Size(
        first_layer=first,
        later_layers=sum(later[:-1]),
        output_layer=sum(later[-1:]),
        normalisation=sum(tensor.numel() for tensor in norms if tensor.requires_grad),
        flops=sum(flops) // len(batch),
        activations=sum(kept) // len(batch),
        embedding=sum(each.numel() for each in _embeddings(network, layers[-1], symbols)),
    )


def _embeddings(network: nn.Module, last: Layer, symbols: int) -> set[Tensor]:
    """The tables with a row for each symbol or position, a language model's output layer too."""
    tables: set[Tensor] = {m.weight for m in network.modules() if isinstance(m, nn.Embedding)}
    for name, tensor in network.named_parameters():
        if tensor.dim() > 1 and _POSITIONS.search(name.rpartition(".")[2].lower()):
            tables.add(tensor)
    tables.update([t for t in last.parameters if t.dim() > 1 and len(t) == symbols][-1:])
    return {tensor for tensor in tables if tensor.requires_grad}
