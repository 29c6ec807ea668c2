"""What a user would write for benchmarks/small.py. It prints the CPU seconds of one run."""

import os
import sys
import time
from itertools import pairwise
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import yaml

way, settings = sys.argv[1], yaml.safe_load(sys.argv[2])
table = np.loadtxt("table.csv", np.float32, delimiter=",", skiprows=1)
cut = len(table) * 4 // 5
inputs, labels = table[:, :-1], table[:, -1].astype(np.int64)


def with_scikit(widths: list[int], epochs: int) -> None:
    from sklearn.neural_network import MLPClassifier

    model = MLPClassifier(widths, batch_size=64, alpha=0)
    for _ in range(epochs):
        model.partial_fit(inputs[:cut], labels[:cut], classes=[0, 1])
        model.score(inputs[cut:], labels[cut:])


def network(widths: list[int]) -> Any:
    from torch import nn

    if settings["is_own"]:
        sys.path.insert(0, ".")
        return __import__("mine").Gated(*widths, inputs.shape[1], 2)
    layers: list[nn.Module] = []
    for fan_in, width in pairwise([inputs.shape[1], *widths]):
        layers.append(nn.Linear(fan_in, width))
        layers += [nn.LayerNorm(width)] * settings.get("layer_norm", False)
        layers.append(nn.ReLU())
        layers += [nn.Dropout(settings["dropout"])] if "dropout" in settings else []
    return nn.Sequential(*layers, nn.Linear(widths[-1], 2))


def with_torch(widths: list[int], epochs: int) -> None:
    import torch
    from torch.utils.data import DataLoader, TensorDataset

    x, y, model = torch.from_numpy(inputs), torch.from_numpy(labels), network(widths)
    optimizer = torch.optim.Adam(model.parameters())
    loader = DataLoader(TensorDataset(x[:cut], y[:cut]), 64, shuffle=True)
    for _ in range(epochs):
        model.train()
        by_index = ((x[rows], y[rows]) for rows in torch.randperm(cut).split(64))
        for batch, targets in loader if way == "DataLoader" else by_index:
            loss = torch.nn.functional.cross_entropy(model(batch), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            (model(x[cut:]).argmax(1) == y[cut:]).float().mean().item()


train = with_scikit if way == "scikit-learn" else with_torch
runs = [list(map(int, widths.split())) for widths in settings["widths"]] * settings["seeds"]
train(runs[0], 1)  # so that the imports are no part of a run's time
began = time.process_time()
for widths in runs:
    train(widths, settings["epochs"])
print((time.process_time() - began) / len(runs))
