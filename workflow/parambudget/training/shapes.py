"""The MLP's tensors and their sizes. Planning reads this, so it imports no NumPy."""

import math
from itertools import pairwise

EVALUATION_BATCH = 1000


def parameter_shapes(
    sizes: tuple[int, ...], layer_norm: bool = False
) -> dict[str, tuple[int, ...]]:
    """In order, and named as in an `nn.Sequential` with one module between its linear layers."""
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (fan_in, fan_out) in enumerate(pairwise(sizes)):
        if layer and layer_norm:
            shapes[f"{2 * layer - 1}.norm.weight"] = (fan_in,)
            shapes[f"{2 * layer - 1}.norm.bias"] = (fan_in,)
        shapes[f"{2 * layer}.weight"] = (fan_out, fan_in)
        shapes[f"{2 * layer}.bias"] = (fan_out,)
    return shapes


def parameter_count(sizes: tuple[int, ...], layer_norm: bool = False) -> int:
    return sum(map(math.prod, parameter_shapes(sizes, layer_norm).values()))
