"""Dividing any network into layers."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

_CONTAINERS = (nn.Sequential, nn.ModuleList, nn.ModuleDict, nn.TransformerEncoder)
_NORMS = (nn.LayerNorm, nn.GroupNorm, nn.RMSNorm, nn.modules.batchnorm._NormBase)


@dataclass(frozen=True)
class Layer:
    name: str  # The module's name in the stored weights.
    module: nn.Module
    parameters: list[Tensor]  # The trained ones, including those of a normalisation after it.


def layers_of(network: nn.Module, example: Tensor) -> list[Layer]:
    """Divide a network into layers, in running order. Each matrix of weights starts one."""
    parts = dict(_parts(network, ""))
    order: dict[str, None] = {}
    hooks = [
        part.register_forward_pre_hook(lambda *_, name=name: order.setdefault(name))
        for name, part in parts.items()
    ]
    was_training = network.training
    with torch.no_grad():
        network.eval()(example)
    network.train(was_training)
    for hook in hooks:
        hook.remove()

    layers: list[Layer] = []
    left = dict.fromkeys(tensor for tensor in network.parameters() if tensor.requires_grad)
    for name in order:
        if _has_matrix(parts[name]):
            layers.append(Layer(name, parts[name], []))
        for tensor in parts[name].parameters() if layers else ():
            if tensor in left:
                layers[-1].parameters.append(tensor)
                del left[tensor]
    layers = layers or [Layer("", network, [])]
    layers[0].parameters.extend(left)
    return layers


def normalising(network: nn.Module) -> set[Tensor]:
    """The parameters of a network's normalisation layers."""
    return {
        t for module in network.modules() if isinstance(module, _NORMS) for t in module.parameters()
    }


def _parts(module: nn.Module, prefix: str) -> Iterator[tuple[str, nn.Module]]:
    """Yield a module's children, looking inside containers and an outermost wrapper."""
    children = dict(module.named_children())
    is_wrapper = not prefix and sum(map(_has_matrix, children.values())) == 1
    for name, child in children.items():
        if isinstance(child, _CONTAINERS) or (is_wrapper and any(child.children())):
            yield from _parts(child, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", child


def _has_matrix(module: nn.Module) -> bool:
    norms = normalising(module)
    return any(tensor.dim() > 1 and tensor not in norms for tensor in module.parameters())
