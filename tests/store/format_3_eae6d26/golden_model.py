import torch
from torch import nn


class Noisy(nn.Module):
    def forward(self, values):
        return values + 0.1 * torch.rand_like(values) * self.training


def build(width, inputs, outputs):
    hidden = nn.Linear(inputs, width, bias=False), nn.BatchNorm1d(width), nn.Tanh(), Noisy()
    return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(width, outputs))
