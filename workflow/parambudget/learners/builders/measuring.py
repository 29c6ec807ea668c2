"""The size of a user's network, found by running it."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import flop_registry

from parambudget.learners.builders.layers import layers_of, normalising
from parambudget.learners.builders.tracing import Operations
from parambudget.records.specs import Size


def measured_size(network: nn.Module, batch: Tensor) -> Size:
    """Measure a network by running it. The built-in families have formulas instead."""
    norms = normalising(network)
    first, *later = (
        sum(tensor.numel() for tensor in layer.parameters if tensor not in norms)
        for layer in layers_of(network, batch)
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
    )
