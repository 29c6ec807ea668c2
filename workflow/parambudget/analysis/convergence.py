"""How fast a run learns, in steps."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from parambudget.store.runs import RunRecord

# One batch is too noisy. At 90%, this many examples have a standard error of one point.
_WINDOW = 1000


@dataclass(frozen=True)
class StepCurve:
    steps: NDArray[np.int64]  # counted from the start of training
    accuracies: NDArray[np.float64]

    def first_at(self, threshold: float) -> int | None:
        reached = self.steps[self.accuracies >= threshold]
        return int(reached[0]) if len(reached) else None


def window(train_examples: int) -> int:
    return min(_WINDOW, train_examples)


def step_curve(record: RunRecord) -> StepCurve:
    """Running accuracy since the latest recorded step that lies a whole window back.

    Empty if the run's training code recorded no steps.
    """
    examples = record.data.train_examples
    batch = min(record.spec.batch_size, examples)
    in_an_epoch = record.spec.examples_seen(1, examples)
    curves = [epoch.curve for epoch in record.history if epoch.curve]
    lengths = np.array([len(curve.steps) for curve in curves], np.intp)
    within = np.zeros((3, lengths.sum()), np.int64)  # each counted from its epoch's start
    within[0] = np.fromiter(chain.from_iterable(curve.steps for curve in curves), np.int64)
    within[1] = np.minimum(batch * within[0], in_an_epoch)
    within[2] = np.fromiter(chain.from_iterable(curve.correct for curve in curves), np.int64)
    of_epochs = within[:, lengths.cumsum() - 1]
    totals = within + (of_epochs.cumsum(1) - of_epochs).repeat(lengths, 1)
    steps, seen, correct = np.concatenate([np.zeros((3, 1), np.int64), totals], axis=1)
    ends = np.flatnonzero(seen >= window(examples))
    starts = seen.searchsorted(seen[ends] - window(examples), "right") - 1
    return StepCurve(steps[ends], (correct[ends] - correct[starts]) / (seen[ends] - seen[starts]))
