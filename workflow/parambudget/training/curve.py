"""Which steps of a run are recorded: all at first, and fewer as learning slows."""

import numpy as np
from numpy.typing import NDArray

from parambudget.training.history import Curve

# Every step to 64, every second to 128, and so on: none is more than 1/32 past the one before.
_SIGNIFICANT_BITS = 6


def thinned_curve(correct: NDArray[np.int64], epoch: int) -> Curve:
    """From the right answers in each of the epoch's batches."""
    steps = np.arange(1, len(correct) + 1)
    overall = steps + (epoch - 1) * len(steps)
    _, bits = np.frexp(overall)
    spacing = 1 << np.maximum(0, bits - _SIGNIFICANT_BITS)
    kept = (overall % spacing == 0) | (steps == len(steps))
    return Curve(tuple(steps[kept].tolist()), tuple(correct.cumsum()[kept].tolist()))
