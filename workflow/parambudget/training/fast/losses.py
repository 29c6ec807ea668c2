"""The losses and their gradients.

`measure` works in double precision. It scores all runs, and trains those of large networks. In
lanes it would take a quarter of the time, so they train with `measure_in_lanes`.
"""

import math

import numpy as np

from parambudget.training.fast.buffer import Floats
from parambudget.training.fast.compiling import compiled, inner
from parambudget.training.fast.draws import Rows
from parambudget.training.fast.kernel import Doubles, Numbers
from parambudget.training.fast.vectors import (
    LANES,
    Vector,
    exp_in_parts,
    fused,
    load,
    magnitude,
    store,
    vector,
    where,
)

LOSSES = ("cross-entropy", "squared error")  # Compiled code knows them by their positions.
_CROSS_ENTROPY, _SQUARED_ERROR = range(2)

# What is summed up over a lane's examples. The second has the weights of the classes.
TOTALS = LOSS, WEIGHTED_LOSS, CORRECT = range(3)

# Smaller probabilities become zero. They change no float32 result, and could become denormal
# numbers, which are slow.
_NEGLIGIBLE_PROBABILITY = 1e-20


@inner
def _cross_entropy(
    logits: Floats, i: int, lane: int, label: int, count: int, weight: float, powers: Doubles
) -> tuple[float, bool]:
    best, total = 0, 0.0
    for j in range(len(powers)):
        best = j if logits[i, j, lane] > logits[i, best, lane] else best
    highest = np.float64(logits[i, best, lane])
    for j in range(len(powers)):
        behind = logits[i, j, lane] - highest
        powers[j] = math.exp(behind) if behind else 1.0
        total += powers[j]
    loss = math.log(total) + (highest - logits[i, label, lane])
    for j in range(len(powers)):
        probability = powers[j] / total
        if probability < _NEGLIGIBLE_PROBABILITY:
            probability = 0.0
        logits[i, j, lane] = np.float32((probability - (j == label)) / count) * weight
    return loss, best == label


@compiled("void(intp, f4[:, :, ::1], f4[::1], u4[:, ::1], intp[::1], f4[:, ::1], f8[:, ::1])")
def measure(
    loss: int,
    outputs: Floats,
    labels: Floats,
    rows: Rows,
    counts: Numbers,
    class_weights: Floats,
    totals: Doubles,
) -> None:
    """Add to each lane's `totals`, and turn `outputs` into the gradient of the batch's mean loss.

    `outputs` are examples × outputs × lanes, for a batch's `rows`. Only a lane's first `counts`
    rows are examples, and the others are padding.
    """
    powers = np.empty(outputs.shape[1])
    for i in range(len(outputs)):
        for lane in range(len(counts)):
            count, label = counts[lane], labels[rows[i, lane]]
            if i >= count:
                continue
            if loss == _CROSS_ENTROPY:
                weight = class_weights[lane, int(label)]
                own, is_right = _cross_entropy(outputs, i, lane, int(label), count, weight, powers)
            else:
                error = np.float64(outputs[i, 0, lane]) - label
                outputs[i, 0, lane] = error * (2 / count)
                own, is_right, weight = error * error, False, np.float32(1)
            totals[LOSS, lane] += own
            totals[WEIGHTED_LOSS, lane] += own * weight
            totals[CORRECT, lane] += is_right


@inner
def _cross_entropy_in_lanes(
    logits: Floats, first: int, classes: int, label: Vector, share: Vector
) -> tuple[Vector, Vector, Vector]:
    """The loss, as a number plus the logarithm of another, and 1 for a right answer."""
    highest, best = load(logits, first), vector(0)
    for j in range(1, classes):
        leads = highest < load(logits, first + j)
        highest, best = where(leads, load(logits, first + j), highest), where(leads, j, best)
    total = gap = vector(0)
    for j in range(classes):
        behind = load(logits, first + j) - highest
        gap = where(magnitude(label - j) < 0.5, 0 - behind, gap)
        is_negligible = behind < math.log(_NEGLIGIBLE_PROBABILITY)
        power, excess = exp_in_parts(where(is_negligible, 0, behind))
        store(logits, first + j, where(is_negligible, 0, fused(power, excess, power)))
        total += load(logits, first + j)
    for j in range(classes):
        wanted = where(magnitude(label - j) < 0.5, 1, 0)
        store(logits, first + j, (load(logits, first + j) / total - wanted) * share)
    return gap, total, where(magnitude(label - best) < 0.5, 1, 0)


@inner
def measure_in_lanes(
    loss: int,
    outputs: Floats,
    width: int,
    labels: Floats,
    rows: Rows,
    first: int,
    counts: Numbers,
    class_weights: Floats,
    totals: Doubles,
) -> None:
    """As `measure`, for the rows from the `first` on. Padding gets a gradient of zero."""
    given, found = np.empty((2, LANES), np.float32), np.empty((3, LANES), np.float32)
    for i in range(len(outputs) // width):
        for lane in range(LANES):
            given[0, lane] = label = labels[rows[first + i, lane]]
            weight = class_weights[lane, int(label) if loss == _CROSS_ENTROPY else 0]
            given[1, lane] = weight / np.float32(counts[lane]) if first + i < counts[lane] else 0
        targets, share = load(given, 0), load(given, 1)
        if loss == _CROSS_ENTROPY:
            own, total, right = _cross_entropy_in_lanes(outputs, i * width, width, targets, share)
        else:
            error = load(outputs, i) - targets
            store(outputs, i, 2 * error * share)
            own, total, right = error * error, vector(1), vector(0)
        for n, values in enumerate((own, total, right)):
            store(found, n, values)
        for lane in range(LANES):
            if first + i < counts[lane]:
                totals[LOSS, lane] += found[0, lane] + np.log(found[1, lane])
                totals[CORRECT, lane] += found[2, lane]
