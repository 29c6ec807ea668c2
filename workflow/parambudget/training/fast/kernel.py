"""What the fast engine asks of a kernel: the passes through a network, for one batch."""

from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from parambudget.training.fast.buffer import Floats, Layout
from parambudget.training.fast.draws import Rows

NORM_EPSILON = 1e-5  # PyTorch's

Numbers = NDArray[np.intp]
Doubles = NDArray[np.float64]


# The runs that share a kernel's lanes, in one epoch: their weights as parameters × lanes, their
# weights of the classes as lanes × classes, and their rates and keys of dropout.
Block = tuple[Floats, Floats, Doubles, NDArray[np.int64]]
BLOCK = "Tuple((f4[:, ::1], f4[:, ::1], f8[::1], i8[::1]))"


class Kernel(Protocol):
    lanes: int
    layout: Layout

    def outputs(self, weights: Floats, part: str, rows: Rows) -> Floats:
        """The outputs as examples × outputs × lanes. The next call may overwrite them."""

    def gradients(
        self,
        block: Block,
        rows: Rows,
        start: int,
        counts: Numbers,
        totals: Doubles,
    ) -> Floats:
        """The gradients for a batch of the training part, laid out as the weights are.

        The batch begins at `start` in the epoch's order. `counts` and `totals` are as in `measure`.
        """
