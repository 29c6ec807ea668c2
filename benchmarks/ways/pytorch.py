"""PyTorch as people write it."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader

from benchmarks.ways import ENSEMBLE, NextEpoch
from parambudget.data.catalog import CATALOG
from parambudget.data.fetch import fetch
from parambudget.learners.builders.mlp import build_network
from parambudget.learners.mlp import random_weights
from parambudget.records.datasets import Dataset
from parambudget.records.specs import RunSpec

CPU = torch.device("cpu")

Batches = Callable[[], Iterable[tuple[Tensor, Tensor]]]


def data_loader(spec: RunSpec, data: Dataset) -> NextEpoch:
    from torchvision import datasets, transforms

    fetch(CATALOG["mnist"], (), Path("MNIST/raw"))
    scaling = CATALOG["mnist"].scaling
    steps = [transforms.ToTensor(), transforms.Normalize(scaling.mean, scaling.sd)]
    images = datasets.MNIST(".", transform=transforms.Compose(steps), download=False)
    return _loop(spec, data, CPU, lambda: DataLoader(images, spec.batch_size, shuffle=True))


def in_memory(spec: RunSpec, data: Dataset, device: torch.device = CPU) -> NextEpoch:
    inputs, labels = _tensors(data, device)

    def batches() -> Iterable[tuple[Tensor, Tensor]]:
        for batch in torch.randperm(len(labels), device=device).split(spec.batch_size):
            yield inputs.index_select(0, batch), labels[batch]

    return _loop(spec, data, device, batches)


def vmap_ensemble(
    spec: RunSpec, data: Dataset, device: torch.device = CPU, runs: int = ENSEMBLE
) -> NextEpoch:
    torch.set_num_threads(1)
    inputs, labels = _tensors(data, device)
    networks = [_network(replace(spec, seed=seed), data, device) for seed in range(runs)]
    weights, _ = torch.func.stack_module_state(networks)
    optimizer = torch.optim.Adam(weights.values(), spec.learning_rate, fused=True)
    forward = torch.func.vmap(lambda own, x: torch.func.functional_call(networks[0], own, x))

    def next_epoch() -> float:
        totals = torch.zeros(2, device=device)
        orders = torch.stack([torch.randperm(len(labels), device=device) for _ in range(runs)])
        for batch in orders.split(spec.batch_size, dim=1):
            rows = batch.flatten()
            logits = forward(weights, inputs.index_select(0, rows).unflatten(0, batch.shape))
            totals += _update(optimizer, logits.flatten(0, 1), labels[rows], runs)
        return totals[0].item() / orders.numel()

    return next_epoch


def _loop(spec: RunSpec, data: Dataset, device: torch.device, batches: Batches) -> NextEpoch:
    torch.set_num_threads(1)
    network = _network(spec, data, device)
    optimizer = torch.optim.Adam(network.parameters(), spec.learning_rate)

    def next_epoch() -> float:
        totals = torch.zeros(2, device=device)
        for inputs, labels in batches():
            totals += _update(optimizer, network(inputs.flatten(1)), labels)
        return totals[0].item() / len(data.train.labels)

    return next_epoch


def _update(
    optimizer: torch.optim.Optimizer, logits: Tensor, labels: Tensor, runs: int = 1
) -> Tensor:
    """The batch's summed loss and right answers, left on the device so that it need not wait."""
    loss = cross_entropy(logits, labels)
    optimizer.zero_grad()
    (loss if runs == 1 else runs * loss).backward()
    optimizer.step()
    return torch.stack([loss.detach() * len(labels), (logits.argmax(1) == labels).sum()])


def _network(spec: RunSpec, data: Dataset, device: torch.device) -> nn.Module:
    network = build_network(spec, data.description, random_weights(spec, data.description))
    return network.to(device)


def _tensors(data: Dataset, device: torch.device) -> tuple[Tensor, Tensor]:
    inputs, labels = torch.from_numpy(data.train.inputs), torch.from_numpy(data.train.labels)
    return inputs.to(device), labels.to(device)
