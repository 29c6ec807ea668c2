"""The loss and the optimiser of the engines that use autograd."""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from parambudget.training.spec import RunSpec


def make_optimizer(
    spec: RunSpec, tensors: Iterable[Tensor], for_a_graph: bool = False
) -> torch.optim.Optimizer:
    rate, decay = spec.learning_rate, spec.weight_decay
    if spec.optimizer == "sgd":
        return torch.optim.SGD(tensors, rate, spec.momentum, weight_decay=decay)
    adam = torch.optim.AdamW if spec.optimizer == "adamw" else torch.optim.Adam
    return adam(tensors, rate, weight_decay=decay, fused=for_a_graph, capturable=for_a_graph)


def predictions(outputs: Tensor, labels: Tensor) -> Tensor:
    return outputs[..., 0] if labels.is_floating_point() else outputs.argmax(dim=-1)


def measure(outputs: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Each example's loss, and whether its answer is right."""
    predicted = predictions(outputs, labels)
    if labels.is_floating_point():
        return (predicted - labels).square(), torch.zeros_like(labels, dtype=torch.bool)
    losses = cross_entropy(outputs.flatten(0, -2), labels.flatten(), reduction="none")
    return losses.view(labels.shape), predicted == labels
