"""What is measured while a run trains. Accuracies are fractions."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    loss: float
    accuracy: float


@dataclass(frozen=True)
class Epoch:
    running: Score  # over the epoch's examples, each taken before its batch's update
    test: Score
    train: Score | None  # a full pass over the training set, after some epochs only
    seconds: float  # the updates alone; runs that train together share theirs evenly


History = tuple[Epoch, ...]
