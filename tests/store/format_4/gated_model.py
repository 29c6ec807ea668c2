from torch import nn


def build(width, second_width, inputs, outputs, slope):
    hidden = nn.Linear(inputs, 2 * width), nn.GLU(), nn.Linear(width, second_width)
    return nn.Sequential(*hidden, nn.LeakyReLU(slope), nn.Linear(second_width, outputs))
