"""What the training loop asks of an engine."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from parambudget.records.datasets import Description
from parambudget.records.histories import Arrays, Score


@dataclass(frozen=True)
class Updates:
    """An epoch's batches, each scored before its update."""

    running: Score
    correct: NDArray[np.int64]  # in each batch; all zero for regression


def mean_score(loss: float, correct: int, examples: int, data: Description) -> Score:
    return Score(loss / examples, None if data.target else correct / examples)


class Engine(Protocol):
    """Trains one or more runs, its members, which differ in their seeds alone.

    Every list has one item for each member.
    """

    def train_epoch(self, number: int) -> list[Updates]:
        """One update for each batch of that epoch's order, the last and short one included."""

    def score_train(self) -> list[Score]: ...

    def score_test(self) -> list[Score]: ...

    def predict_test(self) -> list[NDArray[Any]]:
        """The predictions for the test part, in the form of its labels."""

    def weights_are_finite(self) -> list[bool]: ...

    def weights(self, member: int) -> Arrays:
        """A copy of a member's weights, as in a `State`."""

    def optimizer_state(self, member: int) -> Arrays:
        """A copy of a member's optimiser state, as in a `State`."""
