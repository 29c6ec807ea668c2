"""What the training loop asks of an engine."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from parambudget.training.history import Score
from parambudget.training.state import Arrays

EVALUATION_BATCH = 1000


@dataclass(frozen=True)
class Updates:
    """An epoch's batches, each scored before its update."""

    running: Score
    correct: NDArray[np.int64]  # in each batch


class Engine(Protocol):
    """Trains one or more runs, its members, which differ in their seeds alone.

    Every list has one item for each member.
    """

    def train_epoch(self, number: int) -> list[Updates]:
        """One update for each batch of that epoch's order, the last and short one included."""

    def score_train(self) -> list[Score]: ...

    def score_test(self) -> list[Score]: ...

    def predict_test(self) -> list[NDArray[np.int64]]: ...

    def weights_are_finite(self) -> list[bool]: ...

    def weights(self, member: int) -> Arrays:
        """A copy, as in a `State`."""

    def optimizer_state(self, member: int) -> Arrays:
        """A copy, as in a `State`."""
