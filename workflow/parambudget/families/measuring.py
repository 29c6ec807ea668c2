"""The size of a network, from running it. Planning has formulas for all but a user's own."""

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from parambudget.families.layers import layers_of, normalising
from parambudget.families.spec import Size


def measured_size(network: nn.Module, batch: Tensor) -> Size:
    norms = normalising(network)
    first, *later = (
        sum(tensor.numel() for tensor in layer.parameters if tensor not in norms)
        for layer in layers_of(network, batch)
    )
    kept: list[int] = []

    def keep(tensor: Tensor) -> Tensor:
        is_weight = any(isinstance(each, nn.Parameter) for each in (tensor, tensor._base))
        kept.append(0 if is_weight else tensor.numel())
        return tensor

    # The counter does not see into the fused kernels of attention and of recurrent layers.
    with (
        torch.backends.mkldnn.flags(enabled=False, allow_tf32=None),
        sdpa_kernel(SDPBackend.MATH),
        torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor),
        FlopCounterMode(display=False) as counter,
    ):
        network.train()(batch)
    return Size(
        first_layer=first,
        later_layers=sum(later[:-1]),
        output_layer=sum(later[-1:]),
        normalisation=sum(tensor.numel() for tensor in norms if tensor.requires_grad),
        flops=counter.get_total_flops() // len(batch),
        activations=sum(kept) // len(batch),
    )
