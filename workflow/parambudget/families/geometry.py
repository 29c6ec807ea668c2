"""How the families divide an image or a sequence. Planning reads this."""

import math
from collections.abc import Sequence

KERNEL = 3
_LONGEST_KEPT_SIDE = 6


def strides(sides: Sequence[int]) -> tuple[int, ...]:
    return tuple(2 if side > _LONGEST_KEPT_SIDE else 1 for side in sides)


def after_convolution(sides: Sequence[int]) -> tuple[int, ...]:
    return tuple(-(-side // stride) for side, stride in zip(sides, strides(sides), strict=True))


def pooled_sides(sides: Sequence[int]) -> tuple[int, ...]:
    """What the output layer sees, the same at every depth."""
    smaller = after_convolution(sides)
    return smaller if smaller == tuple(sides) else pooled_sides(smaller)


def patch_count(sides: Sequence[int], patch: int) -> int:
    return math.prod(-(-side // patch) for side in sides)
