"""What a user would write for benchmarks/small.py. It prints the CPU seconds of one run."""

import os
import sys
import time
from itertools import pairwise
from typing import Any

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np
import torch
import yaml
from torch import nn

settings = yaml.safe_load(sys.argv[1])
table = np.loadtxt("table.csv", np.float32, delimiter=",", skiprows=1)
end = len(table)
if "patience" in settings:  # As a trial, which holds its validation rows out of the training part.
    end = end * 4 // 5
cut = end * 4 // 5
inputs, labels = table[:end, :-1], table[:end, -1].astype(np.int64)


def network(widths: list[int]) -> Any:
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


def train(widths: list[int], epochs: int) -> None:
    x, y, model = torch.from_numpy(inputs), torch.from_numpy(labels), network(widths)
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(epochs):
        model.train()
        for rows in torch.randperm(cut).split(64):
            loss = nn.functional.cross_entropy(model(x[rows]), y[rows])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        model.eval()
        with torch.no_grad():
            (model(x[cut:]).argmax(1) == y[cut:]).float().mean().item()


runs = [list(map(int, widths.split())) for widths in settings["widths"]] * settings["seeds"]
train(runs[0], 1)  # so that the imports are no part of a run's time
began = time.process_time()
for widths in runs:
    train(widths, settings["epochs"])
print((time.process_time() - began) / len(runs))
