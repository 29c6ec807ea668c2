"""The files that the golden studies read. No library's release changes their content."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from tests.samples import write_mnist_part

MODEL = """
import torch
from torch import nn


class Noisy(nn.Module):
    def forward(self, values):
        return values + 0.1 * torch.rand_like(values) * self.training


def build(width, inputs, outputs):
    hidden = nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width), nn.Tanh(), Noisy()
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(width, outputs))
"""
ESTIMATOR = """
from sklearn import tree as trees


def tree(task):
    kind = trees.ExtraTreeRegressor if task == "regression" else trees.ExtraTreeClassifier
    return kind(min_samples_leaf=8)
"""
CENTRED = """
from torch import nn


class Centred(nn.Module):
    def __init__(self, width, inputs, outputs, columns, train_inputs):
        super().__init__()
        self.shift = train_inputs.mean(0)
        self.shift[columns.categories[0]] = 0
        self.layers = nn.Sequential(nn.Linear(inputs, width), nn.Tanh(), nn.Linear(width, outputs))

    def forward(self, x):
        return self.layers(x - self.shift)

    def loss(self, x, y):
        return (self(x)[:, 0] - y).abs().mean()
"""


def write_data():
    """Into the working directory."""
    random = np.random.RandomState(0)
    u, v = random.randint(-500, 500, (2, 70)) / 100
    columns = {
        "u": u,
        "v": v,
        "site": [f"s{row % 12}" for row in range(70)],
        "day": [f"2020-03-{1 + row % 28:02}" for row in range(70)],
        "price": (u * v + u).round(2),
        "kind": np.where(u > 1, "high", np.where(v > 0, "left", "right")),
    }
    pd.DataFrame(columns).to_csv("table.csv", index=False)
    pd.DataFrame(columns).to_parquet("table.parquet", index=False)
    patient = np.arange(70) % 5
    visits = {"u": np.where(u > 3, np.nan, u), "v": v, "patient": patient}
    pd.DataFrame(visits | {"price": (u * v + 20 * patient**2).round(2)}).to_csv(
        "visits.csv", index=False
    )
    np.savez("arrays.npz", x=np.column_stack([u, v]), y=columns["price"])
    write_mnist_part(Path("idx"), 50, 20)
    for number in range(30):
        folder = Path("pictures", "ab"[number % 2])
        folder.mkdir(parents=True, exist_ok=True)
        pixels = random.randint(0, 150 + 100 * (number % 2), (8, 7, 3)).astype(np.uint8)
        Image.fromarray(pixels).save(folder / f"{number}.png")
    words = random.choice(["to", "be", "or", "not", "that", "is\n"], 400)
    Path("words.txt").write_text(" ".join(words))
    Path("golden_model.py").write_text(MODEL)
    Path("golden_estimator.py").write_text(ESTIMATOR)
    Path("golden_centred.py").write_text(CENTRED)
    folds = {"u": v, "v": u * u, "is_high": u * v > 0, "price": u, "fold": np.arange(70) % 3}
    pd.DataFrame(folds).to_csv("folds.csv", index=False)
