from torch import nn


def build(width, inputs, outputs):
    layers = nn.Linear(inputs, width), nn.BatchNorm1d(width), nn.ReLU()
    return nn.Sequential(nn.Flatten(), *layers, nn.Linear(width, outputs))
