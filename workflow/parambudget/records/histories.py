"""What training makes of a run: its scores after each epoch, and its weights.

Accuracies are fractions.
"""

from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
# Among the weights of a user's model, arrays whose names begin so hold its further state.
PYTHON_STATE = "python state"


@dataclass(frozen=True)
class Score:
    loss: float  # cross-entropy, or the squared error of the scaled target
    accuracy: float | None  # None for regression


@dataclass(frozen=True)
class Curve:
    """An epoch's right answers, each taken before its batch's update."""

    steps: tuple[int, ...]  # counted from the epoch's start; the last is its end
    correct: tuple[int, ...]  # in the epoch's batches up to that step


@dataclass(frozen=True)
class Epoch:
    running: Score  # over the epoch's examples, each taken before its batch's update
    test: Score
    train: Score | None  # a full pass over the training set, after some epochs only
    seconds: float  # the updates alone; runs that train together share theirs evenly
    curve: Curve | None = None  # regression, trials and earlier training code have none
    validation: Score | None = None  # with early stopping; its loss has the weights of the classes


History = tuple[Epoch, ...]


def kept_epoch(history: History) -> int:
    """The epoch that a run keeps: the first with the lowest validation loss, or else the last."""
    if not (history and history[0].validation):
        return len(history)
    losses = [epoch.validation.loss for epoch in history if epoch.validation]
    return 1 + losses.index(min(losses))


@dataclass(frozen=True)
class State:
    """All that the next step depends on, named as in the `state_dict`s of PyTorch."""

    weights: Arrays
    optimizer: Arrays  # by "<position of the parameter>.<name>"; empty before the first step
